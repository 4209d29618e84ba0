"""Reading a CSV of `video,start,end,label`."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from endoparse.lists.table import slug
from endoparse.lists.times import parse_time
from endoparse.models.evidence import ARRIVAL_LABELS
from endoparse.timecode import format_seconds
from endoparse.timeline.spans import Span
from endoparse_training.data.files import find_files
from endoparse_training.data.frame_sources import VIDEO_SUFFIXES, VideoFile
from endoparse_training.data.names import normalise_patient_id, parse_labels, parse_split
from endoparse_training.data.table import Row, patient_column, read_table
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError

T = TypeVar("T")

_VIDEO = ("video", "file", "filename", "file_name", "video_name", "video_file", "video_id", "path")
_LABEL = ("label", "labels", "class", "annotation")
_UNITS = ("", "_s", "_sec", "_seconds", "_time", "_time_s", "_m_ss", "_mm_ss", "_frame")
_START = (*(f"start{unit}" for unit in _UNITS), "begin", "from")
_END = (*(f"end{unit}" for unit in _UNITS), "stop", "to")
# Annotators round the end of a video up, so an annotation may end this long after the video.
_END_SLACK_SECONDS = 2.0
# An arrival with no end shows its landmark for at least this long.
_ARRIVAL_SECONDS = 5.0


def read_annotations(path: Path) -> list[Video]:
    """A label that the file uses anywhere counts as fully annotated in every video listed."""
    rows = read_table(path, _VIDEO, _START, _END, _LABEL)
    if not rows:
        raise TrainingError(f"{path} has no rows")
    find = _make_video_finder(path.parent)
    by_video = defaultdict(list)
    for row in rows:
        by_video[_read(row, "video", find)].append(row)
    files = {each: VideoFile(each) for each in sorted(by_video)}
    spans = {each: _read_spans(by_video[each], file) for each, file in files.items()}
    arrivals = {
        each: {
            label: min(starts)
            for label in ARRIVAL_LABELS
            if (starts := [s.start_seconds for s in by_label.get(label, []) if _has_no_end(s)])
        }
        for each, by_label in spans.items()
    }
    annotated_labels = sorted({label for each in spans.values() for label in each})
    return [
        Video(
            name=min(row["video"] for row in by_video[each]),
            frame_source=file,
            spans={
                label: sorted(set(map(_with_end, spans[each][label]))) for label in annotated_labels
            },
            patient=_read_shared_value(by_video[each], "patient", normalise_patient_id) or "",
            split=_read_shared_value(by_video[each], "split", parse_split),
            arrivals=arrivals[each],
        )
        for each, file in files.items()
    ]


def _has_no_end(span: Span) -> bool:
    return span.end_seconds == math.inf


def _with_end(span: Span) -> Span:
    start_seconds = span.start_seconds
    return Span(start_seconds, start_seconds + _ARRIVAL_SECONDS) if _has_no_end(span) else span


def _read(row: Row, column: str, parse: Callable[[str], T]) -> T:
    try:
        if not row[column]:
            raise ValueError(f"the {column} is empty")
        return parse(row[column])
    except ValueError as error:
        raise row.error(error) from error


def _read_shared_value(rows: list[Row], name: str, parse: Callable[[str], T]) -> T | None:
    """The one value that a video's rows give in a column. Any of the rows may leave it empty."""
    shared = None
    for row in rows:
        column = patient_column(row) if name == "patient" else name
        if row[column]:
            value = _read(row, column, parse)
            if shared not in (None, value):
                raise row.error(f"an earlier row gives this video another {name}")
            shared = value
    return shared


def _make_video_finder(folder: Path) -> Callable[[str], Path]:
    @cache
    def by_loose_name() -> dict[str, set[Path]]:
        index = defaultdict(set)
        for path in find_files(folder, VIDEO_SUFFIXES):
            relative = path.relative_to(folder)
            for name in (relative, relative.with_suffix(""), path.name, path.stem):
                index[slug(str(name))].add(path)
        return index

    @cache
    def find(name: str) -> Path:
        exact = folder / name.replace("\\", "/")
        matches = {exact} if exact.is_file() else by_loose_name().get(slug(name), set())
        if len(matches) != 1:
            problem = "more than one video" if matches else "no video"
            raise ValueError(f"{folder} has {problem} called {name!r}")
        return next(iter(matches)).resolve()

    return find


def _read_spans(rows: list[Row], file: VideoFile) -> dict[str, list[Span]]:
    spans = defaultdict(list)
    header_seconds = file.recording.estimated_seconds or 0
    for row in rows:
        # A video with no findings has a row with only its name.
        if not (row["start"] or row["end"] or row["label"]):
            continue
        in_frames = [row.headings[name] == f"{name}_frame" for name in ("start", "end")]
        if in_frames[0] != in_frames[1]:
            raise row.error("give both start and end as frame numbers, or both as times")
        labels = _read(row, "label", parse_labels)
        is_arrival = not row["end"] and set(labels) <= set(ARRIVAL_LABELS)
        last = "start" if is_arrival else "end"
        if in_frames[0]:
            span = _frames_to_span(row, file, last)
        else:
            span = Span(_read(row, "start", parse_time), _read(row, last, parse_time))
        if span.seconds <= 0 and not is_arrival:
            raise row.error(f"the end, {row['end']}, is not after the start, {row['start']}")
        # A header's duration can be wrong, so check the timestamps, which is slower, before
        # refusing.
        latest_seconds = span.end_seconds - (0 if is_arrival else _END_SLACK_SECONDS)
        if latest_seconds > header_seconds and latest_seconds > file.frame_seconds[-1]:
            raise row.error(_describe_time_past_end(row[last], file.frame_seconds[-1]))
        for label in labels:
            spans[label].append(Span(span.start_seconds, math.inf) if is_arrival else span)
    return spans


def _frames_to_span(row: Row, file: VideoFile, last_column: str) -> Span:
    """Frames count from 0, and the end frame is the last one that has the label."""
    first, last = (_read(row, each, _parse_frame_number) for each in ("start", last_column))
    frames = len(file.frame_seconds) - 1
    if last > frames:
        raise row.error(f"frame {last} is past the end: the video has {frames} frames")
    return Span(*file.frame_seconds[[min(first, frames), min(last + 1, frames)]].round(4).tolist())


def _describe_time_past_end(text: str, length_seconds: float) -> str:
    problem = f"{text} is past the video's end at {format_seconds(length_seconds)}"
    if text.isdecimal():
        return f"{problem}; for frame numbers, name the columns start_frame and end_frame"
    if re.search(r":\d+:00\b", text):
        return f"{problem}; a spreadsheet may have taken M:SS for hours and minutes"
    return problem


def _parse_frame_number(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+)(?:[.,]0{1,2})?", text)):
        raise ValueError(f"{text!r} is not a frame number; write digits only")
    return int(match[1])
