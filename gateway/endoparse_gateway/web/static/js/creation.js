// Creating one procedure, however often the person has to try.

import { post, retrying } from "./api.js";
import { newRequestKey } from "./changes.js";
import { cancelUpload } from "./excluding.js";
import { Refusal } from "./refusal.js";

export class Creation {
  #request = null;

  /** The same fields give the same procedure. Other fields replace it, so none is left empty. */
  async procedureWith(fields, signal) {
    if (JSON.stringify(fields) !== JSON.stringify(this.#request?.fields)) {
      await this.cancel();
      this.#request = { fields, headers: { "Idempotency-Key": newRequestKey() } };
    }
    return retrying(() => this.#send(), signal);
  }

  async cancel() {
    if (!this.#request) return;
    // If the first answer was lost, only the same request again can tell the procedure's id.
    const procedure = await this.#send();
    try {
      await cancelUpload(procedure);
    } catch (error) {
      if (error.reason !== "WRONG_STATE") throw error;
      const message =
        "the server had already accepted the recording, with the details first given; " +
        "find it under Procedures to correct or exclude it";
      throw new Refusal(error.reason, message);
    }
    this.#request = null;
  }

  async #send() {
    const request = this.#request;
    try {
      request.procedure ??= await post("v1/procedures", request.fields, {
        headers: request.headers,
      });
    } catch (error) {
      if (!error.isPassing) this.#request = null;
      throw error;
    }
    return request.procedure;
  }
}
