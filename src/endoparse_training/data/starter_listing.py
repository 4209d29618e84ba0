"""Reads the starter's own `stills.csv`, which has more columns than a user's listing."""

from dataclasses import replace
from pathlib import Path

from endoparse.timeline.labels import TOOL
from endoparse_training.data.still_folders import rows_to_stills
from endoparse_training.data.stills import Still
from endoparse_training.data.table import Row, read_table

_COLUMNS = (
    *("path", "label", "split", "dataset", "licence"),
    *("detail", "form", "label_source", "source"),
)
_MAY_SHOW_Z_LINE = ("barretts", "esophagitis")


def read_starter_stills(folder: Path) -> list[Still]:
    rows = read_table(folder / "stills.csv", *([column] for column in _COLUMNS))
    return [_apply_extra_columns(still, row) for still, row in rows_to_stills(folder, rows)]


def _apply_extra_columns(still: Still, row: Row) -> Still:
    # Kvasir-Instrument counts the retroflexed endoscope as an instrument. Those stills are not
    # labelled `tool` here, but some of them show a tool beside the endoscope.
    may_show_tool = row["dataset"] == "Kvasir-Instrument" and row["label"] != TOOL
    unknown = ["z_line"] * (row["detail"] in _MAY_SHOW_Z_LINE) + [TOOL] * may_show_tool
    return replace(
        still,
        truth={label: holds for label, holds in still.truth.items() if label not in unknown},
        origin=row["source"].partition("#")[0],
        is_thumbnail=row["form"] == "thumbnail",
        is_model_labelled=row["label_source"] == "model-labelled",
    )
