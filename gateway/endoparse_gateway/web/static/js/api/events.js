// Reads a procedure's server-sent events. It uses fetch, since EventSource cannot send a
// credential.

import { awaitTransfer, call, pause } from "./http.js";

const RECONNECT_SECONDS = 2;
// The gateway sends a keep-alive every 15 s, so a longer silence means a dead connection.
const DEAD_AFTER_MS = 40_000;

/**
 * Calls `onFindings` for each event, and resolves to the outcome. After any break, it calls
 * `onBreak` and reconnects.
 */
export async function followEvents(id, onFindings, signal, onBreak) {
  const headers = {};
  for (;;) {
    try {
      const response = await call("GET", `v1/procedures/${id}/events`, { headers, signal });
      for await (const event of readEvents(response)) {
        if (event.event === "outcome") return JSON.parse(event.data);
        headers["Last-Event-ID"] = event.id;
        onFindings(JSON.parse(event.data));
      }
    } catch (error) {
      if (!error.isOutage) throw error;
    }
    onBreak?.();
    await pause(RECONNECT_SECONDS, signal);
  }
}

async function* readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), DEAD_AFTER_MS);
    const { value, done } = await awaitTransfer(reader.read()).finally(() =>
      clearTimeout(watchdog),
    );
    if (done) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const event = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
      if (event.data) yield event;
    }
  }
}
