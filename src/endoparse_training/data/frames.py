"""Decodes a video once, and keeps its samples on disk as the encoder's input pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Image, Mask, Views
from endoparse.timeline.tracks import RowRange, true_ranges
from endoparse.video.pixels.screen import Box
from endoparse.video.pixels.view import View
from endoparse.video.samples.sampler import Sample
from endoparse.video.samples.signals import measure_sharpness
from endoparse_training.data.frame_sources import FrameSource
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError
from endoparse_training.targets import Columns
from endoparse_training.workspace import Workspace


@dataclass(frozen=True)
class CachedFrames:
    path: Path
    side_px: int
    recorded: Mask
    sharpness: Floats
    views: Views

    @property
    def pictures(self) -> Image:
        """One picture for each sample. Samples in a gap are black.

        The file is mapped on each use, because thousands of files cannot all stay open.
        """
        shape = (len(self.recorded), self.side_px, self.side_px, 3)
        return np.asarray(np.memmap(self.path, np.uint8, "r", shape=shape))

    @property
    def recorded_ranges(self) -> list[RowRange]:
        return true_ranges(self.recorded)

    def samples(self) -> Iterator[Sample]:
        for index, picture in enumerate(self.pictures):
            shown = picture if self.recorded[index] else None
            yield Sample(index, shown, Box(), View(self.views[index]))


class DecodedVideo(NamedTuple):
    """A video with its samples, and with each label's target at every sample."""

    video: Video
    frames: CachedFrames
    truth: Columns


def load_frames(
    frame_source: FrameSource, rate_hz: float, side_px: int, cache: Workspace
) -> CachedFrames:
    workspace = cache.subfolder("frames", frame_source.fingerprint, rate_hz, side_px)
    pictures = workspace.folder / "pictures.rgb"

    def decode(index_path: Path) -> None:
        recorded, sharpness, views = [], [], []
        with pictures.open("wb") as file:
            for sample in frame_source.samples(rate_hz, side_px):
                recorded.append(sample.picture is not None)
                sharpness.append(0 if sample.picture is None else measure_sharpness(sample.picture))
                views.append(sample.view)
                file.write(
                    bytes(3 * side_px**2) if sample.picture is None else sample.picture.tobytes()
                )
        if not any(recorded):
            raise TrainingError(f"{frame_source.path}: no frame could be decoded")
        np.savez(
            index_path,
            recorded=recorded,
            sharpness=np.array(sharpness, np.float32),
            views=np.array(views, np.uint8),
        )

    with np.load(workspace.cached_file("samples.npz", decode)) as index:
        return CachedFrames(
            pictures, side_px, index["recorded"], index["sharpness"], index["views"]
        )
