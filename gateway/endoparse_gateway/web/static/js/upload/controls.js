// The controls of an upload: choosing the files, its progress, and cancelling it.

import { post } from "../api/http.js";
import { megabytes, missingText } from "../text/format.js";
import { fill, h } from "../ui/dom.js";
import { input } from "../ui/forms.js";
import { button, notice } from "../ui/widgets.js";
import { ResumableUpload } from "./resumable-upload.js";

export class UploadControls {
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

  constructor({ signal, setLeaveWarning }) {
    this.#signal = signal;
    setLeaveWarning(() => this.#cancelling && "The upload is not finished.");
  }

  /**
   * Resolves to true when the recording is accepted, or to false if the user cancels.
   * `getProcedure` resolves to the procedure to upload to.
   */
  async send(getProcedure) {
    this.#cancelling = new AbortController();
    this.#cancel.hidden = false;
    const signal = AbortSignal.any([this.#signal, this.#cancelling.signal]);
    try {
      const { parts } = await findParts(this.#files, signal);
      const procedure = await getProcedure(signal);
      if (this.#upload?.id !== procedure.id) {
        this.#upload = { id: procedure.id, sender: new ResumableUpload(procedure, parts) };
      }
      await this.#upload.sender.run((...state) => fill(this.#state, progressBar(...state)), signal);
      return true;
    } catch (error) {
      if (this.#cancelling.signal.aborted) return false;
      if (error.isOutage) error.message += "; press Upload to resume";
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
    // An error is ignored here, because `send` repeats this call and shows the error.
    const { missing = [] } = await findParts(files, this.#signal).catch(() => ({}));
    if (files !== this.#files || !missing.length) return;
    const warning = `${missingText(missing)}. Nothing will be measured across a missing part.`;
    fill(this.#list, list, notice("bad", warning));
  }
}

export async function findParts(files, signal) {
  const names = files.map(({ name }) => name);
  const { counters, missing } = await post("page/parts", { names }, { signal });
  return { parts: files.map((file, index) => ({ file, counter: counters[index] })), missing };
}

export function progressBar(sentBytes, totalBytes, isRetrying) {
  const text = `${megabytes(sentBytes)} of ${megabytes(totalBytes)}`;
  return [
    h("progress", { max: totalBytes, value: sentBytes, "aria-label": "Upload" }),
    h("span.quiet", isRetrying ? `${text}. The connection broke; trying again.` : text),
  ];
}
