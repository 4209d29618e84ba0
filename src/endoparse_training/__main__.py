"""Remakes a shipped bundle: `python -m endoparse_training starter|phantom`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from endoparse_training.recipes.phantom import Phantom
from endoparse_training.recipes.recipe import Recipe
from endoparse_training.recipes.starter import Starter
from endoparse_training.scoring import score
from endoparse_training.shipping import ship
from endoparse_training.workspace import Workspace


class Name(StrEnum):
    STARTER = "starter"
    PHANTOM = "phantom"


def main(
    name: Name,
    data: Annotated[
        Path | None, typer.Option(help="For the starter: holds stills/ and timelines/.")
    ] = None,
    work: Annotated[Path, typer.Option(help="Keeps finished stages.")] = Path("build/training"),
    ship_to: Annotated[
        Path | None,
        typer.Option(help="Score the test split and write the bundle into this repository."),
    ] = None,
) -> None:
    """Train a bundle and print its validation scores. Only --ship-to reads the test split."""
    recipe: Recipe
    if name is Name.PHANTOM:
        recipe = Phantom()
    elif data is not None and (data / "stills" / "stills.csv").is_file():
        recipe = Starter(data)
    else:
        raise typer.BadParameter("give a folder that holds stills/stills.csv", param_hint="--data")
    fitted = recipe.fit(Workspace(work / name))
    for label, threshold in fitted.thresholds.items():
        if scores := score(*fitted.validation.column(recipe.space, label), threshold):
            typer.echo(
                f"{label:22} AUC {scores.auc:.3f}  sensitivity {scores.sensitivity:.3f}  "
                f"specificity {scores.specificity:.3f}  at {threshold:.3f}, "
                f"on {scores.positives} held-out positives"
            )
    if ship_to:
        typer.echo(f"Wrote {ship(recipe, fitted, ship_to).folder}")


if __name__ == "__main__":
    typer.run(main)
