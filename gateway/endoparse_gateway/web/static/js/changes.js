// Changing a procedure. Every change names the procedure as the person saw it, by its etag.

import { get, send } from "./api.js";
import { dialog } from "./forms.js";
import { Refusal } from "./refusal.js";

export const pathOf = ({ id }) => `v1/procedures/${id}`;

/** The routes under this path give a report together with its view. */
export const pagePathOf = ({ id }) => `page/procedures/${id}`;

export const staleRefusal = () =>
  new Refusal("STALE_REVISION", "nothing was done, because the procedure has changed meanwhile");

/** The server refuses it if the report or the details are no longer those of `procedure`. */
export async function change(procedure, method, suffix, body, settings = {}) {
  const { headers, path = pathOf(procedure), ...options } = settings;
  const { etag } = procedure;
  const request =
    method === "POST"
      ? { json: { ...body, etag }, headers }
      : { json: body, headers: { ...headers, "If-Match": `"${etag}"` } };
  try {
    return await send(method, path + suffix, { ...request, ...options });
  } catch (error) {
    throw error.isStale ? staleRefusal() : error;
  }
}

/** A dialog that closes if the procedure has changed, since what it says may no longer hold. */
export async function confirmChange({ action, ...options }, ...children) {
  let refusal = null;
  async function unlessStale(values) {
    try {
      await action(values);
    } catch (error) {
      if (!error.isStale) throw error;
      refusal = error;
    }
  }
  const isDone = await dialog({ ...options, action: unlessStale }, children);
  if (refusal) throw refusal;
  return isDone;
}

/** For the `Idempotency-Key` header. `crypto.randomUUID` is missing on a page without TLS. */
export const newRequestKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** The procedure with this id, or undefined if it has been erased. */
export function unlessErased(id, signal) {
  return get(pathOf({ id }), { signal }).catch((error) => {
    if (error.reason !== "NOT_FOUND") throw error;
  });
}
