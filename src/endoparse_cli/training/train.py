"""`endoparse train`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from endoparse.models.bundle import Bundle, load_bundle
from endoparse.models.evidence import unmet_requirement
from endoparse.timeline.labels import Procedure
from endoparse_cli import terminal
from endoparse_cli.options import ProcedureOption, exit_on_usage_error
from endoparse_cli.report_files import prepare_folder
from endoparse_cli.training import common as shared


def train(
    procedure: ProcedureOption,
    videos: shared.VideosOption = None,
    stills: shared.StillsOption = None,
    unlabelled: Annotated[
        list[Path] | None, shared.data_option("Videos to pseudo-label. May be repeated.")
    ] = None,
    hyperkvasir: shared.HyperKvasirOption = None,
    gastrovision: shared.GastroVisionOption = None,
    gastrohun: shared.GastroHunOption = None,
    real_colon: shared.RealColonOption = None,
    starter_stills: shared.StarterStillsOption = None,
    episodes: Annotated[
        list[str] | None,
        typer.Option(
            "--episode",
            metavar="LABEL",
            help="Make a custom label, such as polyp, an episode: reports have a picture of each "
            "time that it occurs. May be repeated.",
        ),
    ] = None,
    name: Annotated[str, typer.Option(help="The bundle's name, shown in reports.")] = "custom",
    recipe: Annotated[
        str, typer.Option(help="The networks and settings to use, such as gl-net.")
    ] = "cpu",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe."),
    ] = None,
    parent: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Start from this bundle's encoder.")
    ] = None,
    validation_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of patients used to set thresholds.")
    ] = 0.15,
    test_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of patients used for the final scores.")
    ] = 0.2,
    seed: Annotated[
        int, typer.Option(min=0, max=10**6, help="The random seed. It does not affect the splits.")
    ] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where bundles go.")] = Path("models"),
    evaluations: shared.EvaluationsOption = Path("evaluations"),
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Caches frames and finished stages, for resuming.")
    ] = Path("build/training"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the data, show the splits, and stop.")
    ] = False,
    validate_only: Annotated[
        bool, typer.Option("--validate-only", help="Score the validation split; write no bundle.")
    ] = False,
) -> None:
    """Train a model bundle on annotated videos or stills, and score it."""
    with shared.requiring_train_extra():
        from endoparse_training.data.dataset import Sources
        from endoparse_training.evaluation.summary import summarize
        from endoparse_training.job import TrainingJob, TrainingRequest

    with exit_on_usage_error():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
            raise ValueError("--name may hold up to 64 letters, digits, - and _")
        public = (hyperkvasir, gastrovision, gastrohun, real_colon, starter_stills)
        request = TrainingRequest(
            name=name,
            procedure=procedure,
            sources=Sources(videos or (), stills or (), *public, unlabelled=unlabelled or ()),
            work=work,
            recipe=recipe,
            recipe_overrides=changes or (),
            episode_labels=episodes or (),
            parent=load_bundle(parent) if parent else None,
            validation_share=validation_share,
            test_share=test_share,
            seed=seed,
        )
        job = TrainingJob(request)
        shared.print_table(
            ("Label", "Train", "Validation", "Test", "At best"), job.label_overview()
        )
        if job.trainer.episodes:
            terminal.out.print(f"Custom episodes: {', '.join(job.trainer.episodes)}")
        if unlabelled:
            count = len(job.trainer.dataset.unlabelled)
            terminal.out.print(
                f"Using {count} unlabelled videos, which show no validation or test patient."
            )
        if dry_run:
            return
        for folder in (evaluations,) if validate_only else (evaluations, out):
            prepare_folder(folder)
    with shared.exiting_on_failure():
        fitted = job.trainer.fit()
        if validate_only:
            evaluation, page = job.validate(fitted, evaluations)
            shared.print_summary(summarize(evaluation), page)
            return
        bundle, page = job.write_bundle(fitted, out, evaluations)
    _print_kinds(bundle, procedure)
    terminal.out.print(f"Scores: {terminal.printable(page)}")
    terminal.out.print(f"Bundle: {terminal.printable(bundle.folder)}")


def _print_kinds(bundle: Bundle, procedure: Procedure) -> None:
    rows = []
    for label, kind in bundle.manifest.kinds(procedure).items():
        evidence = bundle.manifest.labels[label].evidence
        test = evidence.test
        scores = (f"{test.sensitivity:.3f}", f"{test.specificity:.3f}") if test else ("", "")
        rows.append((label, kind, *scores, unmet_requirement(label, evidence) or ""))
    shared.print_table(("Label", "Kind", "Sensitivity", "Specificity", "Why not reported"), rows)
