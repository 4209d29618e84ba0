// One exam in the review queue: its patient, the current question, its storyboard and its video.

import { heading } from "../procedure/heading.js";
import { modelNote } from "../review/panels/saved-report.js";
import { notices } from "../review/panels/notices.js";
import { Storyboard } from "../review/storyboard/storyboard.js";
import { Player } from "../review/video/player.js";
import { Playhead } from "../review/video/playhead.js";
import { clock } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { attempt } from "../ui/widgets.js";
import { Answers } from "./answers.js";
import { changedCard, failureNotice, keyButton, questionCard, signatureCard } from "./cards.js";
import { isSignable } from "./exam-list.js";
import { listenForKeys, repeating } from "./keys.js";
import { momentChoice } from "./questions.js";

export class QueueExam {
  #finish;
  /** Resolves to "signed", "skipped", or "taken" if somebody else has dealt with the exam. */
  outcome = new Promise((resolve) => (this.#finish = resolve));

  #exam;
  #draft;
  #answers;
  #playhead;
  #storyboard;
  #player = null;
  #hasMoment = false;
  #shownStage = null;
  #top = h("div.slot");
  #card = h("section.card.question", { tabindex: -1, "aria-label": "Question" });
  #video = h("div.slot.pinned");
  #bar = h("div.signing");
  #momentButton = keyButton("Cecum is here", "C", () => this.#chooseMoment());
  #momentText = h("span");

  constructor(exam) {
    const { draft, pictures, signal } = exam;
    [this.#exam, this.#draft] = [exam, draft];
    this.#playhead = new Playhead(draft.range);
    this.#answers = new Answers(exam, () => this.#draw());
    const parts = { ...exam, playhead: this.#playhead };
    this.#storyboard = new Storyboard(parts, () => this.#showVideo());
    const media = h("div.media", this.#storyboard.element, this.#video);
    const model = modelNote(draft.report.view);
    this.element = h("div.slot", this.#top, this.#card, media, model, this.#bar);
    this.#momentButton.append(this.#momentText);
    this.#playhead.addEventListener("move", () => {
      this.#hasMoment = true;
      this.#drawMoment();
    });
    draft.watch(() => this.#draw());
    pictures.watch(() => this.#draw());
    listenForKeys((key) => this.#actionFor(key), signal);
    // The exam was loaded a while ago. If the server is unavailable, the first answer reports it.
    draft.check().catch(() => {});
  }

  focus() {
    // The reviewer may be typing a filter while the exam loads.
    if (document.activeElement.matches("input:not([type=checkbox])")) return;
    this.#card.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  get #isOver() {
    const { procedure } = this.#draft.newer ?? this.#draft;
    return !this.#answers.isSigning && !isSignable(procedure);
  }

  get #hasChanged() {
    return this.#isOver || (!this.#answers.isSigning && this.#draft.newer !== null);
  }

  get #question() {
    return this.#hasChanged ? null : this.#answers.question;
  }

  #actionFor(key) {
    const choice = this.#question?.choices.find((each) => each.key === key && !each.isDisabled);
    if (choice) return () => this.#choose(choice);
    const step = (seconds) =>
      repeating(() => {
        this.#showVideo();
        this.#playhead.step(seconds);
      });
    const toStoryboard = () => this.#storyboard.focus();
    return {
      enter: () => this.#confirm(),
      backspace: () => this.#answers.goBack(),
      s: () => this.#skip(),
      c: () => this.#chooseMoment(),
      arrowright: toStoryboard,
      arrowdown: toStoryboard,
      k: () => this.#showVideo().toggle(),
      j: step(-5),
      l: step(5),
      ",": step(-0.2),
      ".": step(0.2),
    }[key];
  }

  /** Does what the card offers under Enter. While a question is open, that is nothing. */
  async #confirm() {
    const answers = this.#answers;
    if (this.#isOver) this.#finish("taken");
    else if (this.#hasChanged) await attempt(() => this.#startAgain());
    else if (answers.error && !answers.isPreviewed) await answers.preview();
    else if (this.#shownStage === "signature" && (await answers.sign())) this.#finish("signed");
  }

  async #startAgain() {
    await this.#draft.switchTo(this.#draft.newer, []);
    this.#answers = new Answers(this.#exam, () => this.#draw());
    this.#draw();
  }

  #skip() {
    if (!this.#answers.isSigning) this.#finish(this.#isOver ? "taken" : "skipped");
  }

  /** The playhead goes to a chosen time, so that the reviewer can check it in the video. */
  #choose(choice) {
    if (choice.at_seconds !== undefined) this.#playhead.seek(choice.at_seconds);
    this.#answers.choose(choice);
  }

  #chooseMoment() {
    if (!this.#question?.takesMoment || !this.#hasMoment) return;
    this.#answers.choose(momentChoice(this.#playhead.at_seconds));
  }

  /** The player is made when it is first needed, because the server must encode each clip. */
  #showVideo() {
    this.#player ??= new Player(this.#draft, this.#playhead, this.#exam.signal);
    if (!this.#player.element.isConnected) this.#video.append(this.#player.element);
    this.#player.element.scrollIntoView({ block: "nearest" });
    return this.#player;
  }

  #draw() {
    const [draft, answers, question] = [this.#draft, this.#answers, this.#question];
    const page = `#/procedures/${draft.procedure.id}`;
    const runDialog = (ask) => draft.runDialog(ask).finally(() => this.focus());
    fill(
      this.#top,
      heading(draft.procedure, runDialog, h("a", { href: page }, "Open in full")),
      notices(draft, () => (location.hash = page)),
    );
    const confirm = () => this.#confirm();
    const choose = (choice) => question === this.#question && this.#choose(choice);
    let [stage, content] = [question, null];
    if (this.#hasChanged) [stage, content] = ["changed", changedCard(draft, this.#isOver, confirm)];
    else if (question) content = questionCard(question, this.#exam.pictures, choose);
    else {
      stage = answers.isPreviewed ? "signature" : "measuring";
      content = signatureCard(draft, answers, confirm);
    }
    fill(this.#card, content, !this.#hasChanged && answers.error && failureNotice(answers.error));
    this.#drawBar();
    if (stage !== this.#shownStage && !document.querySelector("dialog")) this.focus();
    this.#shownStage = stage;
  }

  #drawBar() {
    const answers = this.#answers;
    fill(
      this.#bar,
      h("p", { role: "status" }, answers.titles.join(" · ") || "Nothing is stored until you sign."),
      h(
        "div.actions",
        this.#momentButton,
        keyButton("Video", "K", () => this.#showVideo().toggle()),
        keyButton("Back", "⌫", () => answers.goBack(), { disabled: !answers.canGoBack }),
        keyButton("Skip", "S", () => this.#skip(), { disabled: answers.isSigning }),
      ),
    );
    this.#drawMoment();
  }

  #drawMoment() {
    this.#momentButton.hidden = !this.#question?.takesMoment;
    this.#momentButton.disabled = !this.#hasMoment;
    this.#momentText.textContent = this.#hasMoment ? `, ${clock(this.#playhead.at_seconds)}` : "";
  }
}
