// Calling the gateway. Paths are relative, so that a proxy may serve the page under a prefix.

import { Refusal } from "./refusal.js";
import { authorization, signIn } from "./session.js";

const unavailable = () => new Refusal("UNAVAILABLE", "the server cannot be reached");

/** If the credential has run out, the call waits for a new one: nothing on the page is lost. */
export async function call(method, path, { query, json, headers, ...options } = {}) {
  const url = query ? `${path}?${new URLSearchParams(query)}` : path;
  if (json) {
    options.body = JSON.stringify(json);
    headers = { "Content-Type": "application/json", ...headers };
  }
  for (;;) {
    const request = { method, headers: { ...authorization(), ...headers }, ...options };
    const response = await overNetwork(fetch(url, request));
    if (response.ok) return response;
    if (response.status !== 401) throw await refusalOf(response);
    await signIn();
  }
}

export const get = (path, options) => answer(call("GET", path, options));

export const post = (path, json, options) => answer(call("POST", path, { json, ...options }));

export const put = (path, json, options) => answer(call("PUT", path, { json, ...options }));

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

export async function pause(seconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  signal.throwIfAborted();
}

async function answer(calling) {
  return overNetwork((await calling).json());
}

async function refusalOf(response) {
  // A proxy's answer is no problem document.
  const problem = await response.json().catch(() => null);
  if (problem?.reason) return new Refusal(problem.reason, problem.detail);
  if (response.status >= 500) return unavailable();
  return new Refusal("INTERNAL", `the server answered with status ${response.status}`);
}
