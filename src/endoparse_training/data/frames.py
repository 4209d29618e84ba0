"""A video's samples, decoded once and kept on disk just as the encoder would be fed them."""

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
from endoparse_training.data.footage import Footage
from endoparse_training.data.videos import Video
from endoparse_training.errors import UnusableError
from endoparse_training.targets import Columns
from endoparse_training.workspace import Workspace


@dataclass(frozen=True)
class Frames:
    path: Path
    side_px: int
    recorded: Mask
    sharpness: Floats
    views: Views

    @property
    def pictures(self) -> Image:
        """Black within a gap. Mapped on each use, as thousands of files cannot all stay open."""
        shape = (len(self.recorded), self.side_px, self.side_px, 3)
        return np.asarray(np.memmap(self.path, np.uint8, "r", shape=shape))

    @property
    def runs(self) -> list[RowRange]:
        return true_ranges(self.recorded)

    def samples(self) -> Iterator[Sample]:
        for index, picture in enumerate(self.pictures):
            shown = picture if self.recorded[index] else None
            yield Sample(index, shown, Box(), View(self.views[index]))


class Filmed(NamedTuple):
    video: Video
    frames: Frames
    truth: Columns


def frames_of(footage: Footage, rate_hz: float, side_px: int, cache: Workspace) -> Frames:
    workspace = cache.within("frames", footage.fingerprint, rate_hz, side_px)
    pictures = workspace.folder / "pictures.rgb"

    def decode(index_path: Path) -> None:
        recorded, sharpness, views = [], [], []
        with pictures.open("wb") as file:
            for sample in footage.samples(rate_hz, side_px):
                recorded.append(sample.picture is not None)
                sharpness.append(0 if sample.picture is None else measure_sharpness(sample.picture))
                views.append(sample.view)
                file.write(
                    bytes(3 * side_px**2) if sample.picture is None else sample.picture.tobytes()
                )
        if not any(recorded):
            raise UnusableError(f"{footage.path}: no frame could be decoded")
        np.savez(
            index_path,
            recorded=recorded,
            sharpness=np.array(sharpness, np.float32),
            views=np.array(views, np.uint8),
        )

    with np.load(workspace.file("samples.npz", decode)) as index:
        return Frames(pictures, side_px, index["recorded"], index["sharpness"], index["views"])
