// What a reader must know before trusting the rest.

import { h } from "../dom.js";
import { periodText } from "../format.js";
import { hasDraft } from "../standing.js";
import { notice } from "../widgets.js";
import { wording } from "../wording.js";

const MAX_NAMED_GAPS = 5;

export function notices({ procedure, report, revision }) {
  const link = (id, text) => h("a", { href: `#/procedures/${id}` }, text);
  const say = (tone, ...parts) => notice(tone, h("p", parts));
  const found = report.procedures_found.map(
    (e) => `${wording.procedures[e.procedure]} ${periodText(e)}`,
  );
  const gaps = report.gaps.slice(0, MAX_NAMED_GAPS).map(periodText).join(", ");
  return [
    procedure.is_split &&
      say("doubt", "This recording has been split. Its exams are procedures of their own."),
    report.problem &&
      !procedure.is_split &&
      say(
        "bad",
        `Nothing was measured: ${wording.reasons[report.problem]}.`,
        found.length > 0 && ` Found: ${found.join("; ")}.`,
      ),
    gaps !== "" &&
      say(
        "bad",
        `The recording is missing or damaged at ${gaps}`,
        report.gaps.length > MAX_NAMED_GAPS && " and elsewhere",
        ". Measures that depend on it are withheld.",
      ),
    procedure.error && say("bad", `The latest analysis failed: ${procedure.error.message}.`),
    procedure.duplicate_of &&
      say(
        "plain",
        "This recording was sent before, and quality counts only ",
        link(procedure.duplicate_of, "the earlier procedure"),
        ".",
      ),
    procedure.split_from &&
      say("plain", "This exam is part of ", link(procedure.split_from, "a longer recording"), "."),
    hasDraft(procedure) &&
      say(
        "person",
        `Revision ${procedure.latest_revision} is a draft. Until it is signed, the report is `,
        `revision ${procedure.report_revision}. You are looking at revision ${revision.number}.`,
      ),
  ];
}
