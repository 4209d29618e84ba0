"""Turning fitted networks into a bundle, scored on the test split and with its model card."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from jinja2 import Environment, PackageLoader, StrictUndefined

from endoparse.models.bundle import MANIFEST_NAME, Bundle, load_bundle
from endoparse.models.evidence import Evidence, earned_kind, shortfall
from endoparse.models.manifest import (
    EncoderSpec,
    LabelSpec,
    Manifest,
    ModelFile,
    Preprocessing,
    TemporalSpec,
)
from endoparse.timeline.labels import LABELS, Procedure
from endoparse_training.fit_temporal import ARCHITECTURES
from endoparse_training.onnx_export import export_encoder, export_temporal
from endoparse_training.recipes.recipe import Fitted, Recipe

_TEMPLATES = Environment(  # noqa: S701 (Markdown and protobuf text, not HTML)
    loader=PackageLoader("endoparse_training"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def ship(recipe: Recipe, fitted: Fitted, repository: Path) -> Bundle:
    """Write the bundle into a Triton model repository, under a name that carries its digest."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "bundle"
        networks = _export_networks(recipe, fitted, folder)
        # The exported files are what is scored, and that takes a bundle that claims nothing yet.
        untested = _write_manifest(recipe, fitted, networks, {}, folder)
        bundle = _write_manifest(recipe, fitted, networks, recipe.test(untested), folder)
        for name in ("config.pbtxt", "MODEL_CARD.md"):
            template = _TEMPLATES.get_template(f"{name}.jinja")
            text = template.render(bundle=bundle, manifest=bundle.manifest, shortfall=shortfall)
            (folder / name).write_text(text, encoding="utf-8")
        target = repository / bundle.served_name
        shutil.copytree(folder, target, dirs_exist_ok=True)
    return load_bundle(target)


_Networks = tuple[EncoderSpec, dict[Procedure, TemporalSpec]]


def _export_networks(recipe: Recipe, fitted: Fitted, folder: Path) -> _Networks:
    def save(path: str, content: bytes) -> ModelFile:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return ModelFile(path=path, sha256=hashlib.sha256(content).hexdigest())

    embedding_size = len(recipe.space.labels)
    pictures = torch.from_numpy(recipe.example_pictures())
    encoder = EncoderSpec(
        file=save("1/model.onnx", export_encoder(fitted.encoder, pictures)),
        backbone=recipe.encoder_recipe.backbone,
        preprocessing=Preprocessing(side_px=recipe.encoder_recipe.side_px),
        groups=recipe.space.groups,
        embedding_size=embedding_size,
    )
    temporal = {
        procedure: TemporalSpec(
            architecture=ARCHITECTURES[procedure],
            labels=recipe.space_of(procedure).labels,
            **{
                role: save(f"{procedure}-{role}.onnx", export_temporal(network, embedding_size))
                for role, network in fitted.temporal[procedure].items()
            },
        )
        for procedure in Procedure
    }
    return encoder, temporal


def _write_manifest(
    recipe: Recipe,
    fitted: Fitted,
    networks: _Networks,
    tested: Mapping[str, Evidence],
    folder: Path,
) -> Bundle:
    every_label = [*recipe.space.labels, *(label for each in LABELS.values() for label in each)]
    labels = {}
    for label in every_label:
        untested = Evidence(training_examples=recipe.training_examples.get(label, 0))
        evidence = tested.get(label, untested)
        kind, threshold = earned_kind(label, evidence), fitted.thresholds.get(label)
        labels[label] = LabelSpec(kind=kind, threshold=threshold, evidence=evidence)
    settings = {
        "encoder": asdict(recipe.encoder_recipe),
        "temporal": asdict(recipe.temporal_recipe),
    }
    manifest = Manifest(
        name=recipe.name,
        validation=recipe.validation,
        terms_of_use=recipe.terms_of_use,
        limits=recipe.limits,
        training_data=recipe.training_data,
        recipe=json.loads(json.dumps({"seed": recipe.seed, **settings})),
        sample_rate_hz=recipe.sample_rate_hz,
        encoder=networks[0],
        temporal=networks[1],
        labels=labels,
    )
    (folder / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return load_bundle(folder)
