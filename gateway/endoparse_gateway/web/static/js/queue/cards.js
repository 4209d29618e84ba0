// Lays out the queue's card for each stage of an exam: a question, the signature, or a change.

import { caller } from "../api/session.js";
import { patientNameAndId } from "../procedure/context.js";
import { signatureSummary } from "../review/actions/signing.js";
import { versionChanges } from "../review/state/versions.js";
import { clock } from "../text/format.js";
import { h } from "../ui/dom.js";
import { button, errorText, notice } from "../ui/widgets.js";

export function keyButton(text, key, action, properties) {
  const element = button(text, action, { "aria-label": text, ...properties });
  element.prepend(h("kbd", key));
  return element;
}

export function questionCard({ title, advice, choices, evidence = [] }, pictures, choose) {
  const hasPictures = choices.some(({ picture }) => picture);
  function tile(choice) {
    const { key, title: text, note, picture, isDisabled } = choice;
    const properties = { type: "button", disabled: isDisabled, onclick: () => choose(choice) };
    return h(
      "button.choice",
      { ...properties, "aria-label": text, "aria-keyshortcuts": key, "data-key": text },
      picture && h("span.picture", picture()),
      h("span", h("kbd", key.toUpperCase()), h("b", text)),
      note && h("span.quiet", note),
    );
  }
  const tool = ({ at_seconds }) =>
    h(
      "figure",
      h("span.picture", pictures.image(at_seconds)),
      h("figcaption.quiet", `Tool at ${clock(at_seconds)}`),
    );
  return [
    h("div.title", h("h2", title), advice && h("p.quiet", advice)),
    h(hasPictures ? "div.choices.pictured" : "div.choices", choices.map(tile)),
    evidence.length > 0 && h("div.evidence", evidence.map(tool)),
  ];
}

export function signatureCard(draft, answers, confirm) {
  if (!answers.isPreviewed) {
    return [
      h("h2", answers.error ? "The measures are not ready" : "Measuring…"),
      answers.error && h("div.actions", keyButton("Try again", "Enter", confirm)),
    ];
  }
  const properties = { kind: "primary", disabled: answers.isSigning };
  return [
    h("h2", "Sign this report?"),
    signatureSummary(draft),
    h(
      "div.actions",
      keyButton(answers.isSigning ? "Signing…" : "Sign", "Enter", confirm, properties),
      h("span", `You sign as ${caller.name}. This makes the report final.`),
    ),
  ];
}

/** `isOver` if the exam is no longer for this reviewer to sign. */
export function changedCard({ seen, newer, procedure }, isOver, confirm) {
  const changes = newer ? versionChanges(seen, newer) : [];
  const title = isOver ? "This exam no longer waits for a signature" : "This exam has changed";
  return [
    h("h2", title),
    h("p", h("b", patientNameAndId(procedure)), ". You have not signed it."),
    h(
      "ul",
      changes.map((text) => h("li", text)),
    ),
    h(
      "div.actions",
      keyButton(isOver ? "Next exam" : "Answer again", "Enter", confirm, { kind: "primary" }),
    ),
  ];
}

export function failureNotice(error) {
  const advice = error.isOutage ? " Your answers are still here, so you can try again." : "";
  return h("div", { role: "alert" }, notice("bad", errorText(error) + advice));
}
