// The storyboard: pictures of the whole exam. One of them opens a finer strip, and that the video.

import { clock } from "../../text/format.js";
import { fill, h } from "../../ui/dom.js";
import { button, card, errorText } from "../../ui/widgets.js";
import { jpegImage } from "../state/report-pictures.js";
import { nearest } from "./thumbnails.js";

const [STRIP_COUNT, OVERVIEW_COUNT] = [16, 48];

export class Storyboard {
  #draft;
  #playhead;
  #pictures;
  #thumbnails;
  #showVideo;
  #frames = [];
  // Thumbnails that stand in for the storyboard of a report from a release that made none.
  #overview = [];
  #drawnKey = null;
  #drawnTimes = null;
  #grid = h("div.storyboard", { onkeydown: (event) => this.#onKey(event) });
  #hint = h("p.quiet");
  #strip = null;

  /** `thumbnails` is null for a user who may not watch the video. */
  constructor({ draft, playhead, pictures, thumbnails }, showVideo) {
    [this.#draft, this.#playhead, this.#pictures] = [draft, playhead, pictures];
    [this.#thumbnails, this.#showVideo] = [thumbnails, showVideo];
    this.element = card("Storyboard", this.#hint, this.#grid);
    draft.watch(() => this.#draw());
    pictures.watch(() => this.#draw());
    playhead.watch(() => this.#markCurrent());
    const { storyboard, problem } = draft.seen.report;
    // An error is ignored here. The report is then shown as it was before it had thumbnails.
    if (thumbnails && !storyboard.length && !problem) this.#loadOverview().catch(() => {});
  }

  /** Moves the keyboard's focus to the picture that is nearest to the playhead. */
  focus() {
    const current = this.#grid.querySelector(":scope > [tabindex='0']");
    if (current) this.#goTo(current);
  }

  async #loadOverview() {
    const { start_seconds, end_seconds } = this.#draft.range;
    this.#overview = await this.#thumbnails.strip(start_seconds, end_seconds, OVERVIEW_COUNT);
    this.#draw();
  }

  #draw() {
    const [draft, pictures] = [this.#draft, this.#pictures];
    const { storyboard } = draft.seen.report;
    this.#frames = (storyboard.length ? storyboard : this.#overview).filter(
      (each) => !draft.isOutside(each.at_seconds),
    );
    // Most edits change no picture, and must not close the strip.
    const key = JSON.stringify([
      this.#frames.map((each) => each.at_seconds),
      pictures.isLoading,
      !pictures.error,
    ]);
    if (key === this.#drawnKey) return;
    this.#drawnKey = key;
    this.element.hidden = !this.#frames.length;
    const advice = "Click a picture to look closer, and then one of those to watch from there.";
    fill(
      this.#hint,
      pictures.error
        ? [`${errorText(pictures.error)} `, button("Load the pictures", () => pictures.load())]
        : this.#thumbnails && advice,
    );
    const image = ({ jpeg_base64, at_seconds }) =>
      (jpeg_base64 ? jpegImage(jpeg_base64) : pictures.image(at_seconds)) ?? h("span.thumbnail");
    const times = this.#frames.map((each) => each.at_seconds).join();
    if (times === this.#drawnTimes) {
      // Pictures that arrive late must not close the strip, or take the keyboard's focus away.
      const tiles = [...this.#grid.querySelectorAll(":scope > .frame")];
      tiles.forEach((each, index) => each.firstChild.replaceWith(image(this.#frames[index])));
      return;
    }
    this.#drawnTimes = times;
    const tile = (frame, index) => {
      const what = frame.label === "photo" ? "Photo" : "View";
      return this.#tile(frame, what, image(frame), (target) => this.#toggleStrip(target, index));
    };
    this.#strip = null;
    this.#grid.replaceChildren(...this.#frames.map(tile));
    this.#markCurrent();
  }

  #tile({ at_seconds }, what, image, onClick) {
    function onclick() {
      playhead.seek(at_seconds);
      onClick(element);
    }
    const [playhead, text] = [this.#playhead, `${clock(at_seconds)}, ${what.toLowerCase()}`];
    const caption = h("span", clock(at_seconds), what === "Photo" && h("b", "Photo"));
    const properties = { type: "button", tabindex: -1, "aria-label": text, "data-key": text };
    const element = h("button.frame", { ...properties, onclick }, image, caption);
    return Object.assign(element, { at_seconds });
  }

  /** The grid and the strip each have one tab stop: the picture that is nearest to the playhead. */
  #markCurrent() {
    const { at_seconds } = this.#playhead;
    for (const parent of [this.#grid, this.#strip].filter(Boolean)) {
      const current = nearest(tilesIn(parent), at_seconds);
      for (const each of tilesIn(parent)) {
        each.tabIndex = each === current ? 0 : -1;
        each.ariaCurrent = Math.abs(each.at_seconds - at_seconds) < 0.1 ? "true" : null;
      }
    }
  }

  async #toggleStrip(opener, index) {
    const wasOpen = opener.ariaExpanded === "true";
    this.#closeStrip();
    if (wasOpen || !this.#thumbnails) return;
    const { start_seconds, end_seconds } = this.#draft.range;
    const from = this.#frames[index - 1]?.at_seconds ?? start_seconds;
    const to = this.#frames[index + 1]?.at_seconds ?? end_seconds;
    const label = `From ${clock(from)} to ${clock(to)}`;
    const strip = h("div.strip", { role: "group", "aria-label": label }, h("p.quiet", "Loading…"));
    [this.#strip, opener.ariaExpanded] = [strip, "true"];
    opener.after(strip);
    let content;
    try {
      const found = await this.#thumbnails.strip(from, to, STRIP_COUNT);
      const tile = (each) =>
        this.#tile(each, "Watch", jpegImage(each.jpeg_base64), this.#showVideo);
      content = found.length ? found.map(tile) : [h("p.quiet", "There are no closer pictures.")];
    } catch (error) {
      if (error.name === "AbortError") return;
      content = [h("p.refused", errorText(error))];
    }
    if (strip !== this.#strip) return;
    strip.replaceChildren(...content);
    this.#markCurrent();
    const current = strip.querySelector("[tabindex='0']");
    if (current && document.activeElement === opener) this.#goTo(current);
    strip.scrollIntoView({ block: "nearest" });
  }

  #closeStrip() {
    const opener = this.#strip?.previousElementSibling;
    if (opener) opener.ariaExpanded = null;
    this.#strip?.remove();
    this.#strip = null;
    return opener;
  }

  #onKey(event) {
    const tile = event.target;
    if (!tile.matches(".frame") || event.ctrlKey || event.altKey || event.metaKey) return;
    const tiles = tilesIn(tile.parentElement);
    const perRow = tiles.filter((each) => each.offsetTop === tiles[0].offsetTop).length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow };
    if (event.key in steps) this.#goTo(tiles[tiles.indexOf(tile) + steps[event.key]] ?? tile);
    else if (event.key === "Escape" && this.#strip) this.#goTo(this.#closeStrip());
    else return;
    event.preventDefault();
  }

  /** The playhead follows the focus, so that a key which marks the cecum marks this picture. */
  #goTo(tile) {
    tile.focus();
    this.#playhead.seek(tile.at_seconds);
  }
}

const tilesIn = (parent) => [...parent.querySelectorAll(":scope > .frame")];
