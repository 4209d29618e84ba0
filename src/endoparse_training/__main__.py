"""Remakes a shipped bundle: `python -m endoparse_training starter|phantom`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from endoparse_training.bundles.writing import ship
from endoparse_training.recipes.phantom import Phantom
from endoparse_training.recipes.recipe import Recipe
from endoparse_training.recipes.starter import Starter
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
    workspace = Workspace(work)
    if name is Name.PHANTOM:
        recipe = Phantom(workspace)
    elif data is not None and (data / "stills" / "stills.csv").is_file():
        recipe = Starter(data, workspace)
    else:
        raise typer.BadParameter("give a folder that holds stills/stills.csv", param_hint="--data")
    fitted = recipe.fit()
    typer.echo("\n".join(fitted.validation_lines()))
    if ship_to:
        typer.echo(f"Wrote {ship(recipe, fitted, ship_to)[0].folder}")


if __name__ == "__main__":
    typer.run(main)
