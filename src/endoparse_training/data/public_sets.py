"""Reads public data sets from the folders that they were unpacked into."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from endoparse.lists.table import slug
from endoparse.timeline.labels import (
    CECUM,
    ILEUM,
    OUTSIDE,
    PLACES,
    RECTAL_RETROFLEXION,
    TOOL,
    UPPER_TRACT,
)
from endoparse.timeline.spans import Span
from endoparse_training.data.files import find_files
from endoparse_training.data.frame_sources import FrameFolder
from endoparse_training.data.names import PLAIN_COLON, UNLABELLED, parse_labels, parse_split
from endoparse_training.data.still_folders import PICTURE_SUFFIXES
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.data.table import MissingColumnsError, Row, read_table
from endoparse_training.data.videos import Source, Video
from endoparse_training.errors import TrainingError
from endoparse_training.targets import Truth

# A class's label and truth. None skips a class that does not identify a place or a tool.
_ClassLabel = tuple[str, Truth] | None


def _class_label(label: str, *unknown: str) -> _ClassLabel:
    return label, infer_truth(label, unknown=unknown)


_COLON = _class_label(PLAIN_COLON)
# Pictures of a polypectomy often have the snare or needle in them.
_TREATED_COLON = _class_label(PLAIN_COLON, TOOL)
_LOWER_ESOPHAGUS = _class_label("esophagus", "z_line")
_BEYOND_STOMACH = ("esophagus", "z_line", "duodenal_bulb", "descending_duodenum")
_STOMACH = (
    "stomach",
    {k: v for k, v in infer_truth("cardia_i").items() if k not in PLACES or k in _BEYOND_STOMACH}
    | {UPPER_TRACT: True},
)

# The keys are regular expressions for the class name after `slug`.
_HYPERKVASIR: dict[str, _ClassLabel] = {
    "(normal_)?cecum": _class_label(CECUM),
    "ileum": _class_label(ILEUM),
    "retroflex_rectum": _class_label(RECTAL_RETROFLEXION),
    "hemorrh?oids": _class_label(PLAIN_COLON, RECTAL_RETROFLEXION),
    "bbps_.*|polyps?|impacted_stool|ulcerative_colitis_.*": _COLON,
    "dyed_.*": _TREATED_COLON,
    "(normal_)?pylorus": _class_label("pylorus"),
    "(normal_)?z_line": _class_label("z_line"),
    "retroflex_stomach": _class_label("stomach_retroflexion"),
    ".*barretts.*|o?esophagitis_.*": _LOWER_ESOPHAGUS,
}
_GASTROVISION: dict[str, _ClassLabel] = {
    "cecum|ileocecal_valve": _class_label(CECUM),
    "small_bowel_terminal_ileum": _class_label(ILEUM),
    "retroflex_rectum": _class_label(RECTAL_RETROFLEXION),
    "accessory_tools": _class_label(TOOL),
    ".*_large_bowel|colon_.*|colorectal_cancer": _COLON,
    "dyed_.*|resected_polyps|resection_margins": _TREATED_COLON,
    "normal_esophagus": _class_label("esophagus"),
    "barrett_s_esophagus|esophagitis|esophageal_varices": _LOWER_ESOPHAGUS,
    "gastroesophageal_junction_normal_z_line": _class_label("z_line"),
    "pylorus": _class_label("pylorus"),
    "duodenal_bulb": _class_label("duodenal_bulb"),
    "normal_stomach|gastric_polyps": _STOMACH,
    "blood_in_lumen|angiectasia|erythema|ulcer": None,
}
# Stations of the Japanese screening protocol. Stations 4 and 6 are listed separately, because
# GL-Net's sites do not divide them into walls.
_STATIONS = {1: "antrum", 2: "lower_body", 3: "middle_upper_body", 5: "retroflexed_body"}
_GASTROHUN: dict[str, _ClassLabel] = {
    **{f"{w}{n}": _class_label(f"{level}_{w}") for n, level in _STATIONS.items() for w in "alpg"},
    "[alpg]4": _class_label("stomach_retroflexion"),
    "[alp]6": _class_label("angulus"),
    "otherclass|": None,
}


def read_hyperkvasir(folder: Path) -> list[Still]:
    rows = _label_file(folder, ["file_name", "video_file"], ["class_name", "finding"])
    source = Source("HyperKvasir", "CC BY 4.0; commercial use needs permission")
    return list(_stills(folder, rows, "file_name", "class_name", _HYPERKVASIR, source))


def read_gastrovision(folder: Path) -> list[Still]:
    rows = _label_file(folder, ["filename"], ["class"])
    source = Source("GastroVision", "CC BY 4.0")
    return list(_stills(folder, rows, "filename", "class", _GASTROVISION, source))


def read_gastrohun(folder: Path) -> list[Still]:
    """The pictures on which three of four annotators agree, in the data set's own splits."""
    rows = _label_file(folder, ["filename"], ["triple_agreement"], ["num_patient"], ["set_type"])
    source = Source("GastroHUN", "CC BY-NC 4.0")
    return list(_stills(folder, rows, "filename", "triple_agreement", _GASTROHUN, source))


