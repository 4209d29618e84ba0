// Small parts that several views share.

import { fill, h } from "./dom.js";
import { capitalized } from "./format.js";

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, ...children) => h(`div.notice.${tone}`, children);

export const card = (title, ...children) =>
  h("section.card", { "aria-label": title }, h("h2", title), children);

/**
 * A failure of `action` is shown to the user. A click while it runs does nothing. Buttons with the
 * same text need an `aria-label` or a `data-key` to tell them apart.
 */
export function button(text, action, { kind = "plain", ...properties } = {}) {
  async function onclick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  }
  const defaults = { type: "button", "data-key": properties["aria-label"] ?? text, onclick };
  const element = h(`button.${kind}`, { ...defaults, ...properties }, text);
  return element;
}

export function table(headings, rows) {
  const head = h(
    "tr",
    headings.map((text) => h("th", { scope: "col" }, text)),
  );
  const cells = ([first, ...rest]) => [
    h("th", { scope: "row" }, first),
    // A narrow screen stacks the cells, each under its own heading.
    rest.map((cell, index) => h("td", { "data-heading": headings[index + 1] }, cell)),
  ];
  return h(
    "table.stacks",
    h("thead", head),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

/** For whatever the user does. Its failure is shown until they do the next thing. */
export async function attempt(action) {
  clearToast();
  try {
    await action();
  } catch (error) {
    showFailure(error);
  }
}

export function showFailure(error) {
  if (error.name === "AbortError") return;
  const dismiss = button("Close", clearToast);
  fill(document.getElementById("toast"), notice("bad", h("p", messageOf(error)), dismiss));
}

export const clearToast = () => fill(document.getElementById("toast"));

export function messageOf(error) {
  // One that has no reason is a fault of the page, which belongs in the console too.
  if (!error.reason) console.error(error);
  return capitalized(error.message).replace(/\.?$/, ".");
}
