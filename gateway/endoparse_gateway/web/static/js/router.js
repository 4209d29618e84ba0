// Shows the view that the URL's fragment names. A URL holds nothing about a patient: only a view's
// name, a UUID, and filters such as a unit.

import { can, canForAll } from "./api/session.js";
import { fill, h } from "./ui/dom.js";
import { clearToast, errorText, notice } from "./ui/widgets.js";

const ADDRESS = /^#\/([a-z]+)(?:\/([0-9a-f-]{36}))?(?:\?(.*))?$/;
let views = [];
let current = null;

export function startRouter(allViews) {
  views = allViews.filter((view) => (view.needsAllExams ? canForAll : can)(view.role));
  addEventListener("hashchange", () => {
    if (tryLeave()) show();
    else history.pushState(null, "", current.hash);
  });
  addEventListener("beforeunload", (event) => {
    if (current?.leaveWarning()) event.preventDefault();
  });
  show();
}

export function tryLeave() {
  const loss = current?.leaveWarning();
  if (loss && !confirm(`${loss} Leave anyway?`)) return false;
  current?.leaving.abort();
  current = null;
  return true;
}

/** Draws the current view from scratch. */
export async function show() {
  current?.leaving.abort();
  const [, name, id, query] = ADDRESS.exec(location.hash) ?? [];
  const view = views.find((each) => each.name === name) ?? views[0];
  const leaving = new AbortController();
  const visit = (current = { hash: location.hash, leaving, leaveWarning: () => null });
  const [main, root] = [document.querySelector("main"), h("div.view", h("p.quiet", "Loading…"))];
  showNavigation(view);
  fill(main, root);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  clearToast();
  if (!view)
    return fill(
      root,
      notice("doubt", "Your roles allow no view of this page. Ask an admin for a role."),
    );
  document.title = `${view.title} · endoparse`;
  try {
    const setLeaveWarning = (leaveWarning) => (visit.leaveWarning = leaveWarning);
    const params = Object.fromEntries(new URLSearchParams(query));
    const options = { id, params, signal: leaving.signal, setLeaveWarning };
    await ((id && view.one) || view.all)(root, options);
  } catch (error) {
    if (!leaving.signal.aborted) fill(root, notice("bad", errorText(error)));
  }
}

/** A group of views has one link, to its first view. Inside a group, a second row has them all. */
function showNavigation(view) {
  const heading = ({ group, title }) => group ?? title;
  const firsts = views.filter((each) => each === views.find((v) => heading(v) === heading(each)));
  const grouped = views.filter(({ group }) => group && group === view.group);
  fill(
    document.getElementById("views"),
    firsts.map((each) => linkTo(each.name, heading(each), heading(each) === heading(view))),
  );
  fill(
    document.getElementById("grouped-views"),
    grouped.map((each) => linkTo(each.name, each.title, each === view)),
  );
}

function linkTo(name, title, isCurrent) {
  return h("a", { href: `#/${name}`, "aria-current": isCurrent && "page" }, title);
}
