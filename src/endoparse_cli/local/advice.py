"""The advice in reports from `endoparse analyze`, which names that command's options."""

from endoparse.export.view.advice import Advice

COMMAND_LINE_ADVICE = Advice(
    other_procedure="Analyse it with --procedure {procedure}.",
    same_exam="If it is one exam of one patient, analyse again with --same-exam.",
    confirm_cecum="To confirm it, analyse again with --cecum-at and the time of first arrival.",
    exam_command="--procedure {procedure} --from {start} --to {end}",
    cecum_command="--cecum-at {start}",
)

LIST_ADVICE = Advice(
    other_procedure='Write {procedure} in the list\'s column "procedure".',
    same_exam='If it is one exam of one patient, write yes in the list\'s column "same exam".',
    confirm_cecum='To confirm it, write the time of first arrival in the list, under "cecum at".',
    exam_command="a row with procedure {procedure}, from {start}, to {end}",
    cecum_command="cecum at {start}",
)
