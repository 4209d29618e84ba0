"""Exports trained networks as a bundle, scores it on the test split, and writes its model card."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import torch

from endoparse.models.bundle import Bundle
from endoparse.models.bundle_writer import describe_file, save_bundle
from endoparse.models.evidence import Evidence, earned_kind
from endoparse.models.manifest import (
    EncoderSpec,
    LabelSpec,
    Manifest,
    ModelFile,
    Preprocessing,
    TemporalSpec,
)
from endoparse.timeline.labels import LABELS, LabelType, Procedure
from endoparse_training.bundles.features import add_features
from endoparse_training.bundles.kept_labels import keep_labels
from endoparse_training.bundles.onnx_export import export_causal, export_encoder, export_final
from endoparse_training.data.splits import SplitHistory, write_split_history
from endoparse_training.evaluation.evidence import Results
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.temporal import TITLES
from endoparse_training.networks.per_frame import SingleFrameFallback
from endoparse_training.progress import log
from endoparse_training.trainers.trainer import FittedNetworks, Trainer

_CHECKED_SAMPLES = 300
# The features are fitted to this many pictures, or to fewer after a shorter training.
_FEATURE_PICTURES = 1024


@contextmanager
def draft_bundle(trainer: Trainer, fitted: FittedNetworks) -> Iterator[Bundle]:
    """A temporary bundle with no scores yet, so that scoring runs on the exported files."""
    files: dict[str, bytes] = {}
    manifest = _build_manifest(trainer, fitted, _export_networks(trainer, fitted, files))
    if trainer.parent and trainer.kept_labels:
        manifest, files = keep_labels(manifest, files, trainer.parent, trainer.kept_labels)
    with tempfile.TemporaryDirectory(dir=trainer.workspace.folder) as scratch:
        yield save_bundle(manifest, files, Path(scratch))


def write_bundle(
    trainer: Trainer, fitted: FittedNetworks, repository: Path, history: SplitHistory | None = None
) -> tuple[Bundle, Results]:
    """Write the bundle into a Triton model repository, under a name that carries its digest."""
    with draft_bundle(trainer, fitted) as untested:
        results = trainer.test(untested)
        files = {file.path: untested.read(file) for file in untested.manifest.files}
    labels = dict(untested.manifest.labels)
    for label in fitted.thresholds.keys() - trainer.kept_labels:
        evidence = trainer.evidence(label, results)
        scored = {"evidence": evidence, "kind": earned_kind(label, evidence)}
        labels[label] = labels[label].model_copy(update=scored)
    bundle = save_bundle(untested.manifest.model_copy(update={"labels": labels}), files, repository)
    if history:
        write_split_history(history, bundle.folder)
    return bundle, results


_Networks = tuple[EncoderSpec, dict[Procedure, TemporalSpec]]


def _export_networks(
    trainer: Trainer, fitted: FittedNetworks, files: dict[str, bytes]
) -> _Networks:
    """Adds each exported network to `files`."""

    def save(path: str, content: bytes) -> ModelFile:
        files[path] = content
        return describe_file(path, content)

    log("Exporting to ONNX, and checking against PyTorch")
    network, pictures = deepcopy(fitted.encoder).cpu(), trainer.example_pictures()
    trained_on = network.recipe.total_steps(_FEATURE_PICTURES) * network.recipe.batch_size
    content, feature_size = add_features(
        export_encoder(network, torch.from_numpy(pictures)),
        trainer.example_pictures(min(max(trained_on, len(pictures)), _FEATURE_PICTURES)),
    )
    encoder = EncoderSpec(
        file=save("1/model.onnx", content),
        backbone=network.recipe.backbone,
        preprocessing=Preprocessing(side_px=network.recipe.side_px),
        groups=trainer.space.groups,
        embedding_size=network.embedding_size,
        feature_size=feature_size,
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


def _build_manifest(trainer: Trainer, fitted: FittedNetworks, networks: _Networks) -> Manifest:
    labels = {}
    # A custom label that was too rare to train is left out, as it may be a note about a patient.
    built_in = (label for procedure in trainer.procedures for label in LABELS[procedure])
    for label in (*trainer.space.labels, *built_in):
        evidence = Evidence(training_examples=trainer.training_examples.get(label, 0))
        kind, threshold = earned_kind(label, evidence), fitted.thresholds.get(label)
        label_type = LabelType.EPISODE if label in trainer.episodes else None
        labels[label] = LabelSpec(
            kind=kind, threshold=threshold, evidence=evidence, type=label_type
        )
    return Manifest(
        name=trainer.name,
        **trainer.provenance()._asdict(),
        recipe=json.loads(json.dumps({"seed": trainer.seed, **asdict(trainer.recipe)})),
        sample_rate_hz=trainer.sample_rate_hz,
        encoder=networks[0],
        temporal=networks[1],
        labels=labels,
    )
