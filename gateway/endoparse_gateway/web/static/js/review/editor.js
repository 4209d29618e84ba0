// Segments by their times: the selected one, and a new one.

import { fill, h } from "../dom.js";
import { exactClock, parseClock } from "../format.js";
import { form, input, select } from "../forms.js";
import { button } from "../widgets.js";
import { labelTitle } from "../wording.js";
import { add, confirm, described, move, remove } from "./edits.js";

export function segmentEditor(draft, playhead) {
  const labels = Object.keys(draft.report.model.kinds).map((label) => [label, labelTitle(label)]);
  const adder = form(
    async (values) => {
      await draft.apply(add({ label: values.label, ...periodOf(values) }));
      adder.elements.start.value = adder.elements.end.value = "";
    },
    h(
      "div.inline",
      select("New segment", "label", Object.fromEntries(labels), { value: "tool" }),
      periodFields(),
      h("button", { type: "submit" }, "Add"),
    ),
  );
  const selection = h("div");
  let shown = null;
  draft.watch(() => {
    // Drawing it again would wipe what is being typed.
    if (shown === JSON.stringify(draft.selected)) return;
    shown = JSON.stringify(draft.selected);
    fill(selection, draft.selected && selectedForm(draft.selected, draft));
  });
  return {
    element: h("div.editor", adder, selection),
    markNew: (name) => (adder.elements[name].value = exactClock(playhead.at_seconds)),
    submitNew: () => adder.requestSubmit(),
  };
}

export function periodFields(period, suffix = "") {
  const time = (label, name) =>
    input(label, name + suffix, {
      value: period && exactClock(period[`${name}_seconds`]),
      placeholder: "m:ss",
      size: 7,
      required: true,
      "data-key": name,
    });
  return [time("Start", "start"), time("End", "end")];
}

export function periodOf(values, suffix = "") {
  const [start, end] = ["start", "end"].map((name) => parseClock(values[name + suffix] ?? ""));
  return { start_seconds: start, end_seconds: end };
}

function selectedForm(segment, draft) {
  const isSuggested = segment.basis === "suggested";
  const editOf = (period) =>
    isSuggested ? confirm({ ...segment, ...period }) : move(segment, period);
  const element = form(
    (values) => draft.apply(editOf(periodOf(values))),
    h(
      "div.inline",
      h("div.field", h("span", isSuggested ? "Suggested" : "Selected"), h("b", described(segment))),
      periodFields(segment),
      h("button", { type: "submit", "data-key": "move" }, isSuggested ? "Confirm" : "Move"),
      button("Remove", () => draft.apply(remove(segment))),
    ),
  );
  element.ariaLabel = "Selected segment";
  return element;
}
