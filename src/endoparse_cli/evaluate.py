"""`endoparse evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endoparse.models.bundle import DEFAULT_BUNDLE, load_bundle
from endoparse_cli import terminal
from endoparse_cli import training_options as shared
from endoparse_cli.options import ModelOption, ProcedureOption, checking_the_call
from endoparse_cli.report_files import prepare_folder

if TYPE_CHECKING:
    from endoparse_training.evaluation.evaluation import Evaluation


def evaluate(
    procedure: ProcedureOption,
    videos: shared.VideosOption = None,
    stills: shared.StillsOption = None,
    hyperkvasir: shared.HyperKvasirOption = None,
    gastrovision: shared.GastroVisionOption = None,
    gastrohun: shared.GastroHunOption = None,
    real_colon: shared.RealColonOption = None,
    model: ModelOption = DEFAULT_BUNDLE,
    out: shared.EvaluationsOption = Path("evaluations"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    maps: Annotated[
        bool, typer.Option("--maps", help="Add class-activation maps, and so patients' pictures.")
    ] = False,
) -> None:
    """Score a model bundle on annotated videos or stills."""
    with shared.needing_the_train_extra():
        from endoparse_training.data.dataset import Sources
        from endoparse_training.evaluation.run import Examination

    with checking_the_call():
        public = (hyperkvasir, gastrovision, gastrohun, real_colon)
        sources = Sources(videos or (), stills or (), *public)
        examination = Examination(load_bundle(model), sources, procedure)
        prepare_folder(out)
    with shared.working():
        evaluation, page = examination.run(out, with_maps=maps)
    if as_json:
        terminal.print_json(page, evaluation.model_dump(mode="json"))
    else:
        print_evaluation(evaluation, page)


def print_evaluation(evaluation: "Evaluation", page: Path) -> None:
    from endoparse_training.evaluation.page import estimate_text, time_title

    if evaluation.files_left_out:
        left_out = f"{evaluation.files_left_out} files of training and validation patients"
        terminal.out.print(f"Left out {left_out}.")
    for title, scores in (("Videos", evaluation.reports), ("Stills", evaluation.stills)):
        if scores:
            rows = [
                (
                    label,
                    estimate_text(each.balanced_accuracy),
                    estimate_text(each.average_precision),
                )
                for label, each in scores.labels.items()
            ]
            shared.print_table((title, "Balanced accuracy, %", "Average precision, %"), rows)
    if evaluation.times:
        rows = []
        for name, each in evaluation.times.items():
            error, found = each.median_absolute_error_seconds, each.found
            median = estimate_text(error, scale=1) if error else ""
            rows.append((time_title(name), f"{found.count} of {found.total}", median))
        shared.print_table(("Times", "Found", "Median error, s"), rows)
    if claims := evaluation.false_cecum_claims:
        never, cut_off = claims.when_not_reached, claims.when_cut_off_before_arrival
        terminal.out.print(
            f"False cecum claims: {never.count} of {never.total} that never reach it, "
            f"{cut_off.count} of {cut_off.total} cut off before arrival."
        )
    terminal.out.print(f"Scores: {terminal.printable(page)} (and .json)")
