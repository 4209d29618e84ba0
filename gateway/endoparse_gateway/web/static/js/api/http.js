// HTTP calls to the gateway. Paths are relative, so that a proxy can serve the page under a prefix.

import { UserError } from "./errors.js";
import { authorization, signIn } from "./session.js";

// A dialog cannot be closed while it saves, so a call must not wait for ever.
const RESPONSE_TIMEOUT_MS = 60_000;
const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];
const unavailable = () => new UserError("UNAVAILABLE", "the server cannot be reached");

/** If the credential has expired, the call waits for a new sign-in, so no edit is lost. */
export async function call(method, path, { query, json, headers, timeoutMs, ...options } = {}) {
  const url = query ? `${path}?${new URLSearchParams(query)}` : path;
  if (json) {
    options.body = JSON.stringify(json);
    headers = { "Content-Type": "application/json", ...headers };
  }
  for (;;) {
    const request = { method, headers: { ...authorization(), ...headers }, ...options };
    if (timeoutMs) {
      const signals = [options.signal, AbortSignal.timeout(timeoutMs)];
      request.signal = AbortSignal.any(signals.filter(Boolean));
    }
    const response = await awaitTransfer(fetch(url, request));
    if (response.ok) return response;
    if (response.status !== 401) throw await parseError(response);
    await signIn();
  }
}

/** Resolves to the response's JSON, or to null if the response has no body. */
export async function send(method, path, options) {
  const response = await call(method, path, { ...options, timeoutMs: RESPONSE_TIMEOUT_MS });
  return response.status === 204 ? null : awaitTransfer(response.json());
}

export const get = (path, options) => send("GET", path, options);

export const post = (path, json, options) => send("POST", path, { json, ...options });

export async function getBlob(path, options) {
  return awaitTransfer((await call("GET", path, options)).blob());
}

export async function download(path, fileName, options) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await getBlob(path, options));
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Awaits a transfer, and turns a broken connection into an UNAVAILABLE error. */
export async function awaitTransfer(transfer) {
  try {
    return await transfer;
  } catch (error) {
    throw error.name === "AbortError" ? error : unavailable();
  }
}

export function pause(seconds, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = () => reject(signal.reason);
    signal.addEventListener("abort", stop);
    setTimeout(() => {
      signal.removeEventListener("abort", stop);
      resolve();
    }, seconds * 1000);
  });
}

/** Retries for a minute while the server is unavailable. `onRetry` is called before each pause. */
export async function retrying(action, signal, onRetry) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await action();
    } catch (error) {
      if (!error.isOutage) throw error;
    }
    onRetry?.();
    await pause(seconds, signal);
  }
  return action();
}

async function parseError(response) {
  // The response may come from a proxy, and then holds no problem details.
  const problem = await response.json().catch(() => null);
  if (problem?.reason) return new UserError(problem.reason, problem.detail);
  if (response.status >= 500) return unavailable();
  return new UserError("INTERNAL", `the server answered with status ${response.status}`);
}
