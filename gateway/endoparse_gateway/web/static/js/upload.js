// Sending a recording a stretch at a time, so that a broken connection costs one stretch.

import { call, pause } from "./api.js";

const STRETCH_BYTES = 8 * 2 ** 20;
const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];

/** part2 comes before part10. */
export function inNumericOrder(files) {
  return [...files].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

export class Upload {
  #path;
  #partCount;
  #stretches;
  #sentBytes = 0;
  #totalBytes;

  constructor(procedureId, files) {
    this.#path = `v1/procedures/${procedureId}/recording`;
    this.#partCount = files.length;
    this.#totalBytes = files.reduce((total, file) => total + file.size, 0);
    this.#stretches = files.flatMap((file, index) => {
      // An empty file is sent too, for the server to refuse.
      const length = Math.ceil(file.size / STRETCH_BYTES) || 1;
      return Array.from({ length }, (_, n) => ({ file, part: index + 1, at: n * STRETCH_BYTES }));
    });
  }

  /** After a failure, another call goes on from where this one stopped. */
  async run(onProgress, signal) {
    let failures = 0;
    while (this.#stretches.length) {
      onProgress(this.#sentBytes, this.#totalBytes, failures > 0);
      try {
        this.#sentBytes += await this.#send(this.#stretches[0], signal);
        this.#stretches.shift();
        failures = 0;
      } catch (error) {
        if (!error.isPassing || failures === RETRY_SECONDS.length) throw error;
        await pause(RETRY_SECONDS[failures++], signal);
      }
    }
  }

  async #send({ file, part, at }, signal) {
    const body = file.slice(at, at + STRETCH_BYTES);
    const range = `bytes ${at}-${at + body.size - 1}/${file.size}`;
    const headers = body.size ? { "Content-Range": range } : {};
    const query = { part, part_count: this.#partCount };
    await call("PUT", this.#path, { query, headers, body, signal });
    return body.size;
  }
}
