// The page's entry point. It loads the user's roles and the wording, and shows the first view.

import { get } from "./api/http.js";
import { caller, hasCredential, resumeSession, signOut } from "./api/session.js";
import { tryLeave, startRouter } from "./router.js";
import { wording } from "./text/wording.js";
import { fill, h } from "./ui/dom.js";
import { attempt, button } from "./ui/widgets.js";
import { accessView } from "./views/access.js";
import { auditView } from "./views/audit.js";
import { listView, roomsView, unmatchedView } from "./views/lists.js";
import { modelsView } from "./views/models.js";
import { newView } from "./views/new.js";
import { outboxView } from "./views/outbox.js";
import { procedureView } from "./views/procedure.js";
import { qualityView } from "./views/quality.js";
import { queueView } from "./views/queue.js";
import { roomView } from "./views/room.js";

const VIEWS = [
  { name: "procedures", title: "Procedures", role: "read", all: listView, one: procedureView },
  { name: "queue", title: "Review queue", role: "review", all: queueView },
  { name: "match", title: "To match", role: "read", all: unmatchedView, needsAllExams: true },
  { name: "new", title: "Upload", role: "submit", all: newView },
  { name: "live", title: "Live", role: "read", all: roomsView, one: roomView },
  { name: "quality", title: "Quality", role: "read", all: qualityView },
  { name: "models", title: "Models", role: "read", all: modelsView, needsAllExams: true },
  { name: "outbox", title: "Outbox", role: "admin", all: outboxView, group: "Admin" },
  { name: "access", title: "Access", role: "admin", all: accessView, group: "Admin" },
  { name: "audit", title: "Audit", role: "admin", all: auditView, group: "Admin" },
];

attempt(async () => {
  await resumeSession();
  Object.assign(caller, await get("page/caller"));
  Object.assign(wording, await get("page/wording"));
  fill(
    document.getElementById("caller"),
    h("span.quiet", { title: `Roles: ${caller.roles.join(", ")}` }, caller.name),
    hasCredential() && button("Sign out", () => tryLeave() && signOut()),
  );
  startRouter(VIEWS);
});
