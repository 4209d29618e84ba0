// The controls of an upload: choosing the files, its progress, and cancelling it.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { megabytes, missingText } from "./format.js";
import { input } from "./forms.js";
import { Upload } from "./upload.js";
import { button, notice } from "./widgets.js";

export class Uploader {
  #signal;
  #files = [];
  #list = h("div.slot");
  // The upload of the chosen files, and the id of the procedure that it goes to.
  #upload = null;
  #cancelling = null;
  #state = h("div.progress", { role: "status" });
  #cancel = button("Cancel upload", () => this.#cancelling.abort(), {
    kind: "stops",
    hidden: true,
  });

  chooser = h(
    "fieldset",
    input("Video files", "files", {
      type: "file",
      multiple: true,
      required: true,
      onchange: ({ target }) => this.#choose(target.files),
    }),
    h("p.quiet", "Several files are the parts of one recording, in numeric order."),
    this.#list,
  );
  progress = [this.#cancel, this.#state];

  constructor({ signal, warnOfLoss }) {
    this.#signal = signal;
    warnOfLoss(() => this.#cancelling && "The upload is not finished.");
  }

  /**
   * Resolves to whether the recording was accepted, which it is not if the person cancels.
   * `findProcedure` resolves to the procedure that it is for.
   */
  async send(findProcedure) {
    this.#cancelling = new AbortController();
    this.#cancel.hidden = false;
    const signal = AbortSignal.any([this.#signal, this.#cancelling.signal]);
    try {
      const { parts } = await partsOf(this.#files, signal);
      const procedure = await findProcedure(signal);
      if (this.#upload?.id !== procedure.id) {
        this.#upload = { id: procedure.id, sender: new Upload(procedure, parts) };
      }
      await this.#upload.sender.run((...state) => fill(this.#state, progressOf(...state)), signal);
      return true;
    } catch (error) {
      if (this.#cancelling.signal.aborted) return false;
      if (error.isPassing) error.message += "; press Upload to go on from where it stopped";
      else this.#upload = null;
      throw error;
    } finally {
      this.#cancelling = null;
      this.#cancel.hidden = true;
      fill(this.#state);
    }
  }

  async #choose(chosen) {
    // part2 comes before part10.
    const files = [...chosen].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    [this.#files, this.#upload] = [files, null];
    const lines = files.map((file) => h("li", `${file.name}, ${megabytes(file.size)}`));
    const list = files.length > 1 && h("ol.parts.quiet", lines);
    fill(this.#list, list);
    // `send` asks again, and reports a failure.
    const { missing = [] } = await partsOf(files, this.#signal).catch(() => ({}));
    if (files !== this.#files || !missing.length) return;
    const warning = `${missingText(missing)}. Nothing will be measured across a missing part.`;
    fill(this.#list, list, notice("bad", warning));
  }
}

async function partsOf(files, signal) {
  const names = files.map(({ name }) => name);
  const { counters, missing } = await post("page/parts", { names }, { signal });
  return { parts: files.map((file, index) => ({ file, counter: counters[index] })), missing };
}

function progressOf(sentBytes, totalBytes, isRetrying) {
  const text = `${megabytes(sentBytes)} of ${megabytes(totalBytes)}`;
  return [
    h("progress", { max: totalBytes, value: sentBytes, "aria-label": "Upload" }),
    h("span.quiet", isRetrying ? `${text}. The connection broke; trying again.` : text),
  ];
}
