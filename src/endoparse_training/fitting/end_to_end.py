"""GL-Net's second stage: the encoder and the LSTM learn together, from clips of pictures."""

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from endoparse.arrays import Floats, Image
from endoparse_training.data.frames import Filmed
from endoparse_training.fitting.loop import Lesson, mixed_precision, optimise
from endoparse_training.fitting.temporal import Windows, multi_stage_loss
from endoparse_training.methods import TemporalRecipe
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.pictures.augment import vary
from endoparse_training.pictures.examples import Examples
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace


def fit_end_to_end(
    encoder: FrameEncoder,
    lstm: ClipLstm,
    recipe: TemporalRecipe,
    space: LabelSpace,
    videos: list[Filmed],
    examples: Examples,
    workspace: Workspace,
    seed: int,
) -> None:
    """`examples` are the first stage's.

    A few join each batch: the heads must go on answering for single frames, and for the labels
    that no video has.
    """
    runs = [(video, run) for video in videos for run in video.frames.runs]
    targets = [space.matrix(video.truth)[run.rows] for video, run in runs]
    windows = Windows(targets, space)

    def clip(index: int, rows: slice, rng: Generator) -> Image:
        video, run = runs[index]
        # One seed, so that every picture of the clip is varied alike.
        clip_seed, how = rng.integers(2**32), encoder.recipe.augmentation
        pictures = video.frames.pictures[run.rows][rows]
        return np.stack([vary(each, how, np.random.default_rng(clip_seed)) for each in pictures])

    def draw_batch(rng: Generator) -> tuple[Image, Floats, Image, Floats]:
        picks = windows.draw(recipe.batch_clips, recipe.clip_samples, rng)
        singles, truths = zip(*(examples(rng) for _ in range(recipe.batch_clips)), strict=True)
        return (
            np.stack([clip(index, rows, rng) for index, rows in picks]),
            np.stack([targets[index][rows] for index, rows in picks]),
            np.stack(singles),
            np.stack([encoder.space.targets(truth) for truth in truths]),
        )

    def loss(clips: Tensor, wanted: Tensor, singles: Tensor, single_targets: Tensor) -> Tensor:
        with mixed_precision():
            embeddings, _ = encoder.embed(clips.flatten(0, 1))
            _, single_logits = encoder.embed(singles)
        logits = lstm.clip_logits(embeddings.float().unflatten(0, clips.shape[:2]))
        clip_loss = multi_stage_loss(lstm, [logits], wanted, recipe, space)
        return clip_loss + encoder.softmax.loss(single_logits, single_targets)

    def train() -> None:
        # A batch of a few clips is too alike to give batch statistics.
        encoder.eval().freeze()
        steps = recipe.total_steps(recipe.clip_batches_in(windows.samples))
        lesson = Lesson("Training end to end", recipe, steps, draw_batch, loss, 5.0, True)
        parts = [(encoder, recipe.encoder_rate_share), (lstm.train(), 1.0)]
        optimise(parts, lesson, workspace, seed)

    workspace.train(nn.ModuleList([encoder, lstm]), train)
