// A procedure's server-sent events. EventSource cannot send a credential, so fetch reads them.

import { call, overNetwork, pause } from "./api.js";

const RECONNECT_SECONDS = 2;
// The gateway writes something every 15 s, so a longer silence is a connection that has died.
const DEAD_AFTER_MS = 40_000;

/** Passes on each set of findings, across any number of breaks, and resolves to the outcome. */
export async function follow(id, onFindings, signal) {
  const headers = {};
  for (;;) {
    try {
      const response = await call("GET", `v1/procedures/${id}/events`, { headers, signal });
      for await (const event of eventsOf(response)) {
        if (event.event === "outcome") return JSON.parse(event.data);
        headers["Last-Event-ID"] = event.id;
        onFindings(JSON.parse(event.data));
      }
    } catch (error) {
      if (!error.isPassing) throw error;
    }
    await pause(RECONNECT_SECONDS, signal);
  }
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), DEAD_AFTER_MS);
    const { value, done } = await overNetwork(reader.read()).finally(() => clearTimeout(watchdog));
    if (done) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const event = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
      if (event.data) yield event;
    }
  }
}
