// Sending a recording a stretch at a time, so that a broken connection costs one stretch.

import { call, get, retrying } from "./api.js";
import { pathOf } from "./changes.js";

const STRETCH_BYTES = 8 * 2 ** 20;
// The server gives the digest of this much of each part that it has stored.
const HEAD_BYTES = 2 ** 16;

export class Upload {
  #path;
  #parts;
  #stretches = null;

  /** Each of `parts` has its `file`, and the `counter` in its name if there is one. */
  constructor(procedure, parts) {
    this.#path = `${pathOf(procedure)}/recording`;
    this.#parts = parts.map((part, index) => ({ ...part, number: index + 1 }));
  }

  /** It goes on from what the server has stored of these files, and replaces any others. */
  async run(onProgress, signal) {
    const totalBytes = this.#parts.reduce((total, { file }) => total + file.size, 0);
    this.#stretches ??= await this.#plan(await get(this.#path, { signal }));
    let mayStartAgain = true;
    while (this.#stretches.length) {
      const leftBytes = this.#stretches.reduce((total, { body }) => total + body.size, 0);
      const report = (isRetrying) => onProgress(totalBytes - leftBytes, totalBytes, isRetrying);
      report(false);
      try {
        await retrying(
          () => this.#send(this.#stretches[0], signal),
          signal,
          () => report(true),
        );
        this.#stretches.shift();
      } catch (error) {
        // What was stored has gone, or belongs to an upload of another number of parts.
        if (!mayStartAgain || !["WRONG_OFFSET", "WRONG_STATE"].includes(error.reason)) throw error;
        this.#stretches = await this.#plan({ parts: [] });
        mayStartAgain = false;
      }
    }
  }

  async #plan(recording) {
    const storedOf = ({ number }) => recording.parts.find((each) => each.number === number);
    // Otherwise the recording could be accepted while it still held a part that is to be replaced.
    const isComplete = (part) => Boolean(storedOf(part)?.is_complete);
    const stretches = [];
    for (const part of this.#parts.toSorted((a, b) => isComplete(b) - isComplete(a))) {
      let at = await resumePoint(part.file, storedOf(part));
      // An empty file is sent too, for the server to refuse.
      do {
        stretches.push({ ...part, at, body: part.file.slice(at, at + STRETCH_BYTES) });
        at += STRETCH_BYTES;
      } while (at < part.file.size);
    }
    return stretches;
  }

  #send({ file, number, counter, at, body }, signal) {
    const range = `bytes ${at}-${at + body.size - 1}/${file.size}`;
    const headers = body.size ? { "Content-Range": range } : {};
    const query = { part: number, part_count: this.#parts.length };
    if (counter !== null) query.counter = counter;
    return call("PUT", this.#path, { query, headers, body, signal });
  }
}

async function resumePoint(file, stored) {
  // A page without TLS has no `crypto.subtle`, and so cannot tell that this is the same file.
  if (stored?.size_bytes !== file.size || !file.size || !crypto.subtle) return 0;
  const head = await file.slice(0, HEAD_BYTES).arrayBuffer();
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", head));
  const hex = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  // The last byte is always sent, since that is what ends a part.
  return hex === stored.head_sha256 ? Math.min(stored.stored_bytes, file.size - 1) : 0;
}
