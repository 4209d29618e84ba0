// The forms that add a segment, or move the selected one, by typing its times.

import { UserError } from "../../api/errors.js";
import { exactClock, parseClock } from "../../text/format.js";
import { labelTitle } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { form, input, select } from "../../ui/forms.js";
import { button } from "../../ui/widgets.js";
import { add, confirm, move, remove, segmentText } from "../state/edits.js";

export function segmentEditor(draft, playhead) {
  const labels = Object.keys(draft.report.model.kinds).map((label) => [label, labelTitle(label)]);
  const adder = form(
    async (values) => {
      await draft.apply(add({ label: values.label, ...parsePeriod(values) }), adder);
      if (!draft.isTypedIn(adder)) adder.elements.start.value = adder.elements.end.value = "";
    },
    h(
      "div.inline",
      select("New segment", "label", Object.fromEntries(labels), { value: "tool" }),
      periodFields(),
      h("button", { type: "submit" }, "Add"),
    ),
  );
  function noteNewTimes() {
    const times = timesIn(adder);
    const problem = `the new segment ${times} has not been added; press Add, or clear its times`;
    draft.noteTyping(adder, times !== "–" && problem);
  }
  adder.addEventListener("input", noteNewTimes);

  const selection = h("div");
  let [shown, shownForm] = [null, null];
  draft.watch(() => {
    // Redrawing the form would wipe what the user is typing.
    if (shown === JSON.stringify(draft.selected)) return;
    shown = JSON.stringify(draft.selected);
    draft.noteTyping(shownForm, null);
    shownForm = draft.selected && selectedForm(draft.selected, draft);
    fill(selection, shownForm);
  });
  return {
    element: h("div.editor", adder, selection),
    markNew(name) {
      adder.elements[name].value = exactClock(playhead.at_seconds);
      noteNewTimes();
    },
    submitNew: () => adder.requestSubmit(),
  };
}

export function periodFields(period, suffix = "") {
  const time = (label, name, seconds) =>
    input(label, name + suffix, {
      value: seconds != null && exactClock(seconds),
      placeholder: "m:ss",
      size: 7,
      required: true,
      "data-key": name,
    });
  return [time("Start", "start", period?.start_seconds), time("End", "end", period?.end_seconds)];
}

export function parsePeriod(values, suffix = "") {
  const [start, end] = ["start", "end"].map((name) => parseClock(values[name + suffix] ?? ""));
  if (start >= end) {
    const range = `${exactClock(start)}–${exactClock(end)}`;
    throw new UserError("BAD_TIME", `${range} must end after it starts`);
  }
  return { start_seconds: start, end_seconds: end };
}

const timesIn = ({ elements: { start, end } }) => `${start.value.trim()}–${end.value.trim()}`;

function selectedForm(segment, draft) {
  const isSuggested = segment.basis === "suggested";
  const verb = isSuggested ? "Confirm" : "Move";
  const makeEdit = (period) =>
    isSuggested ? confirm({ ...segment, ...period }, draft.report) : move(segment, period);
  const element = form(
    (values) => draft.apply(makeEdit(parsePeriod(values)), element),
    h(
      "div.inline",
      h(
        "div.field",
        h("span", isSuggested ? "Suggested" : "Selected"),
        h("b", segmentText(segment)),
      ),
      periodFields(segment),
      h("button", { type: "submit", "data-key": "move" }, verb),
      button("Remove", () => draft.apply(remove(segment))),
    ),
  );
  const ownTimes = timesIn(element);
  element.addEventListener("input", () => {
    const times = timesIn(element);
    const problem = `${times} has not been applied; press ${verb}, or put back ${ownTimes}`;
    draft.noteTyping(element, times !== ownTimes && problem);
  });
  element.ariaLabel = "Selected segment";
  return element;
}
