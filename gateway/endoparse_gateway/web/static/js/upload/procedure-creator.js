// Creates exactly one procedure, however often the user has to retry an upload.

import { UserError } from "../api/errors.js";
import { post, retrying } from "../api/http.js";
import { newRequestKey } from "../procedure/changes.js";
import { cancelUpload } from "../procedure/exclusion.js";

export class ProcedureCreator {
  #request = null;

  /**
   * Resolves to the same procedure for the same fields. If the fields have changed, the earlier
   * procedure is cancelled, so that no procedure is left without a recording.
   */
  async create(fields, signal) {
    if (JSON.stringify(fields) !== JSON.stringify(this.#request?.fields)) {
      await this.cancel();
      this.#request = { fields, headers: { "Idempotency-Key": newRequestKey() } };
    }
    return retrying(() => this.#send(), signal);
  }

  async cancel() {
    if (!this.#request) return;
    // If the first response was lost, repeating the request is the only way to learn the id.
    const procedure = await this.#send();
    try {
      await cancelUpload(procedure);
    } catch (error) {
      if (error.reason !== "WRONG_STATE") throw error;
      const message =
        "the server had already accepted the recording, with the details first given; " +
        "find it under Procedures to correct or exclude it";
      throw new UserError(error.reason, message);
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
      if (!error.isOutage) this.#request = null;
      throw error;
    }
    return request.procedure;
  }
}
