// Who is using the page. Their credential lasts as long as the tab.

import { h } from "./dom.js";
import { dialog, input } from "./forms.js";
import { Refusal } from "./refusal.js";

const KEY = "endoparse.credential";
const bearer = (credential) => (credential ? { Authorization: `Bearer ${credential}` } : {});
let signingIn = null;

export const caller = { actor: null, roles: [] };

export const can = (role) => caller.roles.includes(role);

/** There is none on an open server, or behind a proxy that adds the header itself. */
export const hasCredential = () => sessionStorage.getItem(KEY) !== null;

export const authorization = () => bearer(sessionStorage.getItem(KEY));

/** Calls that are refused together share one dialog. */
export function signIn() {
  signingIn ??= ask().finally(() => (signingIn = null));
  return signingIn;
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

async function ask() {
  const why = caller.actor
    ? "Your credential is no longer accepted. Sign in again to go on where you were."
    : "Paste an API key or an access token. It is forgotten when this tab closes.";
  const properties = { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" };
  const options = { title: "Sign in", verb: "Sign in", action: adopt, canCancel: false };
  const fields = () => [h("p", why), input("API key or access token", "credential", properties)];
  // Escape closes any dialog, and there is nothing to go back to.
  while (!(await dialog(options, fields())));
}

async function adopt({ credential }) {
  const response = await fetch("page/caller", { headers: bearer(credential) }).catch(() => null);
  if (response?.status === 401) throw new Refusal("UNAUTHENTICATED", "that was not accepted");
  if (!response?.ok) throw new Refusal("UNAVAILABLE", "the server cannot check it just now");
  const { actor } = await response.json();
  // The waiting call, which may be a signature, would go out in another person's name.
  if (caller.actor && actor !== caller.actor) {
    const message = `this page is in use by ${caller.actor}; reload it to sign in as someone else`;
    throw new Refusal("PERMISSION_DENIED", message);
  }
  sessionStorage.setItem(KEY, credential);
}
