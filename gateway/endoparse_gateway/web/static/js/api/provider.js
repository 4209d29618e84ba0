// The hospital's identity provider: authorization code with PKCE, through oidc-client-ts.

import { UserError } from "./errors.js";

const RENEW_BEFORE_EXPIRY_SECONDS = 30;
// Set after signing out at a provider that cannot be asked to end its own session.
const MUST_ASK_AGAIN = "endoparse.ask-again";
const pageAddress = () => location.origin + location.pathname;

export class Provider {
  #manager;
  #canEndSession;
  #renewing = null;

  /** Resolves to null if the server has no provider for the page. */
  static async load() {
    const response = await fetch("page/sign-in").catch(() => null);
    if (!response?.ok) throw unreachable();
    const settings = await response.json();
    return settings && new Provider(settings);
  }

  constructor(settings) {
    this.#canEndSession = Boolean(settings.metadata.end_session_endpoint);
    this.#manager = new oidc.UserManager({
      ...settings,
      redirect_uri: pageAddress(),
      post_logout_redirect_uri: pageAddress(),
      // The Back button must not return to a patient's page after signing out.
      redirectMethod: "replace",
      // Without a refresh token, the library would use a frame, which the page's policy forbids.
      automaticSilentRenew: false,
      accessTokenExpiringNotificationTimeInSeconds: RENEW_BEFORE_EXPIRY_SECONDS,
      requestTimeoutInSeconds: 20,
    });
  }

  /** Resolves to this tab's access token, if any. It first ends a sign-in that led to this page. */
  async resume() {
    if (new URLSearchParams(location.search).has("state")) await this.#finishSignIn();
    return (await this.#manager.getUser())?.access_token;
  }

  onExpiring(action) {
    this.#manager.events.addAccessTokenExpiring(action);
  }

  /** Resolves to a new access token, or to null if the person has to sign in again. */
  renew() {
    // A refresh token may be good for one use only, so callers share one request.
    return (this.#renewing ??= this.#refresh().finally(() => (this.#renewing = null)));
  }

  /** Leaves the page. The provider sends the person back to the same view. */
  async signInByRedirect() {
    requireSecureContext();
    await this.#manager.clearStaleState();
    const prompt = localStorage.getItem(MUST_ASK_AGAIN) ? "login" : undefined;
    await this.#manager.signinRedirect({ state: location.hash, prompt }).catch(explain);
  }

  /** Resolves to an access token. The page stays as it is, with any unsaved work. */
  async signInByPopup() {
    requireSecureContext();
    const options = { prompt: "login", popupAbortOnClose: true };
    return (await this.#manager.signinPopup(options).catch(explain)).access_token;
  }

  forget() {
    return this.#manager.removeUser();
  }

  async signOut() {
    if (this.#canEndSession) return this.#manager.signoutRedirect();
    localStorage.setItem(MUST_ASK_AGAIN, "yes");
    await this.forget();
    location.replace(pageAddress());
  }

  async #finishSignIn() {
    const address = location.href;
    history.replaceState(null, "", pageAddress());
    const user = await this.#manager.signinCallback(address).catch((error) => {
      history.replaceState(null, "", pageAddress() + (error.state ?? ""));
      explain(error);
    });
    // This is the popup. It has handed the answer to the page that opened it, which closes it.
    if (!user) await new Promise(() => {});
    localStorage.removeItem(MUST_ASK_AGAIN);
    history.replaceState(null, "", pageAddress() + user.state);
  }

  async #refresh() {
    if (!(await this.#manager.getUser())?.refresh_token) return null;
    try {
      return (await this.#manager.signinSilent()).access_token;
    } catch (error) {
      if (!(error instanceof oidc.ErrorResponse)) throw unreachable();
      await this.forget();
      return null;
    }
  }
}

const unreachable = () => new UserError("UNAVAILABLE", "the identity provider cannot be reached");

function explain(error) {
  // `fetch` throws a TypeError for any network failure.
  if (error instanceof TypeError) throw unreachable();
  throw new UserError("UNAUTHENTICATED", `the sign-in did not finish: ${error.message}`);
}

function requireSecureContext() {
  // PKCE needs `crypto.subtle`, which a browser withholds from other pages.
  if (!isSecureContext) throw new UserError("UNAUTHENTICATED", "open this page by HTTPS to sign in");
}
