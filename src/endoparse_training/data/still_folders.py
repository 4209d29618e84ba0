"""Reading a folder of stills: sorted into a folder for each label, or listed in `stills.csv`."""

from collections.abc import Collection, Iterator
from pathlib import Path

from endoparse_training.data.files import find_files
from endoparse_training.data.names import (
    INSIDE,
    UNLABELLED,
    is_custom,
    normalise_patient_id,
    parse_labels,
    parse_split,
)
from endoparse_training.data.stills import USER_STILLS, Still, infer_truth
from endoparse_training.data.table import Row, patient_column, read_table
from endoparse_training.data.videos import Source
from endoparse_training.errors import TrainingError

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_stills(folder: Path, episodes: Collection[str] = ()) -> list[Still]:
    listing = folder / "stills.csv"
    rows = (
        read_table(listing, ["path"], ["label"])
        if listing.exists()
        else _list_label_folders(folder)
    )
    return [still for still, _ in rows_to_stills(folder, rows, episodes)]


def rows_to_stills(
    folder: Path, rows: list[Row], episodes: Collection[str] = ()
) -> Iterator[tuple[Still, Row]]:
    """The still of each row that has a label, together with its row."""
    labelled = []
    for row in rows:
        try:
            labels, split = parse_labels(row["label"]), parse_split(row["split"])
        except ValueError as error:
            raise (row.error(error) if row.line else TrainingError(f"{folder}: {error}")) from error
        if UNLABELLED not in labels:
            labelled.append((row, labels, split))
    if not labelled:
        raise TrainingError(
            f"{folder} has no labelled pictures; put them in a folder for each label"
        )
    custom = sorted({label for _, labels, _ in labelled for label in labels if is_custom(label)})
    for row, labels, split in labelled:
        still = Still(
            path=folder / row["path"].replace("\\", "/"),
            label=next((label for label in labels if label != INSIDE), INSIDE),
            truth=infer_truth(*labels, custom=custom, episodes=episodes),
            patient=normalise_patient_id(row[patient_column(row)]),
            split=split,
            source=Source(row["dataset"], row["licence"]) if row["dataset"] else USER_STILLS,
        )
        yield still, row


def _list_label_folders(folder: Path) -> list[Row]:
    """`LABEL/picture.jpg`, or `LABEL/PATIENT/picture.jpg`."""
    rows = []
    for path in find_files(folder, PICTURE_SUFFIXES):
        relative = path.relative_to(folder)
        label, *below = relative.parts
        if not below:
            raise TrainingError(f"{path} has no label; move it into a folder named after its label")
        if label.lower() in ("train", "val", "validation", "test"):
            raise TrainingError(f"{folder / label} is not a label; give splits in a stills.csv")
        patient = below[0] if len(below) > 1 else ""
        rows.append(Row(folder, 0, {"path": str(relative), "label": label, "patient": patient}))
    return rows
