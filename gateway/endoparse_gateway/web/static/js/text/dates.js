// Formats dates and times in the server's time zone, wherever the browser is.

import { wording } from "./wording.js";

/** For example, "2026-03-04 09:30". */
export function localTime(moment, { timeStyle = "short" } = {}) {
  const options = {
    timeZone: wording.time_zone ?? undefined,
    dateStyle: "short",
    timeStyle,
  };
  // Sweden writes dates in the order of ISO 8601.
  return new Date(moment).toLocaleString("sv-SE", options);
}

/** Midnight stands for a date without a time. A time that the user has just typed has no offset. */
export function performedText(moment) {
  if (moment.includes("T00:00:00")) return moment.slice(0, 10);
  return /(Z|[+-]\d\d:\d\d)$/.test(moment) ? localTime(moment) : moment.replace("T", " ");
}
