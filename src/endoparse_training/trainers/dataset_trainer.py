"""Trains a bundle on labelled videos, stills or both."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial

import numpy as np
import torch

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.evidence import Evidence
from endoparse.timeline.labels import Procedure
from endoparse_training.bundles.restore import copy_parent_weights, restore_encoder
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.frames import CachedFrames, DecodedVideo, load_frames
from endoparse_training.data.names import Split
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.evaluation.evidence import Results
from endoparse_training.fitting.encoded_videos import encode_videos, video_sequences
from endoparse_training.fitting.encoder import fit_encoder
from endoparse_training.fitting.encoding import encode, encode_stills
from endoparse_training.fitting.end_to_end import fit_end_to_end
from endoparse_training.fitting.loading import best_device, seed_torch
from endoparse_training.fitting.pseudo_labels import pseudo_labels
from endoparse_training.fitting.temporal import LabelledSequence, TemporalPair
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.sampler import ExampleSampler
from endoparse_training.progress import log, with_progress
from endoparse_training.recipes import Recipe
from endoparse_training.simulation.cross_fit import CrossFit, cross_fit, simulate
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import Columns, join_columns, to_columns
from endoparse_training.trainers.provenance import build_provenance, list_caveats
from endoparse_training.trainers.trainer import (
    EXAMPLE_PICTURES,
    Provenance,
    Trainer,
    ValidationPredictions,
)
from endoparse_training.trainers.training_data import TrainingData
from endoparse_training.workspace import Tensors, Workspace


class DatasetTrainer(Trainer):
    """Every file in `dataset` must have a split. Training starts from the encoder of `parent`."""

    def __init__(
        self,
        name: str,
        dataset: Dataset,
        procedures: tuple[Procedure, ...],
        recipe: Recipe,
        workspace: Workspace,
        parent: Bundle | None = None,
        seed: int = 0,
        episodes: Collection[str] = (),
    ) -> None:
        super().__init__(workspace)
        self.name, self.procedures, self.parent, self.seed = name, procedures, parent, seed
        self.data = TrainingData.from_dataset(dataset, procedures, workspace)
        self.dataset, self.recipe = self.data.dataset, self.data.adapt_recipe(recipe)
        self.training_examples, self.space = self.data.training_examples, self.data.space
        self.episodes = tuple(label for label in self.space.labels if label in episodes)
        self.timings = ColonTimings.typical()
        self.kept_labels = self.data.labels_to_keep(parent.manifest) if parent else ()

    def cache_key(self) -> object:
        learned_from = self.dataset.only(Split.TRAIN, Split.VALIDATION).cache_key()
        return *learned_from, (self.procedures, self.space, self.parent and self.parent.digest)

    def train_encoder(self) -> tuple[FrameEncoder, dict[Procedure, TemporalPair]]:
        settings, videos = self.recipe.encoder, self._training_videos
        sampler = ExampleSampler(settings, self.space, self.data.train.stills, videos)
        workspace = self.workspace.subfolder("encoder", self.cache_key(), settings, self.seed)
        encoder = self._fit_encoder(sampler, workspace)
        if self.data.train.unlabelled:
            fingerprints = [video.fingerprint for video in self.data.train.unlabelled]
            workspace = workspace.subfolder("pseudo-labels", fingerprints)
            if labelled := self._pseudo_label(encoder, workspace):
                sampler = ExampleSampler(
                    settings, self.space, self.data.train.stills, videos, labelled
                )
                encoder = self._fit_encoder(sampler, workspace, "Training the encoder again")

        procedure, temporal = self.procedures[0], self.recipe.temporal
        pair = self.untrained_temporal(procedure, encoder)
        if not (videos and isinstance(pair.final, ClipLstm) and temporal.encoder_rate_share):
            return encoder, {}
        space, stage = self.label_space_for(procedure), workspace.subfolder("end-to-end", temporal)
        fit_end_to_end(encoder, pair.final, temporal, space, videos, sampler, stage, self.seed)
        return encoder, {procedure: pair}

    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> ValidationPredictions:
        held_out = self.dataset.only(Split.VALIDATION)
        parts: list[tuple[Columns, Floats]] = []
        if held_out.stills:
            truth = to_columns([still.truth for still in held_out.stills])
            parts.append((truth, encode_stills(encoder, held_out.stills)))
        if videos := self._decode(held_out.videos, "validation"):
            encoded = encode_videos(encoder, videos, workspace, "validation")
            parts += [(v.truth, e.probabilities) for v, e in zip(videos, encoded, strict=True)]
        if not self.data.train.videos:
            # The validation stills may have only ten positives of a label, so add the out-of-fold
            # predictions on the training stills.
            truth = to_columns([still.truth for still in self.data.train.stills])
            parts.append((truth, self._cross_fit(workspace).probabilities))
        truths, probabilities = zip(*parts, strict=True)
        return ValidationPredictions(
            join_columns(truths), self.space.columns(np.concatenate(probabilities))
        )

    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        space = self.label_space_for(procedure)
        if self.data.train.videos:
            return video_sequences(encoder, self._training_videos, space, workspace)
        clips = dict(zip(self.data.train.stills, self._cross_fit(workspace).clips, strict=True))
        count = self.recipe.simulation.procedures
        return simulate(procedure, clips, self.timings, space, self.episodes, count, self.seed)

    def test(self, bundle: Bundle, split: Split = Split.TEST) -> Results:
        dataset = self.dataset.only(split)
        return Results.from_dataset(
            bundle, self.procedures[0], dataset, lambda v: self._frames(v).samples()
        )

    def evidence(self, label: str, results: Results) -> Evidence:
        stills_are_evidence = self.data.stills_are_evidence(label)
        evidence = results.evidence(
            label, self.training_examples[label], stills_are_evidence=stills_are_evidence
        )
        return evidence.model_copy(update={"caveats": list_caveats(label, self.data)})

    def is_from_single_frames(self, label: str) -> bool:
        return self.data.is_from_single_frames(label)

    def provenance(self) -> Provenance:
        return build_provenance(self.data, self.parent, self.kept_labels)

    def example_pictures(self, count: int = EXAMPLE_PICTURES) -> Image:
        settings, rng = self.recipe.encoder, np.random.default_rng(self.seed)
        sampler = ExampleSampler(
            settings, self.space, self.data.train.stills, self._training_videos
        )
        return np.stack([sampler(rng)[0] for _ in range(count)])

    @cached_property
    def _training_videos(self) -> list[DecodedVideo]:
        return self._decode(self.data.train.videos, "training")

    @cached_property
    def _parent_encoder(self) -> FrameEncoder | None:
        return restore_encoder(self.parent, self.example_pictures()) if self.parent else None

    def _frames(self, video: Video) -> CachedFrames:
        side_px = self.recipe.encoder.side_px
        return load_frames(
            video.frame_source, self.sample_rate_hz, side_px, self.workspace.subfolder("frames")
        )

    def _decode(self, videos: Sequence[Video], name: str) -> list[DecodedVideo]:
        decoded = []
        for video in with_progress(videos, f"Reading the {name} videos", len(videos)):
            frames = self._frames(video)
            truth = video.truth(frames.recorded, self.sample_rate_hz, self.procedures[0])
            decoded.append(DecodedVideo(video, frames, truth))
        return decoded

    def _fit_encoder(
        self,
        sampler: ExampleSampler,
        workspace: Workspace,
        title: str = "Training the encoder",
        length_share: float = 1.0,
    ) -> FrameEncoder:
        settings, parent = self.recipe.encoder, self._parent_encoder
        seed_torch(self.seed)
        encoder = FrameEncoder(settings, self.space, sampler.targets)
        if parent:
            copy_parent_weights(encoder, parent)
        steps = settings.total_steps(len(sampler.targets) / settings.batch_size)
        steps = max(1, round(length_share * steps))
        fit_encoder(encoder, sampler, steps, workspace, self.seed, title)
        return encoder.to(best_device())

    def _pseudo_label(self, encoder: FrameEncoder, workspace: Workspace) -> list[DecodedVideo]:
        videos, kept = self._decode(self.data.train.unlabelled, "unlabelled"), []
        for video in with_progress(videos, "Labelling the unlabelled videos", len(videos)):
            stage = partial(_probabilities, encoder, video.frames)
            seen = workspace.cached_tensors(video.video.fingerprint, stage)["probabilities"].numpy()
            recorded = video.frames.recorded
            if soft := pseudo_labels(self.space.columns(seen[recorded])):
                truth = {label: np.full(len(recorded), np.nan, np.float32) for label in soft}
                for label, targets in truth.items():
                    targets[recorded] = soft[label]
                kept.append(video._replace(truth=truth))
        log(f"  {len(kept)} of {len(videos)} videos pass both consistency filters")
        return kept

    def _cross_fit(self, workspace: Workspace) -> CrossFit:
        settings = self.recipe.simulation

        def train_sibling(stills: list[Still]) -> FrameEncoder:
            sampler = ExampleSampler(self.recipe.encoder, self.space, stills)
            stage = workspace.subfolder(
                "sibling", settings, [still.fingerprint for still in stills]
            )
            return self._fit_encoder(
                sampler, stage, "Training a cross-fitting encoder", settings.sibling_share
            )

        return cross_fit(self.data.train.stills, train_sibling, settings, workspace, self.seed)


def _probabilities(encoder: FrameEncoder, frames: CachedFrames) -> Tensors:
    return {"probabilities": torch.from_numpy(encode(encoder, frames.pictures).probabilities)}
