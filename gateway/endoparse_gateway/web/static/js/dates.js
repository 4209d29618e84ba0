// Moments as the hospital's clock shows them, wherever the browser is.

import { wording } from "./wording.js";

/** As 2026-03-04 09:30. */
export function localTime(moment) {
  const options = {
    timeZone: wording.time_zone ?? undefined,
    dateStyle: "short",
    timeStyle: "short",
  };
  // Sweden writes dates in the order of ISO 8601.
  return new Date(moment).toLocaleString("sv-SE", options);
}

/** A date that was given without a time is held as its midnight. One just typed has no offset. */
export function performedText(moment) {
  if (moment.includes("T00:00:00")) return moment.slice(0, 10);
  return /(Z|[+-]\d\d:\d\d)$/.test(moment) ? localTime(moment) : moment.replace("T", " ");
}
