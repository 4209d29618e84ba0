"""Annotated videos as an encoder sees them: what temporal networks learn from."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from endoparse.arrays import Floats
from endoparse.models.encoder import Encoded
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse_training.data.frames import Filmed
from endoparse_training.fit_encoder import encode
from endoparse_training.fit_temporal import LabelledSequence
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.progress import tracked
from endoparse_training.pseudo_labels import smooth
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace


def encode_videos(
    encoder: FrameEncoder, videos: Sequence[Filmed], workspace: Workspace, name: str
) -> list[Encoded]:
    """Kept in one file, from which embeddings are read only as they are used."""
    bounds = np.cumsum([0, *(len(video.frames.recorded) for video in videos)]).tolist()
    size = encoder.embedding_size

    def write(path: Path) -> None:
        with path.open("wb") as file:
            for video in tracked(videos, f"Encoding the {name} videos", len(videos)):
                file.write(np.hstack(encode(encoder, video.frames.pictures)).tobytes())

    shape = (bounds[-1], size + len(encoder.space.labels))
    rows = np.asarray(np.memmap(workspace.file(f"{name}.f32", write), np.float32, "r", shape=shape))
    return [Encoded(rows[a:b, :size], rows[a:b, size:]) for a, b in pairwise(bounds)]


def never_annotated(videos: Sequence[Filmed], space: LabelSpace) -> list[str]:
    annotated = {label for each in videos for label, n in each.video.stretches().items() if n}
    return [label for label in space.labels if label not in annotated]


def video_sequences(
    encoder: FrameEncoder,
    videos: Sequence[Filmed],
    space: LabelSpace,
    thresholds: Mapping[str, float],
    workspace: Workspace,
) -> list[LabelledSequence]:
    """For a label that only stills have, the network learns to agree with the encoder."""
    borrowed, sequences = never_annotated(videos, space), []
    for video, encoded in zip(
        videos, encode_videos(encoder, videos, workspace, "training"), strict=True
    ):
        targets, seen = space.matrix(video.truth), encoder.space.columns(encoded.probabilities)
        columns = space.columns(targets)
        for label in borrowed:
            rivals = next(group for group in space.groups if label in group)
            is_free = np.all([columns[each] != 1 for each in rivals], axis=0)
            columns[label][:] = is_free & (_steady(label, seen[label] > thresholds[label]) > 0.5)
        sequences += [
            LabelledSequence(encoded.embeddings[run.rows], targets[run.rows])
            for run in video.frames.runs
        ]
    return sequences


def _steady(label: str, says_yes: np.ndarray) -> Floats:
    votes = says_yes.astype(np.float32)
    # A blurred frame is uninformative whatever its neighbours are.
    return votes if label == UNINFORMATIVE else smooth(votes)
