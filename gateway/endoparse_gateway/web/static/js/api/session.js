// Signs the user in and out. The credential is kept only until the tab closes.

import { h } from "../ui/dom.js";
import { dialog, input } from "../ui/forms.js";
import { UserError } from "./errors.js";

const KEY = "endoparse.credential";
const bearer = (credential) => (credential ? { Authorization: `Bearer ${credential}` } : {});
let signingIn = null;

export const caller = { actor: null, roles: [] };

export const can = (role) => caller.roles.includes(role);

/** The page has no credential on an open server, or behind a proxy that adds the header. */
export const hasCredential = () => sessionStorage.getItem(KEY) !== null;

export const authorization = () => bearer(sessionStorage.getItem(KEY));

/** Asks for a credential. Calls that fail at the same time share one dialog. */
export function signIn() {
  signingIn ??= askForCredential().finally(() => (signingIn = null));
  return signingIn;
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

async function askForCredential() {
  const why = caller.actor
    ? "Your credential is no longer accepted. Sign in again to continue."
    : "Paste an API key or an access token. It is forgotten when this tab closes.";
  const properties = { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" };
  const options = { title: "Sign in", verb: "Sign in", action: storeCredential, canCancel: false };
  const fields = () => [h("p", why), input("API key or access token", "credential", properties)];
  // Escape closes any dialog, but the page is of no use without a credential, so ask again.
  while (!(await dialog(options, fields())));
}

async function storeCredential({ credential }) {
  const response = await fetch("page/caller", { headers: bearer(credential) }).catch(() => null);
  if (response?.status === 401) throw new UserError("UNAUTHENTICATED", "that was not accepted");
  if (!response?.ok)
    throw new UserError("UNAVAILABLE", "the server cannot check the credential; try again shortly");
  const { actor } = await response.json();
  // Otherwise the waiting call, which may be a signature, would be sent in another user's name.
  if (caller.actor && actor !== caller.actor) {
    const message = `this page is in use by ${caller.actor}; reload it to sign in as someone else`;
    throw new UserError("PERMISSION_DENIED", message);
  }
  sessionStorage.setItem(KEY, credential);
}
