// Showing the view that the address names. An address holds no more than a procedure's UUID.

import { fill, h } from "./dom.js";
import { can } from "./session.js";
import { clearToast, messageOf, notice } from "./widgets.js";

const ADDRESS = /^#\/([a-z]+)(?:\/([0-9a-f-]{36}))?$/;
let views = [];
let current = null;

export function startRouter(allViews) {
  views = allViews.filter((view) => can(view.role));
  addEventListener("hashchange", () => {
    if (mayLeave()) show();
    else history.pushState(null, "", current.hash);
  });
  addEventListener("beforeunload", (event) => {
    if (current?.wouldLose()) event.preventDefault();
  });
  show();
}

export function mayLeave() {
  const loss = current?.wouldLose();
  if (loss && !confirm(`${loss} Leave anyway?`)) return false;
  current?.leaving.abort();
  current = null;
  return true;
}

/** Draws the present view afresh. */
export async function show() {
  current?.leaving.abort();
  const [, name, id] = ADDRESS.exec(location.hash) ?? [];
  const view = views.find((each) => each.name === name) ?? views[0];
  const leaving = new AbortController();
  const visit = (current = { hash: location.hash, leaving, wouldLose: () => null });
  const [main, root] = [document.querySelector("main"), h("div.view", h("p.quiet", "Loading…"))];
  fill(
    document.querySelector("nav"),
    views.map((each) => linkTo(each, each === view)),
  );
  fill(main, root);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  clearToast();
  if (!view) return fill(root, notice("doubt", "Your roles give you nothing to do on this page."));
  document.title = `${view.title} · endoparse`;
  try {
    const warnOfLoss = (wouldLose) => (visit.wouldLose = wouldLose);
    await ((id && view.one) || view.all)(root, { id, signal: leaving.signal, warnOfLoss });
  } catch (error) {
    if (!leaving.signal.aborted) fill(root, notice("bad", messageOf(error)));
  }
}

function linkTo({ name, title }, isCurrent) {
  return h("a", { href: `#/${name}`, "aria-current": isCurrent && "page" }, title);
}
