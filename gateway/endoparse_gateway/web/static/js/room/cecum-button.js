// The room's "Cecum reached" button, and the keys with which a foot pedal presses it.

import { awaitTransfer, call, pause } from "../api/http.js";
import { apiPath, newRequestKey } from "../procedure/changes.js";
import { clock, roundedToMs } from "../text/format.js";
import { h } from "../ui/dom.js";
import { errorText } from "../ui/widgets.js";
import { VideoClock } from "./video-clock.js";

const KEYS = ["c", "C", "F9"];
const RESPONSE_TIMEOUT_MS = 10_000;
const RETRY_SECONDS = 1;

export class CecumButton {
  #path;
  #signal;
  #clock = new VideoClock();
  #isOffered = false;
  #isConnected = false;
  // The stated time, as the latest findings or the answer to this screen's own call gave it.
  #statedSeconds = null;
  #foundSeconds = null;
  // While a call is under way, the text that says so.
  #sending = null;
  #problem = "";

  // The elements are never replaced or moved, so a second click cannot land on Undo.
  #button = h("button.cecum", { type: "button", onclick: () => this.#press() }, "Cecum reached");
  #undoButton = h("button", { type: "button", onclick: () => this.#undo() }, "Undo");
  #status = h("span", { role: "status" });
  element = h("div.pedal", this.#button, h("div", this.#status, this.#undoButton));

  constructor(id, signal) {
    [this.#path, this.#signal] = [`${apiPath({ id })}/cecum`, signal];
    addEventListener("keydown", (event) => this.#onKey(event), { signal });
    this.#draw();
  }

  get isSending() {
    return this.#sending !== null;
  }

  setOffered(isOffered) {
    this.#isOffered = isOffered;
    this.#draw();
  }

  follow({ at_seconds, is_cecum_stated, cecum_seconds }) {
    this.#clock.note(at_seconds);
    this.#isConnected = true;
    // Findings that were on their way during this screen's call must not overwrite its answer.
    const foundSeconds = is_cecum_stated ? cecum_seconds : null;
    if (foundSeconds !== this.#foundSeconds) this.#statedSeconds = foundSeconds;
    this.#foundSeconds = foundSeconds;
    this.#draw();
  }

  noteBreak() {
    this.#isConnected = false;
  }

  get #canPress() {
    const isStated = this.isSending || this.#statedSeconds !== null;
    return this.#isOffered && !isStated && this.#clock.seconds !== null;
  }

  #onKey(event) {
    const isModified = event.ctrlKey || event.altKey || event.metaKey;
    if (!KEYS.includes(event.key) || isModified || event.target.matches("input")) return;
    event.preventDefault();
    if (!event.repeat) this.#press();
  }

  async #press() {
    if (!this.#canPress) return;
    const at_seconds = roundedToMs(this.#clock.seconds);
    // After an outage the server may not have the video yet, so it must not lower the time.
    const json = { at_seconds, is_estimate: this.#isConnected };
    await this.#send(`Sending ${clock(at_seconds)}…`, this.#path, json);
  }

  async #undo() {
    if (this.isSending || this.#statedSeconds === null) return;
    await this.#send("Undoing…", `${this.#path}:undo`, { at_seconds: this.#statedSeconds });
  }

  async #send(text, path, json) {
    [this.#sending, this.#problem] = [text, ""];
    this.#draw();
    try {
      this.#statedSeconds = (await this.#postUntilAnswered(path, json))?.at_seconds ?? null;
    } catch (error) {
      // A toast would be hidden behind the room when that fills the screen.
      if (!this.#signal.aborted) this.#problem = `Not done. ${errorText(error)}`;
    }
    this.#sending = null;
    this.#draw();
  }

  async #postUntilAnswered(path, json) {
    const headers = { "Idempotency-Key": newRequestKey() };
    const options = { json, headers, signal: this.#signal, timeoutMs: RESPONSE_TIMEOUT_MS };
    for (;;) {
      try {
        const response = await call("POST", path, options);
        return response.status === 204 ? null : await awaitTransfer(response.json());
      } catch (error) {
        if (!error.isOutage) throw error;
      }
      await pause(RETRY_SECONDS, this.#signal);
    }
  }

  #draw() {
    const isStated = this.#statedSeconds !== null;
    const resting = isStated ? `Stated at ${clock(this.#statedSeconds)}` : "Or press C or F9";
    const text = this.#sending ?? (this.#problem || resting);
    // A screen reader reads the text aloud each time that it is set.
    if (this.#status.textContent !== text) this.#status.textContent = text;
    this.#status.className = this.#problem && "failed";
    this.#button.ariaDisabled = String(!this.#canPress);
    this.#undoButton.hidden = !isStated || !this.#isOffered;
    this.element.hidden = !this.#isOffered && !this.isSending && !this.#problem;
  }
}
