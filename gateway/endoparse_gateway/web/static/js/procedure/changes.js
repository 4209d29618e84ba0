// Sends changes to a procedure. Each change carries the etag of the version that the user saw.

import { UserError } from "../api/errors.js";
import { get, send } from "../api/http.js";
import { dialog } from "../ui/forms.js";

export const apiPath = ({ id }) => `v1/procedures/${id}`;

/** The routes under this path return a report together with its view. */
export const pagePath = ({ id }) => `page/procedures/${id}`;

export const staleError = () =>
  new UserError("STALE_REVISION", "nothing was done, because the procedure has changed meanwhile");

/** Sends a change. The server refuses the change if `procedure` is out of date. */
export async function change(procedure, method, suffix, body, settings = {}) {
  const { headers, path = apiPath(procedure), ...options } = settings;
  const { etag } = procedure;
  const request =
    method === "POST"
      ? { json: { ...body, etag }, headers }
      : { json: body, headers: { ...headers, "If-Match": `"${etag}"` } };
  try {
    return await send(method, path + suffix, { ...request, ...options });
  } catch (error) {
    throw error.isStale ? staleError() : error;
  }
}

/**
 * Asks the user to confirm a change. The dialog closes if the procedure turns out to be out of
 * date, because the dialog's text may no longer be true.
 */
export async function confirmChange({ action, ...options }, ...children) {
  let stale = null;
  async function unlessStale(values) {
    try {
      await action(values);
    } catch (error) {
      if (!error.isStale) throw error;
      stale = error;
    }
  }
  const isDone = await dialog({ ...options, action: unlessStale }, children);
  if (stale) throw stale;
  return isDone;
}

/** For the `Idempotency-Key` header. `crypto.randomUUID` is missing on a page without TLS. */
export const newRequestKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Resolves to the procedure with this id, or to undefined if it has been erased. */
export function findProcedure(id, signal) {
  return get(apiPath({ id }), { signal }).catch((error) => {
    if (error.reason !== "NOT_FOUND") throw error;
  });
}
