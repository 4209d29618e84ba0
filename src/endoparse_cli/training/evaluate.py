"""`endoparse evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.models.bundle import DEFAULT_BUNDLE, load_bundle
from endoparse_cli import terminal
from endoparse_cli.options import ModelOption, ProcedureOption, exit_on_usage_error
from endoparse_cli.report_files import prepare_folder
from endoparse_cli.training import common as shared


def evaluate(
    procedure: ProcedureOption,
    videos: shared.VideosOption = None,
    stills: shared.StillsOption = None,
    hyperkvasir: shared.HyperKvasirOption = None,
    gastrovision: shared.GastroVisionOption = None,
    gastrohun: shared.GastroHunOption = None,
    real_colon: shared.RealColonOption = None,
    starter_stills: shared.StarterStillsOption = None,
    model: ModelOption = DEFAULT_BUNDLE,
    out: shared.EvaluationsOption = Path("evaluations"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    maps: Annotated[
        bool,
        typer.Option("--maps", help="Add class-activation maps. They show patients' pictures."),
    ] = False,
) -> None:
    """Score a model bundle on annotated videos or stills."""
    with shared.requiring_train_extra():
        from endoparse_training.data.dataset import Sources
        from endoparse_training.evaluation.job import EvaluationJob
        from endoparse_training.evaluation.summary import summarize

    with exit_on_usage_error():
        public = (hyperkvasir, gastrovision, gastrohun, real_colon, starter_stills)
        sources = Sources(videos or (), stills or (), *public)
        job = EvaluationJob(load_bundle(model), sources, procedure)
        prepare_folder(out)
    with shared.exiting_on_failure():
        evaluation, page = job.run(out, with_maps=maps)
    if as_json:
        terminal.print_json(page, evaluation.model_dump(mode="json"))
    else:
        shared.print_summary(summarize(evaluation), page)
