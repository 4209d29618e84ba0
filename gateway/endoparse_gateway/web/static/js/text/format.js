// Formats and parses times, numbers and names.

import { UserError } from "../api/errors.js";

const two = (number) => String(number).padStart(2, "0");

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const humanized = (name) => capitalized(name.replaceAll("_", " "));

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** M:SS, or H:MM:SS from one hour, to the nearest second. */
export function clock(seconds) {
  if (seconds <= -0.5) return `-${clock(-seconds)}`;
  const whole = Math.floor(seconds + 0.5);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** Keeps the milliseconds, so that a time shown in a field parses back to the same value. */
export function exactClock(seconds) {
  const ms = Math.round(Math.abs(seconds) * 1000);
  const fraction = String((ms % 1000) / 1000).slice(1);
  return `${seconds < 0 ? "-" : ""}${clock(Math.floor(ms / 1000))}${fraction}`;
}

export const roundedToMs = (seconds) => Math.round(seconds * 1000) / 1000;

export function parseClock(text) {
  const found = /^(-?)(\d+(?::[0-5]\d){0,2}(?:\.\d+)?)$/.exec(text.trim());
  if (!found) throw new UserError("BAD_TIME", `"${text}" is not a time; write M:SS or seconds`);
  const seconds = found[2].split(":").reduce((total, part) => total * 60 + Number(part), 0);
  return roundedToMs(found[1] ? -seconds : seconds);
}

export const periodText = (period) => `${clock(period.start_seconds)}–${clock(period.end_seconds)}`;

export const missingText = (numbers) =>
  numbers.length > 1 ? `Parts ${numbers.join(", ")} are missing` : `Part ${numbers[0]} is missing`;

export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
