"""A bundle from whatever has been labelled: videos, stills or both."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import torch

from endoparse.arrays import Floats, Image
from endoparse.models.bundle import Bundle
from endoparse.models.evidence import Evidence
from endoparse.timeline.labels import Procedure
from endoparse_training.bundles.restore import inherit, restore_encoder
from endoparse_training.data.dataset import Dataset
from endoparse_training.data.frames import Filmed, Frames, frames_of
from endoparse_training.data.names import Split
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.evaluation.gate import Results
from endoparse_training.fitting.encoded_videos import encode_videos, video_sequences
from endoparse_training.fitting.encoder import fit_encoder
from endoparse_training.fitting.encoding import encode, encode_stills
from endoparse_training.fitting.end_to_end import fit_end_to_end
from endoparse_training.fitting.loading import best_device, seed_torch
from endoparse_training.fitting.pseudo_labels import pseudo_labels
from endoparse_training.fitting.temporal import LabelledSequence, TemporalPair
from endoparse_training.methods import Method
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.examples import Examples
from endoparse_training.progress import say, tracked
from endoparse_training.recipes.curriculum import Curriculum
from endoparse_training.recipes.provenance import caveats_of, provenance_of
from endoparse_training.recipes.recipe import HeldOut, Provenance, Recipe
from endoparse_training.simulation.cross_fit import CrossFit, cross_fit, simulate
from endoparse_training.simulation.timings import ColonTimings
from endoparse_training.targets import Columns, columns_of, joined
from endoparse_training.workspace import Tensors, Workspace

_EXAMPLE_PICTURES = 48


class FromData(Recipe):
    """Everything in `dataset` has its split. `parent` is a bundle whose encoder to start from."""

    def __init__(
        self,
        name: str,
        dataset: Dataset,
        procedures: tuple[Procedure, ...],
        method: Method,
        workspace: Workspace,
        parent: Bundle | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(workspace)
        self.name, self.procedures, self.parent, self.seed = name, procedures, parent, seed
        self.curriculum = Curriculum.of(dataset, procedures, workspace)
        self.dataset, self.method = self.curriculum.dataset, self.curriculum.adapted(method)
        self.training_examples, self.space = self.curriculum.examples, self.curriculum.space
        self.timings = ColonTimings.typical()

    def inputs(self) -> object:
        learned_from = self.dataset.only(Split.TRAIN, Split.VALIDATION).inputs()
        return *learned_from, (self.procedures, self.space, self.parent and self.parent.digest)

    def train_encoder(self) -> tuple[FrameEncoder, dict[Procedure, TemporalPair]]:
        recipe, videos = self.method.encoder, self._training_videos
        examples = Examples(recipe, self.space, self.curriculum.train.stills, videos)
        workspace = self.workspace.within("encoder", self.inputs(), recipe, self.seed)
        encoder = self._fit_encoder(examples, workspace)
        if self.curriculum.train.unlabelled:
            fingerprints = [video.fingerprint for video in self.curriculum.train.unlabelled]
            workspace = workspace.within("pseudo-labels", fingerprints)
            if labelled := self._pseudo_label(encoder, workspace):
                examples = Examples(
                    recipe, self.space, self.curriculum.train.stills, videos, labelled
                )
                encoder = self._fit_encoder(examples, workspace, "Training the encoder again")

        procedure, temporal = self.procedures[0], self.method.temporal
        pair = self.untrained_temporal(procedure, encoder)
        if not (videos and isinstance(pair.final, ClipLstm) and temporal.encoder_rate_share):
            return encoder, {}
        space, stage = self.space_of(procedure), workspace.within("end-to-end", temporal)
        fit_end_to_end(encoder, pair.final, temporal, space, videos, examples, stage, self.seed)
        return encoder, {procedure: pair}

    def validate(self, encoder: FrameEncoder, workspace: Workspace) -> HeldOut:
        held_out = self.dataset.only(Split.VALIDATION)
        parts: list[tuple[Columns, Floats]] = []
        if held_out.stills:
            truth = columns_of([still.truth for still in held_out.stills])
            parts.append((truth, encode_stills(encoder, held_out.stills)))
        if videos := self._film(held_out.videos, "validation"):
            encoded = encode_videos(encoder, videos, workspace, "validation")
            parts += [(v.truth, e.probabilities) for v, e in zip(videos, encoded, strict=True)]
        if not self.curriculum.train.videos:
            # A split of stills may hold ten positives a label, so cross-fitted ones join it.
            truth = columns_of([still.truth for still in self.curriculum.train.stills])
            parts.append((truth, self._cross_fit(workspace).probabilities))
        truths, probabilities = zip(*parts, strict=True)
        return HeldOut(joined(truths), self.space.columns(np.concatenate(probabilities)))

    def sequences(
        self, procedure: Procedure, encoder: FrameEncoder, workspace: Workspace
    ) -> list[LabelledSequence]:
        space = self.space_of(procedure)
        if self.curriculum.train.videos:
            return video_sequences(encoder, self._training_videos, space, workspace)
        takes = dict(
            zip(self.curriculum.train.stills, self._cross_fit(workspace).takes, strict=True)
        )
        count = self.method.simulation.procedures
        return simulate(procedure, takes, self.timings, space, count, self.seed)

    def test(self, bundle: Bundle, split: Split = Split.TEST) -> Results:
        dataset = self.dataset.only(split)
        return Results.of(bundle, self.procedures[0], dataset, lambda v: self._frames(v).samples())

    def evidence(self, label: str, results: Results) -> Evidence:
        stills_decide = self.curriculum.do_stills_decide(label)
        evidence = results.evidence(
            label, self.training_examples[label], stills_decide=stills_decide
        )
        return evidence.model_copy(update={"caveats": caveats_of(label, self.curriculum)})

    def is_from_single_frames(self, label: str) -> bool:
        return self.curriculum.is_from_single_frames(label)

    def provenance(self) -> Provenance:
        return provenance_of(self.curriculum, self.parent)

    def example_pictures(self) -> Image:
        recipe, rng = self.method.encoder, np.random.default_rng(self.seed)
        examples = Examples(recipe, self.space, self.curriculum.train.stills, self._training_videos)
        return np.stack([examples(rng)[0] for _ in range(_EXAMPLE_PICTURES)])

    @cached_property
    def _training_videos(self) -> list[Filmed]:
        return self._film(self.curriculum.train.videos, "training")

    @cached_property
    def _parent_encoder(self) -> FrameEncoder | None:
        return restore_encoder(self.parent, self.example_pictures()) if self.parent else None

    def _frames(self, video: Video) -> Frames:
        side_px = self.method.encoder.side_px
        return frames_of(
            video.footage, self.sample_rate_hz, side_px, self.workspace.within("frames")
        )

    def _film(self, videos: Sequence[Video], name: str) -> list[Filmed]:
        filmed = []
        for video in tracked(videos, f"Reading the {name} videos", len(videos)):
            frames = self._frames(video)
            truth = video.truth(frames.recorded, self.sample_rate_hz, self.procedures[0])
            filmed.append(Filmed(video, frames, truth))
        return filmed

    def _fit_encoder(
        self,
        examples: Examples,
        workspace: Workspace,
        title: str = "Training the encoder",
        length_share: float = 1.0,
    ) -> FrameEncoder:
        recipe, parent = self.method.encoder, self._parent_encoder
        seed_torch(self.seed)
        encoder = FrameEncoder(recipe, self.space, examples.targets)
        if parent:
            inherit(encoder, parent)
        steps = recipe.total_steps(len(examples.targets) / recipe.batch_size)
        steps = max(1, round(length_share * steps))
        fit_encoder(encoder, examples, steps, workspace, self.seed, title)
        return encoder.to(best_device())

    def _pseudo_label(self, encoder: FrameEncoder, workspace: Workspace) -> list[Filmed]:
        videos, kept = self._film(self.curriculum.train.unlabelled, "unlabelled"), []
        for video in tracked(videos, "Labelling the unlabelled videos", len(videos)):
            stage = partial(_probabilities, encoder, video.frames)
            seen = workspace.stage(video.video.fingerprint, stage)["probabilities"].numpy()
            recorded = video.frames.recorded
            if soft := pseudo_labels(self.space.columns(seen[recorded])):
                truth = {label: np.full(len(recorded), np.nan, np.float32) for label in soft}
                for label, targets in truth.items():
                    targets[recorded] = soft[label]
                kept.append(video._replace(truth=truth))
        say(f"  {len(kept)} of {len(videos)} videos pass both consistency filters")
        return kept

    def _cross_fit(self, workspace: Workspace) -> CrossFit:
        recipe = self.method.simulation

        def train_sibling(stills: list[Still]) -> FrameEncoder:
            examples = Examples(self.method.encoder, self.space, stills)
            stage = workspace.within("sibling", recipe, [still.fingerprint for still in stills])
            return self._fit_encoder(examples, stage, "Training a sibling", recipe.sibling_share)

        return cross_fit(self.curriculum.train.stills, train_sibling, recipe, workspace, self.seed)


def _probabilities(encoder: FrameEncoder, frames: Frames) -> Tensors:
    return {"probabilities": torch.from_numpy(encode(encoder, frames.pictures).probabilities)}
