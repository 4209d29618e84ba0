// Making a procedure, from files or from one of the operator's cameras.

import { get, post } from "../api.js";
import { ContextFields } from "../context.js";
import { fill, h } from "../dom.js";
import { checkbox, form, input, select, submit } from "../forms.js";
import { INTERVENTIONS } from "../review/statements.js";
import { show } from "../router.js";
import { can } from "../session.js";
import { inNumericOrder, Upload } from "../upload.js";
import { button, notice } from "../widgets.js";
import { wording } from "../wording.js";
import { finishButton } from "./room.js";

const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

export async function newView(root, { signal, warnOfLoss }) {
  const models = can("read") ? (await get("v1/models", { signal })).models : [];
  const context = new ContextFields();
  const progress = h("div.progress", { role: "status" });
  let files = [];
  let made = null;
  let upload = null;
  let isSending = false;
  warnOfLoss(() => isSending && "The upload is not finished.");

  /** A second try with the same details goes to the same procedure. */
  async function create({ procedure, model, had_intervention, altered_anatomy }) {
    const fields = {
      ...context.value,
      procedure,
      model,
      altered_anatomy: Boolean(altered_anatomy),
    };
    if (had_intervention) fields.had_intervention = had_intervention === "true";
    if (made?.fields !== JSON.stringify(fields)) {
      made = { id: (await post("v1/procedures", fields)).id, fields: JSON.stringify(fields) };
      upload = null;
    }
    return made.id;
  }

  async function sendFiles(id) {
    upload ??= new Upload(id, files);
    isSending = true;
    try {
      await upload.run((...state) => fill(progress, progressOf(...state)), signal);
    } catch (error) {
      if (error.isPassing) error.message += "; press Upload to go on from where it stopped";
      else upload = null;
      throw error;
    } finally {
      isSending = false;
      fill(progress);
    }
  }

  async function start(values) {
    const id = await create(values);
    const { source } = values;
    if (source) await post(`v1/procedures/${id}/recording:capture`, { source });
    else await sendFiles(id);
    if (can("read")) location.hash = `#/${source ? "live" : "procedures"}/${id}`;
    else fill(root, receipt(id, source));
  }

  const parts = h("ol.parts.quiet");
  function choose(event) {
    [files, upload] = [inNumericOrder(event.target.files), null];
    fill(parts, files.length > 1 && files.map((f) => h("li", `${f.name}, ${megabytes(f.size)}`)));
  }
  const fromFiles = h(
    "fieldset",
    input("Video files", "files", {
      type: "file",
      multiple: true,
      required: true,
      onchange: choose,
    }),
    h("p.quiet", "Several files are the parts of one recording, in numeric order."),
    parts,
  );
  const fromCamera = h(
    "fieldset",
    { hidden: true, disabled: true },
    input("Camera", "source", { required: true }),
    h("p.quiet", "The name that your operator gave to the room's RTSP source."),
  );
  const go = submit("Upload");
  function switchSource({ target: { value } }) {
    fromFiles.hidden = fromFiles.disabled = value === "camera";
    fromCamera.hidden = fromCamera.disabled = value !== "camera";
    go.textContent = value === "camera" ? "Start recording" : "Upload";
  }

  const offered = Object.fromEntries(models.map(({ id }) => [id, id]));
  const recording = h(
    "div.fields",
    select("Procedure", "procedure", wording.procedures),
    select(
      "Video from",
      null,
      { files: "Files", camera: "A live camera" },
      { onchange: switchSource },
    ),
    select("Model", "model", { "": "The default", ...offered }),
    select("Biopsy or polypectomy", "had_intervention", INTERVENTIONS),
  );
  const body = form(
    start,
    h("fieldset", h("legend", "Recording"), recording),
    fromFiles,
    fromCamera,
    context.element,
    checkbox("Altered anatomy, such as a right-sided resection", { name: "altered_anatomy" }),
    h("div.actions", go, progress),
  );
  fill(root, h("div.narrow", h("h1", "New procedure"), h("div.card", body)));
}

function progressOf(sentBytes, totalBytes, isRetrying) {
  const text = `${megabytes(sentBytes)} of ${megabytes(totalBytes)}`;
  return [
    h("progress", { max: totalBytes, value: sentBytes, "aria-label": "Upload" }),
    h("span.quiet", isRetrying ? `${text}. The connection broke; trying again.` : text),
  ];
}

/** For someone who may submit a procedure but not read it. */
function receipt(id, source) {
  const text = source ? "Recording has started" : "The recording was accepted";
  const next = source ? finishButton(id, show) : button("Upload another", show);
  return notice("good", h("p", `${text}, as procedure ${id}.`), next);
}
