"""`endoparse adapt`. Unlike `train`, it needs no PyTorch."""

import re
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from endoparse.adaptation.adapting import (
    adapt_manifest,
    check_base,
    count_patients_reached,
    save_adapted,
)
from endoparse.adaptation.gate import MIN_PATIENTS_TO_TEST
from endoparse.adaptation.reviews import Reviews, SkipReason, read_review
from endoparse.models.bundle import DEFAULT_BUNDLE, Bundle, load_bundle
from endoparse.models.evidence import TIMELY_SECONDS, unmet_requirement
from endoparse.timeline.labels import CECUM, Kind, Procedure
from endoparse_api import ApiError, Client
from endoparse_cli import terminal
from endoparse_cli.client.connection import SERVER_OPTION, open_client
from endoparse_cli.local.saved_analyses import read_saved_analyses
from endoparse_cli.options import exit_on_usage_error
from endoparse_cli.report_files import prepare_folder
from endoparse_connectors.signed_reviews import read_signed_reviews


def adapt(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True, file_okay=False, help="The --out folder of analyze, instead of a server."
        ),
    ] = None,
    server: Annotated[str | None, SERVER_OPTION] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where bundles go.")] = Path("models"),
    name: Annotated[str, typer.Option(help="The bundle's name, shown in reports.")] = "adapted",
    base_name: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="BUNDLE",
            help="The bundle to adapt, as a name or a folder. The default is the server's "
            "default, or else the starter.",
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Use only this unit's exams.")] = None,
    max_reviews: Annotated[
        int, typer.Option(min=1, help="Use at most this many exams: a server's newest.")
    ] = 500,
) -> None:
    """Learn your unit's cecum from reviewed colonoscopies, and write a bundle."""
    with exit_on_usage_error(), tempfile.TemporaryDirectory() as scratch:
        if (folder is None) == (server is None):
            raise ValueError("give either --server or the folder that analyze wrote")
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
            raise ValueError("--name may hold up to 64 letters, digits, - and _")
        prepare_folder(out)
        if folder:
            check_base(base := load_bundle(base_name or DEFAULT_BUNDLE))
            reviews = _read_folder(folder, base, unit, max_reviews)
        elif server:
            base, reviews = _read_server(server, base_name, Path(scratch), unit, max_reviews)
        _print_counts(reviews, base, is_from_server=bool(server))
        bundle = save_adapted(adapt_manifest(base, reviews.used, name), base, out)
    _print_outcome(bundle, base, reviews)
    path = shlex.quote(terminal.printable(bundle.folder))
    terminal.out.print(f"Bundle: {terminal.printable(bundle.folder)}")
    terminal.out.print(
        f"Install it with: endoparse models install {path} --server URL"
        if server
        else f"Use it with: endoparse analyze --model {path} ..."
    )


def _read_folder(folder: Path, base: Bundle, unit: str | None, max_reviews: int) -> Reviews:
    reviews = Reviews(max_reviews)
    for saved in read_saved_analyses(folder):
        if unit in (None, saved.context.unit):
            patient_id = saved.context.patient_id
            reviews.add(read_review(saved.report, saved.encoded, base.manifest, patient_id))
    return reviews


def _read_server(
    url: str, base_name: str | None, scratch: Path, unit: str | None, max_reviews: int
) -> tuple[Bundle, Reviews]:
    try:
        with open_client(url) as client:
            check_base(base := _fetch_base(client, base_name, scratch))
            with terminal.progress("Reading reviews", lambda n: f"{n:.0f} procedures") as update:
                reviews = read_signed_reviews(
                    client, base, update, unit=unit, max_reviews=max_reviews
                )
    except ApiError as error:
        terminal.print_error(str(error))
        raise typer.Exit(1) from error
    return base, reviews


def _fetch_base(client: Client, name: str | None, scratch: Path) -> Bundle:
    if name and Path(name).is_dir():
        return load_bundle(Path(name))
    defaults = (
        model.id
        for model in client.rollout().models
        for network in model.networks
        if network.is_default and network.procedure is Procedure.COLONOSCOPY
    )
    if not (name := name or next(defaults, None)):
        raise ValueError("the server has no default bundle for colonoscopy; give --from")
    return load_bundle(client.download_model(name, scratch))


def _print_counts(reviews: Reviews, base: Bundle, *, is_from_server: bool) -> None:
    reached = sum(each.arrival_seconds is not None for each in reviews.used)
    terminal.out.print(
        f"Adapting {base.served_name} with {len(reviews.used)} reviewed exams: "
        f"{reached} reach the cecum, and {len(reviews.used) - reached} do not"
    )
    advice = "run endoparse backfill" if is_from_server else "give --from the bundle that was used"
    for reason, count in reviews.skipped.most_common():
        hint = f"; {advice}" if reason is SkipReason.NO_FEATURES else ""
        terminal.out.print(f"  {count} skipped: {reason}{hint}")


def _print_outcome(bundle: Bundle, base: Bundle, reviews: Reviews) -> None:
    cecum = bundle.manifest.labels[CECUM]
    if scores := cecum.evidence.whole_procedures:
        never = scores.claims_when_not_reached
        terminal.out.print(
            "Tested on patients that training never saw:\n"
            f"  Arrival within {TIMELY_SECONDS} s: "
            f"{scores.timely_arrivals} of {scores.procedures}\n"
            f"  Claimed when cut off before arrival: {scores.claims_when_cut_off}\n"
            f"  Claimed when never reached: {'no such exam' if never is None else never}"
        )
        shortfall = unmet_requirement(CECUM, cecum.evidence)
    else:
        missing = MIN_PATIENTS_TO_TEST - count_patients_reached(reviews.used)
        shortfall = f"testing it needs {missing} more patients with a reviewed arrival"
    if not shortfall:
        terminal.out.print("The cecum is reported: withdrawal time needs no confirmation.")
        return
    terminal.out.print(f"The cecum is only suggested: {shortfall}.", style="yellow")
    if base.manifest.kinds(Procedure.COLONOSCOPY).get(CECUM) is Kind.REPORTED:
        terminal.out.print(f"{base.served_name} reports the cecum, so this bundle measures less.")
    else:
        terminal.out.print("The bundle ranks candidates with what it learned. Adapt again later.")
