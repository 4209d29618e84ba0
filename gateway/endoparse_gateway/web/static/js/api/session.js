// Signs the user in and out, at the provider or with a key. Either lasts until the tab closes.

import { h } from "../ui/dom.js";
import { dialog, input } from "../ui/forms.js";
import { errorText, notice } from "../ui/widgets.js";
import { UserError } from "./errors.js";
import { Provider } from "./provider.js";

const KEY = "endoparse.credential";
const bearer = (credential) => (credential ? { Authorization: `Bearer ${credential}` } : {});
const pastedKey = () => sessionStorage.getItem(KEY);
let provider = null;
let accessToken = null;
// Why the provider has not signed the user in. The next dialog shows it.
let problem = null;
let signingIn = null;

export const caller = { actor: null, name: null, roles: [], is_limited_to_own_exams: false };

export const can = (role) => caller.roles.includes(role);

/** Whether the role applies to every exam, and not only to the user's own. */
export const canForAll = (role) => can(role) && !caller.is_limited_to_own_exams;

/** The page has no credential on an open server, or behind a proxy that adds the header. */
export const hasCredential = () => Boolean(pastedKey() ?? accessToken);

export const authorization = () => bearer(pastedKey() ?? accessToken);

/** Call this before any request. It takes up the session that the tab has at the provider. */
export async function resumeSession() {
  try {
    provider = await Provider.load();
    // If this fails, the next call is refused, and `signIn` tries again.
    provider?.onExpiring(() => renew().catch(() => {}));
    accessToken = await provider?.resume();
  } catch (error) {
    problem = error;
  }
}

/** Replaces a refused credential, quietly if it can. Calls that fail together share one attempt. */
export function signIn() {
  signingIn ??= renewOrAsk().finally(() => (signingIn = null));
  return signingIn;
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  return accessToken ? provider.signOut() : location.reload();
}

async function renewOrAsk() {
  try {
    if (!pastedKey() && (await renew())) return;
  } catch (error) {
    // Uploads and live rooms retry after an outage. A dialog would stop them until someone came.
    if (error.isOutage && caller.actor) throw error;
    problem = error;
  }
  // Escape closes any dialog, but the page is of no use without a credential, so ask again.
  while (!(await ask()));
  problem = null;
}

/** Resolves to whether the provider gave a new access token. */
async function renew() {
  const token = await provider?.renew();
  if (token) await useAccessToken(token);
  return Boolean(token);
}

function ask() {
  const options = { title: "Sign in", verb: "Sign in", action: signInWith, canCancel: false };
  const content = h("div.slot", dialogContent());
  const isSignedIn = dialog(options, content);
  if (provider) content.closest("form").querySelector("[type=submit]").focus();
  return isSignedIn;
}

function dialogContent() {
  const properties = { type: "password", required: !provider, pattern: "\\s*[!-~]+\\s*" };
  const key = input("API key or access token", "credential", properties);
  const first = provider
    ? "Sign in with your hospital account."
    : "Paste an API key or an access token. It is forgotten when this tab closes.";
  const again = "Your sign-in is no longer accepted. Sign in again to continue; nothing is lost.";
  return [
    h("p", caller.actor ? again : first),
    problem && notice("bad", errorText(problem)),
    provider ? h("details", { open: pastedKey() !== null }, h("summary", "Use a key"), key) : key,
  ];
}

async function signInWith({ credential }) {
  if (credential) {
    await check(credential, "that was not accepted");
    sessionStorage.setItem(KEY, credential);
  } else if (!provider) {
    throw new UserError("UNAUTHENTICATED", "paste a key or an access token");
  } else if (caller.actor) {
    await useAccessToken(await provider.signInByPopup());
  } else {
    sessionStorage.removeItem(KEY);
    await provider.signInByRedirect();
  }
}

async function useAccessToken(token) {
  const refusal =
    "this server does not accept the provider's token; ask an admin to check its audience";
  try {
    await check(token, refusal);
  } catch (error) {
    if (!error.isOutage) await provider.forget();
    throw error;
  }
  accessToken = token;
  sessionStorage.removeItem(KEY);
}

async function check(credential, refusal) {
  const response = await fetch("page/caller", { headers: bearer(credential) }).catch(() => null);
  if (response?.status === 401) throw new UserError("UNAUTHENTICATED", refusal);
  if (!response?.ok)
    throw new UserError("UNAVAILABLE", "the server cannot check the credential; try again shortly");
  const { actor } = await response.json();
  // Otherwise the waiting call, which may be a signature, would be sent in another user's name.
  if (caller.actor && actor !== caller.actor) {
    const message = `this page is in use by ${caller.name}; reload it to sign in as someone else`;
    throw new UserError("PERMISSION_DENIED", message);
  }
}
