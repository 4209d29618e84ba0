// Plays the ten-second clips as one video. A clip's preview plays until the full clip has arrived.

import { can } from "../../api/session.js";
import { clock } from "../../text/format.js";
import { wording } from "../../text/wording.js";
import { fill, h } from "../../ui/dom.js";
import { checkbox } from "../../ui/forms.js";
import { button, errorText } from "../../ui/widgets.js";
import { Clips } from "./clips.js";

const SPEEDS = [0.5, 1, 2, 4];
const PREVIEWS_AHEAD = 2;
// A full clip keeps the server busy for seconds, so ask for it only once the reviewer stays.
const STAY_MS = 600;

export class Player {
  #draft;
  #playhead;
  #signal;
  #clips = null;
  #previews = null;
  #clipsKey = null;
  #shownNumber = null;
  #showsPreview = false;
  #isLoading = false;
  #isFetchingFull = false;
  #fullTimer = null;
  #isPlaying = false;
  #showsOutside = false;
  #video = h("video", { playsinline: true, disablepictureinpicture: true, "aria-label": "Video" });
  // Holds the last picture while the next clip opens, which would otherwise flash black.
  #held = h("canvas", { hidden: true });
  #previewNote = h("p.preview-note");
  #cover = h("div.cover", { role: "status" });
  #hint = h("p.hint");
  #overlay = h("div");
  #drawOverlay = null;
  #play = button("Play", () => this.toggle(), { kind: "primary" });

