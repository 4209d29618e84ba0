// Sends a recording in chunks, so that a broken connection loses at most one chunk.

import { call, get, retrying } from "../api/http.js";
import { apiPath } from "../procedure/changes.js";

const CHUNK_BYTES = 8 * 2 ** 20;
// The server returns a digest of this many bytes from the start of each stored part.
const HEAD_BYTES = 2 ** 16;

export class ResumableUpload {
  #path;
  #parts;
  #chunks = null;

  /** Each of `parts` has its `file`, and the `counter` in its name if there is one. */
  constructor(procedure, parts) {
    this.#path = `${apiPath(procedure)}/recording`;
    this.#parts = parts.map((part, index) => ({ ...part, number: index + 1 }));
  }

  /** Resumes the files that the server has partly stored, and replaces any other stored files. */
  async run(onProgress, signal) {
    const totalBytes = this.#parts.reduce((total, { file }) => total + file.size, 0);
    this.#chunks ??= await this.#plan(await get(this.#path, { signal }));
    let mayStartAgain = true;
    while (this.#chunks.length) {
      const leftBytes = this.#chunks.reduce((total, { body }) => total + body.size, 0);
      const report = (isRetrying) => onProgress(totalBytes - leftBytes, totalBytes, isRetrying);
      report(false);
      try {
        await retrying(
          () => this.#send(this.#chunks[0], signal),
          signal,
          () => report(true),
        );
        this.#chunks.shift();
      } catch (error) {
        // The stored bytes are gone, or belong to an upload with a different number of parts.
        if (!mayStartAgain || !["WRONG_OFFSET", "WRONG_STATE"].includes(error.reason)) throw error;
        this.#chunks = await this.#plan({ parts: [] });
        mayStartAgain = false;
      }
    }
  }

  async #plan(recording) {
    const findStored = ({ number }) => recording.parts.find((each) => each.number === number);
    // Complete parts are sent first. Otherwise the server could accept a mix of old and new parts.
    const isComplete = (part) => Boolean(findStored(part)?.is_complete);
    const chunks = [];
    for (const part of this.#parts.toSorted((a, b) => isComplete(b) - isComplete(a))) {
      let at = await resumePoint(part.file, findStored(part));
      // An empty file is sent too, so that the server says what is wrong with it.
      do {
        chunks.push({ ...part, at, body: part.file.slice(at, at + CHUNK_BYTES) });
        at += CHUNK_BYTES;
      } while (at < part.file.size);
    }
    return chunks;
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
  // The last byte is always sent, because it completes the part.
  return hex === stored.head_sha256 ? Math.min(stored.stored_bytes, file.size - 1) : 0;
}
