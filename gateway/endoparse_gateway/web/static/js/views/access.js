// The Access view: API keys, and the accounts of people who have signed in.

import { accountsCard } from "../access/accounts.js";
import { keysCard } from "../access/keys.js";
import { fill, h } from "../ui/dom.js";

export function accessView(root, { signal, setLeaveWarning }) {
  const accounts = accountsCard(signal);
  const keys = keysCard(signal, accounts.load, setLeaveWarning);
  fill(root, h("h1", "Access"), keys.element, accounts.element);
  return Promise.all([keys.load(), accounts.load()]);
}
