// The view that creates a procedure from files or a camera, or many from a folder and a list.

import { get, post } from "../api/http.js";
import { can, canForAll } from "../api/session.js";
import { apiPath } from "../procedure/changes.js";
import { ContextFields } from "../procedure/context.js";
import { OrderPicker, dayOf, withOrder } from "../procedure/order-picker.js";
import { INTERVENTIONS } from "../review/state/edits.js";
import { show, tryLeave } from "../router.js";
import { wording } from "../text/wording.js";
import { fill, h } from "../ui/dom.js";
import { checkbox, form, input, select, submit, whileDisabled } from "../ui/forms.js";
import { button, notice } from "../ui/widgets.js";
import { UploadControls } from "../upload/controls.js";
import { FolderForm } from "../upload/folder-form.js";
import { ProcedureCreator } from "../upload/procedure-creator.js";
import { finishButton } from "./room.js";

// Set while the user works with folders, so that a reload comes back to that form.
const FOLDER_MODE = "upload-folder";

export async function newView(root, visit) {
  const models = can("read") ? (await get("v1/models", { signal: visit.signal })).models : [];
  const offered = { "": "The default", ...Object.fromEntries(models.map(({ id }) => [id, id])) };
  // A list states findings, as a reviewer does.
  const mayUseLists = can("read") && can("match");
  const isFolder = mayUseLists && Boolean(sessionStorage.getItem(FOLDER_MODE));
  function switchMode() {
    if (!tryLeave()) return;
    sessionStorage.setItem(FOLDER_MODE, isFolder ? "" : "yes");
    show();
  }
  const heading = h(
    "div.upload-heading",
    h("h1", isFolder ? "Many procedures" : "New procedure"),
    mayUseLists && button(isFolder ? "One procedure" : "A folder or a list", switchMode),
  );
  if (isFolder) fill(root, heading, new FolderForm(visit, offered).element);
  else fill(root, h("div.narrow", heading, h("div.card", procedureForm(root, visit, offered))));
}

function procedureForm(root, visit, models) {
  const { signal } = visit;
  const [context, uploader, creator] = [
    new ContextFields(),
    new UploadControls(visit),
    new ProcedureCreator(),
  ];

  async function start({ procedure, model, had_intervention, altered_anatomy, source }) {
    const fields = {
      ...context.value,
      procedure,
      model,
      altered_anatomy: Boolean(altered_anatomy),
    };
    if (had_intervention) fields.had_intervention = had_intervention === "true";
    // Only the first call creates the procedure. Later calls return the same one.
    const getProcedure = (cancelSignal) => creator.create(fields, cancelSignal);
    if (source) await capture(await getProcedure(signal), source);
    else if (!(await uploader.send(getProcedure))) return creator.cancel();
    const { id } = await getProcedure(signal);
    if (can("read")) location.hash = `#/${source ? "live" : "procedures"}/${id}`;
    else fill(root, receipt(id, source));
  }

  async function capture(procedure, source) {
    try {
      await post(`${apiPath(procedure)}/recording:capture`, { source });
    } catch (error) {
      if (!error.isOutage) await creator.cancel();
      throw error;
    }
  }

  const fromFiles = uploader.chooser;
  const picker = new OrderPicker((order) => {
    // A second pick starts afresh, so that nothing stays of the first order.
    context.value = withOrder({ room: body.elements.source.value.trim() }, order);
    if (order.procedure) body.elements.procedure.value = order.procedure;
  });
  const showOrders = (room) =>
    canForAll("read") && picker.show({ day: dayOf(new Date().toISOString()), room });
  const fromCamera = h(
    "fieldset",
    { hidden: true, disabled: true },
    input("Camera", "source", {
      required: true,
      onchange: ({ target }) => showOrders(target.value),
    }),
    h("p.quiet", "The name that your operator gave to the room's RTSP source."),
    picker.element,
  );
  const go = submit("Upload");
  function switchSource({ target: { value } }) {
    fromFiles.hidden = fromFiles.disabled = value === "camera";
    fromCamera.hidden = fromCamera.disabled = value !== "camera";
    go.textContent = value === "camera" ? "Start recording" : "Upload";
    if (value === "camera") showOrders(body.elements.source.value);
  }

  const recording = h(
    "div.fields",
    select("Procedure", "procedure", wording.procedures),
    select(
      "Video from",
      null,
      { files: "Files", camera: "A live camera" },
      { onchange: switchSource },
    ),
    select("Model", "model", models),
    select("Biopsy or polypectomy", "had_intervention", INTERVENTIONS),
  );
  const body = form(
    (values) => whileDisabled(body, () => start(values)),
    h("fieldset", h("legend", "Recording"), recording),
    fromFiles,
    fromCamera,
    context.element,
    checkbox("Altered anatomy, such as a right-sided resection", { name: "altered_anatomy" }),
    h("div.actions", go, uploader.progress),
  );
  return body;
}

/** The confirmation for a user who may submit a procedure but not read it. */
function receipt(id, source) {
  const text = source ? "Recording has started" : "The recording was accepted";
  const next = source ? finishButton(id, show) : button("Upload another", show);
  return notice("good", h("p", `${text}, as procedure ${id}.`), next);
}
