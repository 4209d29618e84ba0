"""A labelled still, and all that its label settles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from endoparse.arrays import Image
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    OUTSIDE,
    PLACES,
    REGIONS,
    TOOL,
    UNINFORMATIVE,
    UPPER_TRACT,
)
from endoparse.video.files.stills import read_encoder_picture
from endoparse.video.pixels.screen import scale
from endoparse_training.data.footage import fingerprint_of, naming
from endoparse_training.data.names import INSIDE, PLAIN_COLON, Split
from endoparse_training.data.videos import OWN_LICENCE, Source
from endoparse_training.targets import Truth

LANDMARKS = (*COLON_LANDMARKS, *PLACES)

# What a still of the key may well show too. The two retroflexions look alike, and it is left to
# the procedure to say which one was seen.
_LEFT_OPEN = {
    "z_line": ("esophagus",),
    "antrum": ("pylorus", "angulus"),
    "pylorus": ("antrum",),
    "angulus": ("antrum", "stomach_body", "stomach_retroflexion"),
    "stomach_retroflexion": ("stomach_body", "rectal_retroflexion"),
    "rectal_retroflexion": ("stomach_retroflexion",),
}
_MAX_SIDE_PX = 640
OWN_STILLS = Source("Labelled stills", OWN_LICENCE)


@dataclass(frozen=True, eq=False)
class Still:
    path: Path
    # Its first label: what it stands for in a simulated procedure.
    label: str
    truth: Truth
    patient: str = ""
    split: Split | None = None
    source: Source = OWN_STILLS
    # The file that it was cut from, which may have given near copies of it too.
    origin: str = ""
    is_thumbnail: bool = False
    is_model_labelled: bool = False
    # Further listings of the same file, which may be under other patients.
    copies: tuple["Still", ...] = ()

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.path)

    @property
    def picture(self) -> Image:
        """Cropped to the endoscope's picture. Read each time, as a large set overflows memory."""
        image = self.seen_at(None)
        height_px, width_px, _ = image.shape
        share = _MAX_SIDE_PX / max(height_px, width_px)
        return (
            image if share >= 1 else scale(image, round(share * width_px), round(share * height_px))
        )

    def seen_at(self, side_px: int | None) -> Image:
        """Exactly as `classify` would feed it to an encoder."""
        with naming(self.path):
            return read_encoder_picture(self.path, side_px)

    def stretches(self) -> dict[str, int]:
        """As for a video: how many examples of each label this is."""
        return {label: int(holds) for label, holds in self.truth.items()}


def pictures_of(stills: Sequence[Still], side_px: int) -> Image:
    return np.stack([still.seen_at(side_px) for still in stills])


def truth_of(*labels: str, own: Collection[str] = (), left_open: Collection[str] = ()) -> Truth:
    """All that follows from a still's labels. `own` are the user's labels in the same folder."""
    truth = either(*(_truth_of_one(label, own) for label in labels))
    return {each: holds for each, holds in truth.items() if each not in left_open}


def either(*truths: Truth) -> Truth:
    """Of one picture labelled more than once: whatever any of them says holds, holds."""
    labels = dict.fromkeys(label for truth in truths for label in truth)
    return {label: any(truth.get(label) for truth in truths) for label in labels}


def _truth_of_one(label: str, own: Collection[str]) -> Truth:
    places = (*LANDMARKS, *own)
    if label == OUTSIDE:
        return dict.fromkeys((TOOL, *places), False) | {OUTSIDE: True}
    if label == INSIDE:
        return {OUTSIDE: False}
    if label == UNINFORMATIVE:
        return dict.fromkeys((OUTSIDE, TOOL, *places), False) | {UNINFORMATIVE: True}
    clear = {OUTSIDE: False, UNINFORMATIVE: False}
    if label not in (PLAIN_COLON, *LANDMARKS):
        # A tool, or a polyp, can be anywhere.
        others = dict.fromkeys(own if label in own else (), False)
        return clear | others | {label: True}
    regions = [region for region, sites in REGIONS.items() if label in sites]
    maybe = {each for place in (label, *regions) for each in _LEFT_OPEN.get(place, ())}
    maybe |= {site for place in (label, *maybe) for site in REGIONS.get(place, ())}
    truth = {each: each in (label, *regions) for each in (TOOL, *places) if each not in maybe}
    return clear | truth | {UPPER_TRACT: label in PLACES}
