// The view of a live procedure, in type large enough to read across the room. It names no patient.

import { followEvents } from "../api/events.js";
import { get, post } from "../api/http.js";
import { can } from "../api/session.js";
import { STALE_AFTER_SECONDS } from "../procedure/badges.js";
import { CecumButton } from "../room/cecum-button.js";
import { clock } from "../text/format.js";
import { labelTitle, measureTitle, reasonText, wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { dialog } from "../ui/forms.js";
import { stomachMap } from "../ui/stomach-map.js";
import { button } from "../ui/widgets.js";

// The first events replay the past, so they do not show that the room is live.
const REPLAY_SECONDS = 1;
const MAX_NAMED_SITES = 6;
const BEFORE_CECUM = ["cecum_not_seen", "needs_confirmation", "not_assessed_by_model"];
const nowSeconds = () => performance.now() / 1000;

export async function roomView(root, { id, signal, setLeaveWarning }) {
  let procedure = await get(`v1/procedures/${id}`, { signal });
  const recording = can("submit") && (await get(`v1/procedures/${id}/recording`, { signal }));
  const isOpen = recording.state === "receiving" && recording.kind !== "upload";
  const [feedStatus, age, board] = [h("span", { role: "status" }), h("span"), h("div.board")];
  const finish = isOpen && finishButton(id, () => finish.remove());
  const canState = can("submit") && procedure.procedure === "colonoscopy";
  const cecum = canState ? new CecumButton(id, signal) : null;
  setLeaveWarning(() => cecum?.isSending && "The cecum time has not reached the server.");
  const title = [wording.procedures[procedure.procedure], procedure.unit].filter(Boolean);
  const room = h(
    "section.room",
    h(
      "header",
      h("h1", title.join(" · ")),
      h("p.feed-status", feedStatus, age),
      h(
        "div.actions",
        button("Full screen", () => room.requestFullscreen()),
        finish,
      ),
    ),
    board,
    cecum?.element,
  );
  fill(root, room);

  let [firstSeconds, lastSeconds, latest] = [null, nowSeconds(), null];
  function announce(state, text, detail = "") {
    room.dataset.state = state;
    // A screen reader reads the text aloud each time that it is set.
    if (feedStatus.textContent !== text) feedStatus.textContent = text;
    age.textContent = detail;
  }
  function updateFeedStatus() {
    cecum?.setOffered(procedure.is_live && !procedure.latest_revision);
    const noView = latest?.no_view;
    const quietSeconds = nowSeconds() - lastSeconds;
    if (procedure.state !== "created" && !procedure.is_live)
      announce("file", "Analysing a file", ", not a live camera");
    else if (quietSeconds > STALE_AFTER_SECONDS) {
      announce("stale", "Not live", `: no data for ${clock(quietSeconds)}`);
    } else if (firstSeconds === null || lastSeconds - firstSeconds < REPLAY_SECONDS) {
      announce("waiting", "Waiting for data");
    } else if (noView) announce("no-view", "No live view", `: ${noViewText(noView)}`);
    else announce("live", "Live");
  }
  let refreshing = null;
  async function refreshProcedure() {
    procedure = await get(`v1/procedures/${id}`, { signal });
  }
  function onFindings(findings) {
    // A press of the button repeats the latest findings, which does not show that video is coming.
    if (findings.at_seconds !== latest?.at_seconds) lastSeconds = nowSeconds();
    firstSeconds ??= lastSeconds;
    latest = findings;
    cecum?.follow(findings);
    // The procedure had no input when this view opened. Fetch it again to learn if it is live.
    if (procedure.state === "created")
      refreshing ??= refreshProcedure().catch(() => (refreshing = null));
    const draw = procedure.procedure === "egd" ? sitesBoard : withdrawalBoard;
    fill(board, draw(findings));
    updateFeedStatus();
  }

  updateFeedStatus();
  const timer = setInterval(updateFeedStatus, 500);
  const following = followEvents(id, onFindings, signal, () => cecum?.noteBreak());
  const outcome = await following.finally(() => clearInterval(timer));
  cecum?.setOffered(false);
  announce(
    "ended",
    outcome.error ? "Failed" : "Ended",
    outcome.error ? `: ${outcome.error.message}` : "",
  );
  fill(room.querySelector(".actions"), h("a", { href: `#/procedures/${id}` }, "Open the report"));
}

export function finishButton(id, onFinished) {
  const action = () => post(`v1/procedures/${id}/recording:finish`).then(onFinished);
  const options = { title: "Finish the recording?", verb: "Finish", action };
  return button("Finish recording", () => dialog(options, h("p", "It cannot be started again.")));
}

/** The timer shows only what the server has seen, so it stops when the frames stop. */
function withdrawalBoard(findings) {
  const { withdrawal_seconds: withdrawal, cecum_seconds, suggested_cecum_seconds } = findings;
  const name = "withdrawal_seconds";
  let timer;
  if (withdrawal.value !== null) {
    timer = readout(
      "measured",
      measureTitle(name),
      clock(withdrawal.value),
      `Cecum ${findings.is_cecum_stated ? "stated" : "seen"} at ${clock(cecum_seconds)}`,
    );
  } else if (findings.is_cecum_stated) {
    timer = withheld(measureTitle(name), withdrawal.reason);
  } else if (suggested_cecum_seconds !== null && findings.in_body) {
    const since = clock(findings.at_seconds - suggested_cecum_seconds);
    timer = readout(
      "possible",
      "Since a possible cecum",
      `${since}?`,
      "Only a suggestion, which nobody has confirmed",
    );
  } else if (BEFORE_CECUM.includes(withdrawal.reason)) {
    timer = insertionTimer(findings);
  } else {
    timer = withheld(measureTitle(name), withdrawal.reason);
  }
  return h("div.readouts", timer, situation(findings));
}

/** It is normal to have no withdrawal time before the cecum, so this shows no error. */
function insertionTimer({ in_body, entry_seconds, at_seconds, withdrawal_seconds: { reason } }) {
  const title = measureTitle("withdrawal_seconds");
  if (in_body === false && entry_seconds !== null) return withheld(title, reason);
  const note =
    reason === "cecum_not_seen"
      ? "The withdrawal timer starts at the cecum"
      : "The withdrawal timer starts when the room states the cecum";
  return entry_seconds === null
    ? readout("withheld", title, "Not started", note)
    : readout("insertion", "Time since entry", clock(at_seconds - entry_seconds), note);
}

function sitesBoard(findings) {
  const { sites_seen: seen, sites_unseen: unseen, sites_suggested: suggested } = findings;
  // Seeing a region does not mean that each of its sites was seen, so the map marks only sites.
  function getStatus(site) {
    if (seen.includes(site)) return "seen";
    if (unseen.includes(site)) return "waiting";
    return suggested.includes(site) ? "suggested" : "unassessed";
  }
  const total = seen.length + unseen.length;
  const title = measureTitle(
    total === wording.sites.length ? "site_coverage" : "assessed_coverage",
  );
  const named = unseen.slice(0, MAX_NAMED_SITES).map((site) => h("li", labelTitle(site)));
  const more = unseen.length - named.length;
  return [
    stomachMap(getStatus),
    h(
      "div.readouts",
      total
        ? readout("count", title, `${seen.length} of ${total}`)
        : withheld(title, "not_assessed_by_model"),
      unseen.length > 0 &&
        h(
          "div.unseen",
          h("h2", "Not seen yet"),
          h("ul", named, more > 0 && h("li", `and ${more} more`)),
        ),
      situation(findings),
    ),
  ];
}

function readout(kind, title, value, note) {
  return h(`div.readout.${kind}`, h("h2", title), h("p.value", value), note && h("p", note));
}

const withheld = (title, reason) =>
  readout("withheld", title, wording.not_measurable, reasonText(reason));

const noViewText = (kind) => wording.no_view[kind] ?? "no picture is coming";

function situation({ in_body, in_view, no_view, at_seconds }) {
  const places = { true: "Inside the body", false: labelTitle("outside"), null: "No picture" };
  const place = no_view ? `No live view: ${noViewText(no_view)}` : places[in_body];
  const isImplied = (label) => wording.regions[label]?.some((site) => in_view.includes(site));
  const inView = in_view
    .filter((label) => !isImplied(label))
    .map(labelTitle)
    .join(" · ");
  return h("p.situation", h("span", inView || place), h("span", `Recording ${clock(at_seconds)}`));
}
