"""The further columns of the starter's `stills.csv`, which mean nothing in anyone else's."""

from collections.abc import Sequence
from dataclasses import replace

from endoparse.timeline.labels import TOOL
from endoparse_training.data.stills import Still
from endoparse_training.data.table import Row

_COLUMNS = {"detail", "split", "form", "label_source", "dataset", "licence", "source"}
_MAY_SHOW_Z_LINE = ("barretts", "esophagitis")


def is_starter_listing(rows: Sequence[Row]) -> bool:
    """Told by its columns, so that those stills are read alike when given as `--stills`."""
    return any(row.cells.keys() >= _COLUMNS for row in rows)


def with_starter_columns(still: Still, row: Row) -> Still:
    # That set's instrument is sometimes the retroflexed endoscope, and sometimes a tool by it.
    may_show_tool = row["dataset"] == "Kvasir-Instrument" and row["label"] != TOOL
    unknown = ["z_line"] * (row["detail"] in _MAY_SHOW_Z_LINE) + [TOOL] * may_show_tool
    return replace(
        still,
        truth={label: holds for label, holds in still.truth.items() if label not in unknown},
        origin=row["source"].partition("#")[0],
        is_thumbnail=row["form"] == "thumbnail",
        is_model_labelled=row["label_source"] == "model-labelled",
    )
