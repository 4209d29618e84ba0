"""Retrains a shipped bundle: `python -m endoparse_training starter|phantom`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from endoparse_training.bundles.writing import write_bundle
from endoparse_training.trainers.phantom import PhantomTrainer
from endoparse_training.trainers.starter import StarterTrainer
from endoparse_training.trainers.trainer import Trainer
from endoparse_training.workspace import Workspace


class Name(StrEnum):
    STARTER = "starter"
    PHANTOM = "phantom"


def main(
    name: Name,
    data: Annotated[
        Path | None, typer.Option(help="The starter's data: a folder with stills/ and timelines/.")
    ] = None,
    work: Annotated[Path, typer.Option(help="Caches finished stages.")] = Path("build/training"),
    ship_to: Annotated[
        Path | None,
        typer.Option(help="Score the test split and write the bundle into this repository."),
    ] = None,
) -> None:
    """Train a bundle and print its validation scores. Only --ship-to reads the test split."""
    trainer: Trainer
    workspace = Workspace(work)
    if name is Name.PHANTOM:
        trainer = PhantomTrainer(workspace)
    elif data is not None and (data / "stills" / "stills.csv").is_file():
        trainer = StarterTrainer(data, workspace)
    else:
        raise typer.BadParameter("give a folder that holds stills/stills.csv", param_hint="--data")
    fitted = trainer.fit()
    typer.echo("\n".join(fitted.format_validation_scores()))
    if ship_to:
        typer.echo(f"Wrote {write_bundle(trainer, fitted, ship_to)[0].folder}")


if __name__ == "__main__":
    typer.run(main)
