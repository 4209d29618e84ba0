// Calling the gateway. Paths are relative, so that a proxy may serve the page under a prefix.

import { Refusal } from "./refusal.js";
import { authorization, signIn } from "./session.js";

// A dialog cannot be closed while it saves, so no answer may be awaited for ever.
const ANSWER_TIMEOUT_MS = 60_000;
const RETRY_SECONDS = [1, 2, 4, 8, 15, 30];
const unavailable = () => new Refusal("UNAVAILABLE", "the server cannot be reached");

/** If the credential has run out, the call waits for a new one: nothing on the page is lost. */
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
    const response = await overNetwork(fetch(url, request));
    if (response.ok) return response;
    if (response.status !== 401) throw await refusalOf(response);
    await signIn();
  }
}

/** Resolves to the answer's JSON, if it has any. */
export async function send(method, path, options) {
  const response = await call(method, path, { ...options, timeoutMs: ANSWER_TIMEOUT_MS });
  return response.status === 204 ? null : overNetwork(response.json());
}

export const get = (path, options) => send("GET", path, options);

export const post = (path, json, options) => send("POST", path, { json, ...options });

export async function getBlob(path, options) {
  return overNetwork((await call("GET", path, options)).blob());
}

export async function download(path, fileName, options) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await getBlob(path, options));
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Gives a broken connection the reason that the server itself gives for being unavailable. */
export async function overNetwork(transfer) {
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

/** Tries for a minute while the server is out of reach. `onRetry` is called before each pause. */
export async function retrying(action, signal, onRetry) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await action();
    } catch (error) {
      if (!error.isPassing) throw error;
    }
    onRetry?.();
    await pause(seconds, signal);
  }
  return action();
}

async function refusalOf(response) {
  // A proxy's answer is no problem document.
  const problem = await response.json().catch(() => null);
  if (problem?.reason) return new Refusal(problem.reason, problem.detail);
  if (response.status >= 500) return unavailable();
  return new Refusal("INTERNAL", `the server answered with status ${response.status}`);
}
