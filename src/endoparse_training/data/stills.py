"""A labelled still picture, and what its label implies about the other labels."""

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
from endoparse_training.data.files import compute_fingerprint, errors_naming_file
from endoparse_training.data.names import INSIDE, PLAIN_COLON, Split
from endoparse_training.data.videos import USER_LICENCE, Source
from endoparse_training.targets import Truth

LANDMARKS = (*COLON_LANDMARKS, *PLACES)

# A still with the key's label may also show these labels, so it is not a negative for them. The two
# retroflexions look alike, and only the type of procedure tells them apart.
_MAY_ALSO_SHOW = {
    "z_line": ("esophagus",),
    "antrum": ("pylorus", "angulus"),
    "pylorus": ("antrum",),
    "angulus": ("antrum", "stomach_body", "stomach_retroflexion"),
    "stomach_retroflexion": ("stomach_body", "rectal_retroflexion"),
    "rectal_retroflexion": ("stomach_retroflexion",),
}
_MAX_SIDE_PX = 640
USER_STILLS = Source("Labelled stills", USER_LICENCE)


@dataclass(frozen=True, eq=False)
class Still:
    path: Path
    # The first of its labels, which decides where the still appears in a simulated procedure.
    label: str
    truth: Truth
    patient: str = ""
    split: Split | None = None
    source: Source = USER_STILLS
    # The file that the still was cut from. Stills with the same origin may be near copies.
    origin: str = ""
    is_thumbnail: bool = False
    is_model_labelled: bool = False
    # Other entries for the same file, which may name other patients.
    copies: tuple["Still", ...] = ()

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.path)

    @property
    def picture(self) -> Image:
        """The endoscope's picture. It is not cached, because a large data set would fill memory."""
        image = self.read_picture(None)
        height_px, width_px, _ = image.shape
        share = _MAX_SIDE_PX / max(height_px, width_px)
        return (
            image if share >= 1 else scale(image, round(share * width_px), round(share * height_px))
        )

    def read_picture(self, side_px: int | None) -> Image:
        """The same pixels that `classify` would give an encoder."""
        with errors_naming_file(self.path):
            return read_encoder_picture(self.path, side_px)

    def count_examples(self) -> dict[str, int]:
        """For each known label, 1 if the still shows it and otherwise 0."""
        return {label: int(holds) for label, holds in self.truth.items()}


def read_pictures(stills: Sequence[Still], side_px: int) -> Image:
    return np.stack([still.read_picture(side_px) for still in stills])


def infer_truth(
    *labels: str,
    custom: Collection[str] = (),
    episodes: Collection[str] = (),
    unknown: Collection[str] = (),
) -> Truth:
    """What a still's labels imply about every label, except those in `unknown`.

    `custom` lists the custom labels in the still's folder. Those in `episodes` behave like `tool`.
    """
    truth = merge_truths(*(_infer_truth_from_label(label, custom, episodes) for label in labels))
    return {each: holds for each, holds in truth.items() if each not in unknown}


def merge_truths(*truths: Truth) -> Truth:
    """Merge the truths of one picture. A label is true if any of them says so."""
    labels = dict.fromkeys(label for truth in truths for label in truth)
    return {label: any(truth.get(label) for truth in truths) for label in labels}


def _infer_truth_from_label(
    label: str, custom: Collection[str], episodes: Collection[str]
) -> Truth:
    places = (*LANDMARKS, *custom)
    if label == OUTSIDE:
        return dict.fromkeys((TOOL, *places), False) | {OUTSIDE: True}
    if label == INSIDE:
        return {OUTSIDE: False}
    if label == UNINFORMATIVE:
        return dict.fromkeys((OUTSIDE, TOOL, *places), False) | {UNINFORMATIVE: True}
    clear = {OUTSIDE: False, UNINFORMATIVE: False}
    if label == TOOL or label in episodes:
        # A tool or a polyp can be anywhere, so the still says nothing about the place.
        return clear | {label: True}
    if label not in (PLAIN_COLON, *LANDMARKS):
        # A custom landmark rules out the other custom labels, but may overlap a built-in one.
        return clear | dict.fromkeys(custom if label in custom else (), False) | {label: True}
    regions = [region for region, sites in REGIONS.items() if label in sites]
    possible = {each for place in (label, *regions) for each in _MAY_ALSO_SHOW.get(place, ())}
    possible |= {site for place in (label, *possible) for site in REGIONS.get(place, ())}
    truth = {each: each in (label, *regions) for each in (TOOL, *places) if each not in possible}
    return clear | truth | {UPPER_TRACT: label in PLACES}
