// Links from a person or a key to what they have done.

import { h } from "../ui/dom.js";

export const auditAddress = (filters) => `#/audit?${new URLSearchParams(filters)}`;

export const activityLink = (actor) => h("a", { href: auditAddress({ actor }) }, "Activity");
