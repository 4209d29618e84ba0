"""Turning fitted networks into a bundle, scored on the test split and with its model card."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import torch
from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.models.bundle import MANIFEST_NAME, Bundle, load_bundle
from endoparse.models.evidence import TIMELY_SECONDS, Evidence, earned_kind, shortfall
from endoparse.models.manifest import (
    EncoderSpec,
    LabelSpec,
    Manifest,
    ModelFile,
    Preprocessing,
    TemporalSpec,
)
from endoparse.timeline.labels import LABELS, Procedure
from endoparse_training.bundles.onnx_export import export_causal, export_encoder, export_final
from endoparse_training.data.splits import History, write_history
from endoparse_training.evaluation.gate import Results
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.temporal import TITLES
from endoparse_training.networks.per_frame import FillIn
from endoparse_training.progress import say
from endoparse_training.recipes.recipe import Fitted, Recipe

_CHECKED_SAMPLES = 300
_TEMPLATES = Environment(  # noqa: S701 (Markdown and protobuf text, not HTML)
    loader=PackageLoader("endoparse_training"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(shortfall=shortfall, timely_seconds=TIMELY_SECONDS)


@contextmanager
def draft(recipe: Recipe, fitted: Fitted) -> Iterator[Bundle]:
    """The exported files, which are what is scored, as a passing bundle that claims nothing."""
    with tempfile.TemporaryDirectory(dir=recipe.workspace.folder) as scratch:
        folder = Path(scratch) / "bundle"
        yield _write_manifest(recipe, fitted, _export_networks(recipe, fitted, folder), {}, folder)


def ship(
    recipe: Recipe, fitted: Fitted, repository: Path, history: History | None = None
) -> tuple[Bundle, Results]:
    """Write the bundle into a Triton model repository, under a name that carries its digest."""
    with draft(recipe, fitted) as untested:
        folder, results = untested.folder, recipe.test(untested)
        networks = untested.manifest.encoder, untested.manifest.temporal
        tested = {label: recipe.evidence(label, results) for label in fitted.thresholds}
        bundle = _write_manifest(recipe, fitted, networks, tested, folder)
        for name in ("config.pbtxt", "MODEL_CARD.md"):
            template = _TEMPLATES.get_template(f"{name}.jinja")
            text = template.render(bundle=bundle, manifest=bundle.manifest)
            (folder / name).write_text(text, encoding="utf-8")
        if history:
            write_history(history, folder)
        target = repository / bundle.served_name
        shutil.copytree(folder, target, dirs_exist_ok=True)
    return load_bundle(target), results


_Networks = tuple[EncoderSpec, dict[Procedure, TemporalSpec]]


def _export_networks(recipe: Recipe, fitted: Fitted, folder: Path) -> _Networks:
    def save(path: str, content: bytes) -> ModelFile:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return ModelFile(path=path, sha256=hashlib.sha256(content).hexdigest())

    say("Exporting to ONNX, and checking against PyTorch")
    network, pictures = deepcopy(fitted.encoder).cpu(), recipe.example_pictures()
    encoder = EncoderSpec(
        file=save("1/model.onnx", export_encoder(network, torch.from_numpy(pictures))),
        backbone=network.recipe.backbone,
        preprocessing=Preprocessing(side_px=network.recipe.side_px),
        groups=recipe.space.groups,
        embedding_size=network.embedding_size,
    )
    # Each picture is held for a while, to make a run longer than any of ASFormer's blocks.
    embeddings = torch.from_numpy(encode(network, pictures).embeddings)
    embeddings = embeddings.repeat_interleave(_CHECKED_SAMPLES // len(pictures) + 1, dim=0)
    temporal = {}
    for procedure, (final, causal) in fitted.temporal.items():
        space = recipe.space_of(procedure)
        filled = {k: fitted.thresholds[k] for k in space.labels if recipe.is_from_single_frames(k)}
        how = FillIn(space, network.logit_columns(space.labels), filled), embeddings
        temporal[procedure] = TemporalSpec(
            architecture=TITLES[recipe.method.temporal.architecture_for(procedure)],
            labels=space.labels,
            final=save(f"{procedure}-final.onnx", export_final(final.cpu(), *how)),
            causal=save(f"{procedure}-causal.onnx", export_causal(causal.cpu().eval(), *how)),
            window_samples=final.window_samples,
        )
    return encoder, temporal


def _write_manifest(
    recipe: Recipe,
    fitted: Fitted,
    networks: _Networks,
    tested: Mapping[str, Evidence],
    folder: Path,
) -> Bundle:
    labels = {}
    # A user's label that was too rare to train is left out: it may be a stray note on a patient.
    built_in = (label for procedure in recipe.procedures for label in LABELS[procedure])
    for label in (*recipe.space.labels, *built_in):
        untested = Evidence(training_examples=recipe.training_examples.get(label, 0))
        evidence = tested.get(label, untested)
        kind, threshold = earned_kind(label, evidence), fitted.thresholds.get(label)
        labels[label] = LabelSpec(kind=kind, threshold=threshold, evidence=evidence)
    manifest = Manifest(
        name=recipe.name,
        **recipe.provenance()._asdict(),
        recipe=json.loads(json.dumps({"seed": recipe.seed, **asdict(recipe.method)})),
        sample_rate_hz=recipe.sample_rate_hz,
        encoder=networks[0],
        temporal=networks[1],
        labels=labels,
    )
    (folder / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return load_bundle(folder)
