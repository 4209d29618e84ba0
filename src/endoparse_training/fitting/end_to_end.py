"""GL-Net's second stage: the encoder and the LSTM learn together, from clips of pictures."""

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from endoparse.arrays import Floats, Image
from endoparse_training.data.frames import DecodedVideo
from endoparse_training.fitting.loop import TrainingTask, mixed_precision, optimise
from endoparse_training.fitting.temporal import WindowSampler, multi_stage_loss
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.augment import augment_lightly
from endoparse_training.pictures.sampler import ExampleSampler
from endoparse_training.recipes import TemporalRecipe
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace


def fit_end_to_end(
    encoder: FrameEncoder,
    lstm: ClipLstm,
    recipe: TemporalRecipe,
    space: LabelSpace,
    videos: list[DecodedVideo],
    sampler: ExampleSampler,
    workspace: Workspace,
    seed: int,
) -> None:
    """`sampler` draws the single pictures that the first stage was trained on.

    Each batch includes a few, so that the encoder's heads stay accurate on single frames and on
    labels that no video has.
    """
    ranges = [(video, row_range) for video in videos for row_range in video.frames.recorded_ranges]
    targets = [space.matrix(video.truth)[row_range.rows] for video, row_range in ranges]
    windows = WindowSampler(targets, space)

    def clip(index: int, rows: slice, rng: Generator) -> Image:
        video, row_range = ranges[index]
        # One seed for the clip gives all of its pictures the same augmentation.
        clip_seed, augmentation = rng.integers(2**32), encoder.recipe.augmentation
        pictures = video.frames.pictures[row_range.rows][rows]
        return np.stack(
            [
                augment_lightly(each, augmentation, np.random.default_rng(clip_seed))
                for each in pictures
            ]
        )

    def draw_batch(rng: Generator) -> tuple[Image, Floats, Image, Floats]:
        picks = windows.draw(recipe.batch_clips, recipe.clip_samples, rng)
        singles, truths = zip(*(sampler(rng) for _ in range(recipe.batch_clips)), strict=True)
        return (
            np.stack([clip(index, rows, rng) for index, rows in picks]),
            np.stack([targets[index][rows] for index, rows in picks]),
            np.stack(singles),
            np.stack([encoder.space.targets(truth) for truth in truths]),
        )

    def loss(
        clips: Tensor, clip_targets: Tensor, singles: Tensor, single_targets: Tensor
    ) -> Tensor:
        with mixed_precision():
            embeddings, _ = encoder.embed(clips.flatten(0, 1))
            _, single_logits = encoder.embed(singles)
        logits = lstm.clip_logits(embeddings.float().unflatten(0, clips.shape[:2]))
        clip_loss = multi_stage_loss(lstm, [logits], clip_targets, recipe, space)
        return clip_loss + encoder.softmax.loss(single_logits, single_targets)

    def train() -> None:
        # Eval mode freezes batch statistics, which a few clips are too similar to estimate.
        encoder.eval().freeze()
        steps = recipe.total_steps(recipe.clip_batches_in(windows.samples))
        task = TrainingTask("Training end to end", recipe, steps, draw_batch, loss, 5.0, True)
        parts = [(encoder, recipe.encoder_rate_share), (lstm.train(), 1.0)]
        optimise(parts, task, workspace, seed)

    workspace.load_or_train(nn.ModuleList([encoder, lstm]), train)
