"""Remembers which recording and context each report in an `analyze` folder belongs to."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AwareDatetime, Field

from endoparse.context import Context
from endoparse.export.formats import Format
from endoparse.histology import Addendum
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.record import Record
from endoparse.report import Report
from endoparse.timeline.spans import Span
from endoparse_cli.local.cache import AnalysisCache
from endoparse_cli.report_files import (
    STATE_FOLDER,
    refusing_if_unwritable,
    report_path,
    write_whole,
)

_Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class SavedReport(Record):
    # The name of the report's files, without their suffixes.
    stem: Annotated[str, Field(pattern=r"^[^/]+$")]
    # Where the recording's first part was. A URI can hold any bytes that a name can.
    video_uri: str
    recording_sha256: _Digest
    from_seconds: float
    to_seconds: float | None
    cache_key: _Digest
    context: Context
    addenda: tuple[Addendum, ...] = ()
    procedure_id: str
    revision: int
    issued_at: AwareDatetime
    is_from_list: bool
    # Covers all that the files were made from. It is None until they have all been written.
    inputs_digest: str | None = None

    @property
    def span(self) -> Span:
        return Span(self.from_seconds, math.inf if self.to_seconds is None else self.to_seconds)


class SavedAnalysis(NamedTuple):
    report: Report
    context: Context
    encoded: EncodedRecording


class SavedReports:
    """The reports that `analyze` has written to one folder. It touches no other file there."""

    def __init__(self, out: Path) -> None:
        self.out, self._records = out, out / STATE_FOLDER / "reports"

    def __iter__(self) -> Iterator[SavedReport]:
        """Oldest first. A report whose record is damaged is treated as somebody else's file."""
        found = []
        for path in self._records.glob("*.json"):
            with suppress(OSError, ValueError):
                found.append(SavedReport.model_validate_json(path.read_bytes()))
        return iter(sorted(found, key=lambda each: each.issued_at))

    def path(self, saved: SavedReport, format: Format) -> Path:
        return report_path(self.out, saved.stem, format)

    def report(self, saved: SavedReport) -> Report | None:
        """None if the report was deleted, or was never finished."""
        with suppress(OSError, ValueError):
            if saved.inputs_digest:
                return Report.model_validate_json(self.path(saved, Format.JSON).read_bytes())
        return None

    def write(self, saved: SavedReport, contents: Mapping[Format, bytes]) -> list[Path]:
        """Write the report's files, in place of any that have its name."""
        with refusing_if_unwritable(self.out):
            # The record comes first, so that the run after a crash knows whose files these are.
            self._write_record(saved.model_copy(update={"inputs_digest": None}))
            self._remove_files(saved, set(Format) - {Format.HTML})
            for format, content in contents.items():
                write_whole(self.path(saved, format), content)
            self._write_record(saved)
        return [self.path(saved, format) for format in contents]

    def remove(self, saved: SavedReport) -> None:
        with refusing_if_unwritable(self.out):
            self._remove_files(saved, Format)
            self._record_path(saved).unlink(missing_ok=True)

    def _remove_files(self, saved: SavedReport, formats: Iterable[Format]) -> None:
        for format in formats:
            self.path(saved, format).unlink(missing_ok=True)

    def _write_record(self, saved: SavedReport) -> None:
        self._records.mkdir(parents=True, exist_ok=True)
        write_whole(self._record_path(saved), saved.model_dump_json(indent=1).encode())

    def _record_path(self, saved: SavedReport) -> Path:
        return self._records / f"{saved.stem}.json"


def video_uri(path: Path) -> str:
    return (path.parent.resolve() / path.name).as_uri()


def read_saved_analyses(out: Path) -> Iterator[SavedAnalysis]:
    """The latest report of each exam that `analyze` wrote to `out`, newest first.

    An exam is left out if its report or its cache has been deleted.
    """
    reports, cache = SavedReports(out), AnalysisCache(out)
    newer: list[SavedReport] = []
    for saved in reversed(list(reports)):
        is_replaced = any(
            each.recording_sha256 == saved.recording_sha256 and each.span.overlaps(saved.span)
            for each in newer
        )
        if not is_replaced and (report := reports.report(saved)):
            newer.append(saved)
            if encoded := cache.encoded(saved.cache_key):
                yield SavedAnalysis(report, saved.context, encoded)
