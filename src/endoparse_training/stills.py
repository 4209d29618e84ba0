"""A folder of labelled stills, described by its `stills.csv`, and what each label settles."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from endoparse.arrays import Image
from endoparse.models.manifest import DataSource
from endoparse.timeline.labels import (
    COLON_LANDMARKS,
    OUTSIDE,
    TOOL,
    UNINFORMATIVE,
    UPPER_TRACT,
)
from endoparse.video.crop import crop_of_still
from endoparse.video.stills import read_still
from endoparse_training.targets import Truth

PLAIN_COLON = "colon"
UPPER_LABELS = (
    "esophagus",
    "z_line",
    "stomach_body",
    "antrum",
    "pylorus",
    "duodenal_bulb",
    "descending_duodenum",
    "angulus",
    "stomach_retroflexion",
)
LANDMARKS = (*COLON_LANDMARKS, *UPPER_LABELS)
ALL_LABELS = (OUTSIDE, UPPER_TRACT, UNINFORMATIVE, TOOL, *LANDMARKS)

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
_MAY_SHOW_Z_LINE = ("barretts", "esophagitis")


@dataclass(frozen=True, eq=False)
class Still:
    path: Path
    label: str
    split: str
    is_thumbnail: bool
    is_model_labelled: bool
    dataset: str
    licence: str
    # Stills cut from one file may be near copies, so they stay on one side of any split.
    origin: str
    truth: Truth
    # Cropped to the endoscope's picture, at the file's own resolution.
    picture: Image


def load_stills(folder: Path, *splits: str) -> list[Still]:
    with (folder / "stills.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] in splits]
    return [_still(folder, row) for row in rows]


def data_sources(stills: list[Still]) -> tuple[DataSource, ...]:
    counts = Counter((still.dataset, still.licence) for still in stills)
    return tuple(
        DataSource(name=name, licence=licence, training_examples=count)
        for (name, licence), count in counts.most_common()
    )


def truth_of(label: str, detail: str = "", dataset: str = "") -> Truth:
    """All that follows from a still's one label."""
    if label == OUTSIDE:
        return dict.fromkeys((TOOL, *LANDMARKS), False) | {OUTSIDE: True}
    if label == UNINFORMATIVE:
        return dict.fromkeys((OUTSIDE, TOOL, *LANDMARKS), False) | {UNINFORMATIVE: True}
    if label == TOOL:
        return {OUTSIDE: False, UNINFORMATIVE: False, TOOL: True}
    truth = {each: each == label for each in ALL_LABELS} | {UPPER_TRACT: label in UPPER_LABELS}
    left_open = set(_LEFT_OPEN.get(label, ()))
    if detail in _MAY_SHOW_Z_LINE:
        left_open.add("z_line")
    if dataset == "Kvasir-Instrument":
        # That set's instrument is sometimes the retroflexed endoscope, and sometimes a tool by it.
        left_open.add(TOOL)
    return {each: holds for each, holds in truth.items() if each not in left_open}


def _still(folder: Path, row: dict[str, str]) -> Still:
    screen = read_still(folder / row["path"])
    return Still(
        path=folder / row["path"],
        label=row["label"],
        split=row["split"],
        is_thumbnail=row["form"] == "thumbnail",
        is_model_labelled=row["label_source"] == "model-labelled",
        dataset=row["dataset"],
        licence=row["licence"],
        origin=row["source"].partition("#")[0],
        truth=truth_of(row["label"], row["detail"], row["dataset"]),
        picture=screen.rgb(crop_of_still(screen)),
    )
