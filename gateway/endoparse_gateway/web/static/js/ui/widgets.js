// Small parts that several views share.

import { capitalized } from "../text/format.js";
import { fill, h } from "./dom.js";

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, ...children) => h(`div.notice.${tone}`, children);

export const card = (title, ...children) =>
  h("section.card", { "aria-label": title }, h("h2", title), children);

/**
 * A button that shows any error from `action`, and ignores clicks while `action` runs. Buttons with
 * the same text need an `aria-label` or a `data-key` to tell them apart.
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

/** Runs a user's action. If it fails, the error is shown until the user's next action. */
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
  fill(document.getElementById("toast"), notice("bad", h("p", errorText(error)), dismiss));
}

export const clearToast = () => fill(document.getElementById("toast"));

export function errorText(error) {
  // An error without a reason is a bug in the page, so it is also logged.
  if (!error.reason) console.error(error);
  return capitalized(error.message).replace(/\.?$/, ".");
}
