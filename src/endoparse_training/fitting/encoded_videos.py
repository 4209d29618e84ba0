"""Encodes annotated videos into the embeddings that temporal networks are trained on."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from endoparse.models.encoder import Encoded
from endoparse_training.data.frames import DecodedVideo
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.temporal import LabelledSequence
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.progress import with_progress
from endoparse_training.targets import LabelSpace
from endoparse_training.workspace import Workspace


def encode_videos(
    encoder: FrameEncoder, videos: Sequence[DecodedVideo], workspace: Workspace, name: str
) -> list[Encoded]:
    """The results are cached in one memory-mapped file, so they need not fit in memory."""
    bounds = np.cumsum([0, *(len(video.frames.recorded) for video in videos)]).tolist()
    size = encoder.embedding_size

    def write(path: Path) -> None:
        with path.open("wb") as file:
            for video in with_progress(videos, f"Encoding the {name} videos", len(videos)):
                file.write(np.hstack(encode(encoder, video.frames.pictures)).tobytes())

    shape = (bounds[-1], size + len(encoder.space.labels))
    rows = np.asarray(
        np.memmap(workspace.cached_file(f"{name}.f32", write), np.float32, "r", shape=shape)
    )
    return [Encoded.from_outputs(rows[a:b, :size], rows[a:b, size:]) for a, b in pairwise(bounds)]


def video_sequences(
    encoder: FrameEncoder, videos: Sequence[DecodedVideo], space: LabelSpace, workspace: Workspace
) -> list[LabelledSequence]:
    encoded = encode_videos(encoder, videos, workspace, "training")
    return [
        LabelledSequence(each.embeddings[row_range.rows], space.matrix(video.truth)[row_range.rows])
        for video, each in zip(videos, encoded, strict=True)
        for row_range in video.frames.recorded_ranges
    ]
