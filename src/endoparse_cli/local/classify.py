"""`endoparse classify`."""

from pathlib import Path
from typing import Annotated

import typer

from endoparse.classification import Classifier
from endoparse.errors import RefusedError
from endoparse.models.bundle import DEFAULT_BUNDLE, load_bundle
from endoparse.timeline.labels import Kind
from endoparse_cli import terminal
from endoparse_cli.options import JsonOption, ModelOption, ProcedureOption, exit_on_usage_error


def classify(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", readable=False)],
    procedure: ProcedureOption,
    as_json: JsonOption = False,
    model: ModelOption = DEFAULT_BUNDLE,
) -> None:
    """Label still pictures."""
    with exit_on_usage_error():
        bundle = load_bundle(model)
        classifier = Classifier(bundle, procedure)
    kinds, status = bundle.manifest.kinds(procedure), 0
    for image in images:
        try:
            result = classifier.classify(image)
        except RefusedError as refusal:
            terminal.print_refusal(image, refusal, as_json=as_json)
            status = 1
            continue
        if as_json:
            terminal.print_json(image, result.model_dump(mode="json"))
            continue
        found = [
            f"{label} {result.probabilities[label]:.2f}"
            + (" (suggested)" if kinds[label] is Kind.SUGGESTED else "")
            for label in result.labels
        ]
        terminal.out.print(f"{terminal.printable(image)}: {', '.join(found) or 'no label'}")
    raise typer.Exit(status)