def _tables(folder: Path, *required: Sequence[str]) -> Iterator[list[Row]]:
    """The rows of each CSV file that has the required columns. Raises if there is no such file."""
    found = False
    for path in find_files(folder, (".csv",)):
        with suppress(MissingColumnsError):
            if rows := read_table(path, *required):
                found = True
                yield rows
    if not found:
        wanted = ", ".join(spellings[0] for spellings in required)
        raise TrainingError(f"{folder} lacks the data set's CSV file, with the columns {wanted}")


def _label_file(folder: Path, *required: Sequence[str]) -> list[Row]:
    return max(_tables(folder, *required), key=len)


def _stills(
    folder: Path,
    rows: list[Row],
    file_column: str,
    class_column: str,
    classes: Mapping[str, _ClassLabel],
    source: Source,
) -> Iterator[Still]:
    pictures, classes_listed = defaultdict(list), defaultdict(set)
    for path in find_files(folder, PICTURE_SUFFIXES):
        # HyperKvasir gives each polyp's mask the same file name as the polyp's picture.
        if path.parent.name != "masks":
            pictures[path.stem].append(path)
    for row in rows:
        classes_listed[Path(row[file_column]).stem].add(slug(row[class_column]))
    for row in rows:
        name, stem = slug(row[class_column]), Path(row[file_column]).stem
        matches = [each for pattern, each in classes.items() if re.fullmatch(pattern, name)]
        if not matches:
            raise row.error(f"{row[class_column]!r} is not a class of {source.name}")
        if matches[0] is None:
            continue
        # GastroVision gives different pictures one name, so only their folders tell them apart.
        in_class_folder = [path for path in pictures[stem] if slug(path.parent.name) == name]
        is_ambiguous = len(classes_listed[stem]) > 1
        if not (found := in_class_folder or ([] if is_ambiguous else pictures[stem])):
            where = f" in a folder named {row[class_column]!r}" if is_ambiguous else ""
            raise row.error(
                f"{folder} has no picture {row[file_column]}{where}; is it all unpacked?"
            )
        patient = row["num_patient"] and f"{source.name} {row['num_patient']}"
        yield Still(found[-1], *matches[0], patient, parse_split(row["set_type"]), source)


_REAL_COLON = Source("REAL-Colon", "see its page on figshare")
_REAL_COLON_LABELS = (
    *(OUTSIDE, "insertion", CECUM, ILEUM),
    *("ascending_colon", "transverse_colon", "descending_colon", "sigmoid_colon", "rectum"),
)


def read_real_colon(folder: Path) -> list[Video]:
    """Reads only videos with a `NAME_frames` folder, as users may download part of the set."""
    info = _label_file(folder, ["unique_video_name"], ["fps"])
    rates = {row["unique_video_name"]: row for row in info}
    frame_folders = {
        path.name: path for glob in ("*", "*/*") for path in folder.glob(glob + "_frames")
    }
    videos = []
    for rows in _tables(folder, ["frame_filename"], ["gt"]):
        name = rows[0]["frame_filename"].rpartition("_")[0]
        if frames := frame_folders.get(f"{name}_frames"):
            if not re.fullmatch(r"[1-9]\d*(\.\d+)?", rates[name]["fps"] if name in rates else ""):
                raise TrainingError(f"{info[0].path} gives no frame rate for {name}")
            videos.append(_real_colon_video(name, rows, frames, float(rates[name]["fps"])))
    if not videos:
        raise TrainingError(f"{folder} has no NAME_frames folder of a video that has labels")
    return videos


def _real_colon_video(name: str, rows: list[Row], frames: Path, rate_hz: float) -> Video:
    names = {_frame_number(path.name): path.name for path in find_files(frames, PICTURE_SUFFIXES)}
    if not names:
        raise TrainingError(f"{frames} has no frames")
    by_number = {_frame_number(row["frame_filename"]): row for row in rows}
    spans: dict[str, list[Span]] = {label: [] for label in (*_REAL_COLON_LABELS, UNLABELLED)}

    def label_at(number: int) -> str:
        return (by_number[number]["gt"] if number in by_number else "") or UNLABELLED

    # A frame that has no row of its own is unlabelled.
    for text, group in groupby(range(max(*names, *by_number) + 1), label_at):
        numbers = list(group)
        try:
            spans[parse_labels(text)[0]].append(
                Span(numbers[0] / rate_hz, (numbers[-1] + 1) / rate_hz)
            )
        except (KeyError, ValueError) as error:
            raise by_number[numbers[0]].error(f"{text!r} is not a label of REAL-Colon") from error
    frame_source = FrameFolder(frames, names, rate_hz)
    return Video(name, frame_source, spans, f"{_REAL_COLON.name} {name}", source=_REAL_COLON)


def _frame_number(file_name: str) -> int:
    if not (match := re.search(r"_(\d+)(\.0)?(\.\w+)?$", file_name)):
        raise TrainingError(f"{file_name!r} is not a REAL-Colon frame name, such as NAME_12.jpg")
    return int(match[1])
