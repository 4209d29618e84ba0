// Shows what changed while the page was open, and applies unsaved edits to the newer version.

import { h } from "../../ui/dom.js";
import { dialog, radio } from "../../ui/forms.js";
import { button, notice } from "../../ui/widgets.js";
import { findClashes } from "../state/statement-changes.js";
import { hasSameClips, versionChanges } from "../state/versions.js";

export function newerNotice(draft) {
  const { seen, newer, edits } = draft;
  const { is_split, exclusion } = newer.procedure;
  const leave = (text, kind) => button(text, () => draft.switchTo(newer, []), { kind });
  const actions = edits.length
    ? [
        !is_split &&
          !exclusion &&
          hasSameClips(seen.report, newer.report) &&
          button("Apply my edits", () => applyEdits(draft, newer), { kind: "primary" }),
        button("Undo", () => draft.undo()),
        leave("Discard my edits"),
      ]
    : leave("Show it as it is now", "primary");
  const titles = edits.map(({ title }) => title).join("; ");
  return notice(
    "bad",
    h(
      "div.changes",
      h("b", "This procedure has changed since you opened it."),
      h(
        "ul",
        versionChanges(seen, newer).map((text) => h("li", text)),
      ),
      titles && h("p", `Your edits are not saved, and are still here: ${titles}.`),
    ),
    h("div.actions", actions),
  );
}

function applyEdits(draft, newer) {
  const { edits, seen } = draft;
  const clashes = findClashes(seen.report.statements, newer.report.statements, edits);
  if (!clashes.length) return draft.switchTo(newer, edits);

  const choice = (clash, index) =>
    h(
      "fieldset.source",
      h("legend", `Clash ${index + 1} of ${clashes.length}`),
      radio(`Keep theirs: ${[...clash.changes].join("; ")}`, index, "theirs"),
      radio(`Use mine: ${clash.edits.map(({ title }) => title).join("; ")}`, index, "mine"),
    );
  function action(choices) {
    const dropped = clashes.flatMap((each, index) => (choices[index] === "mine" ? [] : each.edits));
    return draft.switchTo(
      newer,
      edits.filter((edit) => !dropped.includes(edit)),
    );
  }
  return dialog(
    { title: "Settle each clash", verb: "Apply", action },
    h("p", "You and someone else stated different things. Nothing is stored until you save."),
    clashes.map(choice),
  );
}
