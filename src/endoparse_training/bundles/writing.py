"""Exports trained networks as a bundle, scores it on the test split, and writes its model card."""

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
from endoparse.models.evidence import TIMELY_SECONDS, Evidence, earned_kind, unmet_requirement
from endoparse.models.manifest import (
    EncoderSpec,
    LabelSpec,
    Manifest,
    ModelFile,
    Preprocessing,
    TemporalSpec,
)
from endoparse.timeline.labels import LABELS, LabelType, Procedure
from endoparse_training.bundles.onnx_export import export_causal, export_encoder, export_final
from endoparse_training.data.splits import SplitHistory, write_split_history
from endoparse_training.evaluation.evidence import Results
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.temporal import TITLES
from endoparse_training.networks.per_frame import SingleFrameFallback
from endoparse_training.progress import log
from endoparse_training.trainers.trainer import FittedNetworks, Trainer

_CHECKED_SAMPLES = 300
_TEMPLATES = Environment(  # noqa: S701 (Markdown and protobuf text, not HTML)
    loader=PackageLoader("endoparse_training"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.globals.update(shortfall=unmet_requirement, timely_seconds=TIMELY_SECONDS)


@contextmanager
def draft_bundle(trainer: Trainer, fitted: FittedNetworks) -> Iterator[Bundle]:
    """A temporary bundle with no scores yet, so that scoring runs on the exported files."""
    with tempfile.TemporaryDirectory(dir=trainer.workspace.folder) as scratch:
        folder = Path(scratch) / "bundle"
        yield _write_manifest(
            trainer, fitted, _export_networks(trainer, fitted, folder), {}, folder
        )


def write_bundle(
    trainer: Trainer, fitted: FittedNetworks, repository: Path, history: SplitHistory | None = None
) -> tuple[Bundle, Results]:
    """Write the bundle into a Triton model repository, under a name that carries its digest."""
    with draft_bundle(trainer, fitted) as untested:
        folder, results = untested.folder, trainer.test(untested)
        networks = untested.manifest.encoder, untested.manifest.temporal
        tested = {label: trainer.evidence(label, results) for label in fitted.thresholds}
        bundle = _write_manifest(trainer, fitted, networks, tested, folder)
        for name in ("config.pbtxt", "MODEL_CARD.md"):
            template = _TEMPLATES.get_template(f"{name}.jinja")
            text = template.render(bundle=bundle, manifest=bundle.manifest)
            (folder / name).write_text(text, encoding="utf-8")
        if history:
            write_split_history(history, folder)
        target = repository / bundle.served_name
        shutil.copytree(folder, target, dirs_exist_ok=True)
    return load_bundle(target), results


_Networks = tuple[EncoderSpec, dict[Procedure, TemporalSpec]]


def _export_networks(trainer: Trainer, fitted: FittedNetworks, folder: Path) -> _Networks:
    def save(path: str, content: bytes) -> ModelFile:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return ModelFile(path=path, sha256=hashlib.sha256(content).hexdigest())

    log("Exporting to ONNX, and checking against PyTorch")
    network, pictures = deepcopy(fitted.encoder).cpu(), trainer.example_pictures()
    encoder = EncoderSpec(
        file=save("1/model.onnx", export_encoder(network, torch.from_numpy(pictures))),
        backbone=network.recipe.backbone,
        preprocessing=Preprocessing(side_px=network.recipe.side_px),
        groups=trainer.space.groups,
        embedding_size=network.embedding_size,
    )
    # Repeat each embedding, so that the sequence is longer than any of ASFormer's blocks.
    embeddings = torch.from_numpy(encode(network, pictures).embeddings)
    embeddings = embeddings.repeat_interleave(_CHECKED_SAMPLES // len(pictures) + 1, dim=0)
    temporal = {}
    for procedure, (final, causal) in fitted.temporal.items():
        space = trainer.label_space_for(procedure)
        fallback_thresholds = {
            k: fitted.thresholds[k] for k in space.labels if trainer.is_from_single_frames(k)
        }
        export_inputs = (
            SingleFrameFallback(space, network.logit_columns(space.labels), fallback_thresholds),
            embeddings,
        )
        temporal[procedure] = TemporalSpec(
            architecture=TITLES[trainer.recipe.temporal.architecture_for(procedure)],
            labels=space.labels,
            final=save(f"{procedure}-final.onnx", export_final(final.cpu(), *export_inputs)),
            causal=save(
                f"{procedure}-causal.onnx", export_causal(causal.cpu().eval(), *export_inputs)
            ),
            window_samples=final.window_samples,
        )
    return encoder, temporal


def _write_manifest(
    trainer: Trainer,
    fitted: FittedNetworks,
    networks: _Networks,
    tested: Mapping[str, Evidence],
    folder: Path,
) -> Bundle:
    labels = {}
    # A custom label that was too rare to train is left out, as it may be a note about a patient.
    built_in = (label for procedure in trainer.procedures for label in LABELS[procedure])
    for label in (*trainer.space.labels, *built_in):
        untested = Evidence(training_examples=trainer.training_examples.get(label, 0))
        evidence = tested.get(label, untested)
        kind, threshold = earned_kind(label, evidence), fitted.thresholds.get(label)
        label_type = LabelType.EPISODE if label in trainer.episodes else None
        labels[label] = LabelSpec(
            kind=kind, threshold=threshold, evidence=evidence, type=label_type
        )
    manifest = Manifest(
        name=trainer.name,
        **trainer.provenance()._asdict(),
        recipe=json.loads(json.dumps({"seed": trainer.seed, **asdict(trainer.recipe)})),
        sample_rate_hz=trainer.sample_rate_hz,
        encoder=networks[0],
        temporal=networks[1],
        labels=labels,
    )
    (folder / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return load_bundle(folder)