  constructor(draft, playhead, signal) {
    [this.#draft, this.#playhead, this.#signal] = [draft, playhead, signal];
    const video = this.#video;
    video.muted = true;
    video.addEventListener("click", () => this.toggle());
    video.addEventListener("timeupdate", () => this.#onProgress());
    video.addEventListener("resize", () => this.drawOver(this.#drawOverlay));
    video.addEventListener("canplay", () => (this.#held.hidden = true));
    video.addEventListener("ratechange", () => this.#planFullClip());
    video.addEventListener("ended", () => this.#onClipEnd());
    video.addEventListener("error", () =>
      fill(this.#cover, "This browser cannot play H.264 video."),
    );
    playhead.addEventListener("seek", () => this.#show());
    playhead.watch(() => this.#explainBlank());
    draft.watch(() => this.#chooseClips());
    signal.addEventListener("abort", () => this.#unload());
    const layers = [this.#held, this.#overlay, this.#previewNote, this.#hint, this.#cover];
    const screen = h("div.screen", video, ...layers);
    this.element = h("section.player", { "aria-label": "Player" }, screen, this.#controls());
  }

  toggle() {
    const { start_seconds, end_seconds } = this.#draft.range;
    this.#setPlaying(!this.#isPlaying);
    if (this.#isPlaying && this.#playhead.at_seconds >= end_seconds)
      this.#playhead.seek(start_seconds);
  }

  /** Lays what `draw` returns over the video. It gets the video's width divided by its height. */
  drawOver(draw) {
    const { videoWidth, videoHeight } = this.#video;
    this.#drawOverlay = draw;
    this.#overlay.replaceChildren(...(draw && videoHeight ? [draw(videoWidth / videoHeight)] : []));
  }

  #controls() {
    const [video, playhead, time] = [this.#video, this.#playhead, h("span.time")];
    const end = clock(this.#draft.range.end_seconds);
    playhead.watch(() => (time.textContent = `${clock(playhead.at_seconds)} / ${end}`));
    const setSpeed = ({ target }) =>
      (video.playbackRate = video.defaultPlaybackRate = target.value);
    const speeds = SPEEDS.map((value) => h("option", { value }, `${value}×`));
    const setOutside = ({ target }) => {
      this.#showsOutside = target.checked;
      this.#chooseClips();
    };
    return h(
      "div.actions",
      this.#play,
      button("−5 s", () => playhead.step(-5)),
      button("+5 s", () => playhead.step(5)),
      h("select", { value: 1, "aria-label": "Speed", onchange: setSpeed }, speeds),
      time,
      can("see_outside") && checkbox("Show outside frames", { onchange: setOutside }),
    );
  }

  /** The server blanks the saved report's outside segments. If those change, reload the clips. */
  #chooseClips() {
    const { path, seen } = this.#draft;
    const folder = this.#showsOutside ? "whole-clips" : "clips";
    const blanked = JSON.stringify(seen.report.segments.filter(({ label }) => label === "outside"));
    if (folder === this.#clipsKey?.folder && blanked === this.#clipsKey.blanked) return;
    this.#unload();
    this.#clipsKey = { folder, blanked };
    this.#clips = new Clips(`${path}/${folder}`, this.#signal, { isPreview: false });
    this.#previews = new Clips(`${path}/${folder}`, this.#signal, { isPreview: true });
    this.#explainBlank();
    this.#show();
  }

  #unload() {
    this.#shownNumber = null;
    this.#video.removeAttribute("src");
    this.#video.load();
    this.#held.hidden = true;
    this.#clips?.release();
    this.#previews?.release();
  }

  get #lastNumber() {
    return Math.ceil(this.#draft.report.duration_seconds / wording.clip_seconds) - 1;
  }

  get #wantedNumber() {
    const seconds = this.#playhead.at_seconds - this.#draft.range.start_seconds;
    return Math.min(Math.floor(seconds / wording.clip_seconds + 1e-6), this.#lastNumber);
  }

  #clipStart(number) {
    return this.#draft.range.start_seconds + number * wording.clip_seconds;
  }

  /** Loads one clip at a time, so that a drag along the timeline requests only a few. */
  async #show() {
    if (this.#isLoading) return;
    this.#isLoading = true;
    try {
      while (this.#shownNumber !== this.#wantedNumber) await this.#load(this.#wantedNumber);
      this.#video.currentTime = this.#playhead.at_seconds - this.#clipStart(this.#shownNumber);
      fill(this.#cover);
      this.#isLoading = false;
      this.#setPlaying(this.#isPlaying);
      const last = Math.min(this.#shownNumber + PREVIEWS_AHEAD, this.#lastNumber);
      for (let next = this.#shownNumber + 1; next <= last; next++) this.#previews.prefetch(next);
    } catch (error) {
      this.#isLoading = false;
      if (this.#signal.aborted) return;
      fill(
        this.#cover,
        h("p", errorText(error)),
        button("Try again", () => this.#show()),
      );
    }
  }

  async #load(number) {
    const [clips, isPreview] = [this.#clips, !this.#clips.hasArrived(number)];
    this.#shownNumber = null;
    this.#video.pause();
    fill(this.#cover, h("p", "Preparing the video…"));
    const url = await (isPreview ? this.#previews : clips).getUrl(number);
    if (clips !== this.#clips) return;
    this.#holdPicture();
    this.#video.src = url;
    [this.#shownNumber, this.#showsPreview] = [number, isPreview];
  }

  #holdPicture() {
    const [video, held] = [this.#video, this.#held];
    if (video.readyState < video.HAVE_CURRENT_DATA) return;
    [held.width, held.height, held.hidden] = [video.videoWidth, video.videoHeight, false];
    held.getContext("2d").drawImage(video, 0, 0);
  }

  /** Full clips cannot be made as fast as they would be played. */
  get #isFast() {
    return this.#isPlaying && this.#video.playbackRate > 1;
  }

  #planFullClip() {
    const advice = this.#isFast ? "Pause for full detail." : "Full detail is loading…";
    this.#previewNote.textContent = this.#showsPreview ? `Preview. ${advice}` : "";
    clearTimeout(this.#fullTimer);
    this.#fullTimer = setTimeout(() => this.#fetchFullClip(), STAY_MS);
  }

  /** Fetches the full clip in place of a preview, or else the next one. One is fetched at a time. */
  async #fetchFullClip() {
    const [clips, shown] = [this.#clips, this.#shownNumber];
    if (shown === null || this.#isFetchingFull || this.#isFast) return;
    const number = this.#showsPreview ? shown : shown + 1;
    const isNextNeeded = this.#isPlaying && number <= this.#lastNumber && !clips.hasArrived(number);
    if (!this.#showsPreview && !isNextNeeded) return;
    this.#isFetchingFull = true;
    const error = await clips.getUrl(number).then(
      () => null,
      (failure) => failure,
    );
    this.#isFetchingFull = false;
    if (this.#signal.aborted) return;
    const isStillShown = clips === this.#clips && shown === this.#shownNumber;
    if (error && isStillShown) {
      if (this.#showsPreview) this.#previewNote.textContent = `Preview only. ${errorText(error)}`;
    } else if (this.#showsPreview && this.#clips.hasArrived(this.#shownNumber)) {
      this.#onProgress();
      this.#shownNumber = null;
      this.#show();
    } else {
      this.#planFullClip();
    }
  }

  #setPlaying(isPlaying) {
    this.#isPlaying = isPlaying;
    this.#play.textContent = isPlaying ? "Pause" : "Play";
    // `play` is rejected when a seek to another clip overtakes it.
    if (isPlaying && this.#shownNumber !== null) this.#video.play().catch(() => {});
    else this.#video.pause();
    this.#planFullClip();
  }

  #onProgress() {
    const { paused, seeking, currentTime } = this.#video;
    if (paused || seeking || this.#shownNumber === null) return;
    this.#playhead.advance(this.#clipStart(this.#shownNumber) + currentTime);
  }

  #onClipEnd() {
    if (!this.#isPlaying || this.#shownNumber === null) return;
    if (this.#shownNumber < this.#lastNumber) {
      this.#playhead.seek(this.#clipStart(this.#shownNumber + 1));
    } else {
      this.#setPlaying(false);
      this.#playhead.advance(this.#draft.range.end_seconds);
    }
  }

  /** Says why the picture is black, which would otherwise look like a fault. */
  #explainBlank() {
    const { at_seconds } = this.#playhead;
    const isOutside = this.#draft.report.segments.some(
      (s) => s.label === "outside" && s.start_seconds <= at_seconds && at_seconds <= s.end_seconds,
    );
    const isBlank = isOutside && !this.#showsOutside;
    this.#hint.textContent = isBlank
      ? "Frames outside the body, and those just before and after, are hidden."
      : "";
  }
}
