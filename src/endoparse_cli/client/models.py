"""`endoparse models`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from endoparse.timeline.labels import Kind
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.models import ModelDetails, ModelReviews, ModelState, Rollout
from endoparse_cli import terminal
from endoparse_cli.client.connection import ServerOption, open_client
from endoparse_cli.options import exit_on_usage_error

models = typer.Typer(
    name="models",
    help="Install a server's model bundles, choose the default, and go back.",
    no_args_is_help=True,
    add_completion=False,
)

_Model = Annotated[str, typer.Argument(metavar="ID", help="A bundle's id, or its name.")]
_AcceptLosses = Annotated[
    bool, typer.Option("--accept-losses", help="Go ahead although the bundle measures less.")
]
_Replacing = Annotated[
    str | None,
    typer.Option("--replacing", metavar="ID", help="Do nothing unless this is the default now."),
]


@models.command("list")
def list_models(server: ServerOption) -> None:
    """Show each bundle, what it finds, and how reviewers changed its cecum."""
    with _connect(server) as client:
        rollout, figures = client.rollout(), client.review_figures()
    reviews = {each.id: each for each in figures.models}
    for model in rollout.models:
        terminal.out.print(f"{model.id}{_standing(model)}", style="bold")
        lines = [model.validation, *_describe_kinds(model)]
        if model.id in reviews:
            lines += _describe_reviews(reviews[model.id])
        for line in lines:
            terminal.out.print(f"  {terminal.printable(line)}")
    if rollout.previous_id:
        terminal.out.print(f"`endoparse models rollback` goes back to {rollout.previous_id}.")
    if figures.uncounted:
        terminal.print_note(f"{figures.uncounted} signed reports have not been counted yet.")


@models.command()
def install(
    bundle: Annotated[
        Path, typer.Argument(exists=True, help="A bundle's folder, or a zip file of it.")
    ],
    server: ServerOption,
    make_default: Annotated[
        bool, typer.Option("--default", help="Also make it the default.")
    ] = False,
    accept_losses: _AcceptLosses = False,
) -> None:
    """Check a bundle, and offer it on the server."""
    with _connect(server) as client:
        model = client.install_model(bundle)
        terminal.out.print(f"Installed {model.id}{_standing(model)}.")
        if make_default:
            _print_defaults(client.set_default_model(model.id, accept_losses=accept_losses))


@models.command()
def default(
    model: _Model,
    server: ServerOption,
    accept_losses: _AcceptLosses = False,
    replacing: _Replacing = None,
) -> None:
    """Analyse new recordings with this bundle. Those under way keep theirs."""
    with _connect(server) as client:
        rollout = client.set_default_model(model, accept_losses=accept_losses, replacing=replacing)
    _print_defaults(rollout)


@models.command()
def rollback(server: ServerOption, replacing: _Replacing = None) -> None:
    """Go back to the default before the present one."""
    with _connect(server) as client:
        _print_defaults(client.roll_back_model(replacing=replacing))


@models.command()
def remove(model: _Model, server: ServerOption) -> None:
    """Remove an installed bundle that is not in use. Its reports stay editable."""
    with _connect(server) as client:
        client.remove_model(model)
    terminal.out.print(f"Removed {terminal.printable(model)}.")


@models.command()
def download(
    model: _Model,
    server: ServerOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to put the bundle in.")],
) -> None:
    """Save a copy of one of the server's bundles."""
    with _connect(server) as client:
        terminal.out.print(terminal.printable(client.download_model(model, out)))


@contextmanager
def _connect(server: str) -> Iterator[Client]:
    with exit_on_usage_error(), open_client(server) as client:
        try:
            yield client
        except ApiError as error:
            terminal.print_error(str(error))
            if error.reason is ErrorReason.MEASURES_LESS:
                terminal.print_note("The default is unchanged. To go ahead, add --accept-losses.")
            raise typer.Exit(1) from error


def _print_defaults(rollout: Rollout) -> None:
    for model in rollout.models:
        if types := _default_types(model):
            terminal.out.print(f"The default for {types} is {model.id}.")


def _default_types(model: ModelDetails) -> str:
    return " and ".join(each.procedure for each in model.networks if each.is_default)


def _standing(model: ModelDetails) -> str:
    if model.state is ModelState.LOADING:
        return " (Triton is still loading it)"
    if model.problem:
        return f" (failed: {terminal.printable(model.problem)})"
    return f" (the default for {types})" if (types := _default_types(model)) else ""


def _describe_kinds(model: ModelDetails) -> Iterator[str]:
    for network in model.networks:
        for kind in (Kind.REPORTED, Kind.SUGGESTED):
            if labels := [label for label, each in network.kinds.items() if each is kind]:
                yield f"{network.procedure}, {kind}: {', '.join(labels)}"


def _describe_reviews(reviews: ModelReviews) -> Iterator[str]:
    if total := reviews.kept + reviews.changed:
        median = f" (median {reviews.median_move_seconds:g} s)" if reviews.moved else ""
        yield (
            f"Reviewers changed its cecum in {reviews.changed} of {total} signed exams: "
            f"{reviews.moved} moved{median}, {reviews.added} added, {reviews.removed} removed"
        )
    if reviews.reviews_needed is not None:
        needed = f"{reviews.reviews_needed} more needed" if reviews.reviews_needed else "enough"
        yield f"Reviews to adapt from: {reviews.usable_reviews}, {needed}"
    if reviews.reviews_to_backfill:
        yield f"Run `endoparse backfill` first, to make features for {reviews.reviews_to_backfill}"
