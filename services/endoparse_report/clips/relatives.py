"""Finds the procedures that may hold other clips of the same exam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from endoparse.report import Report
from endoparse.timeline.clips import Clip
from endoparse_api.resources.clips import ClipSource
from endoparse_report.clips.arranging import Arrival
from endoparse_report.clips.store import fetch_clip, fetch_joined, fetch_remaining, is_joinable
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.review.revisions import fetch_revision, is_signed
from endoparse_report.tables import ClipRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all, fetch_first

# Recorders use a name again, so files that arrive further apart than this are unrelated.
_SAME_SESSION_SECONDS = 12 * 3600
_CLIPS = sa.select(ClipRow).join(ProcedureRow, ProcedureRow.id == ClipRow.procedure_id)


@dataclass(frozen=True)
class Analysed:
    """A procedure with its latest report, and the clips that the report covers."""

    row: ProcedureRow
    report: Report
    clips: tuple[Clip, ...]
    arrivals: tuple[Arrival, ...]

    @property
    def ids(self) -> set[str]:
        return {self.row.id, *(each.id for each in self.clips)}


def precedence(row: ProcedureRow) -> tuple[bool, int]:
    """Of two procedures that are joined, the first by this key remains."""
    return not is_signed(row), row.sequence


def own_clips(procedure_id: str, report: Report) -> tuple[Clip, ...]:
    """The report's clips. A recording that was not joined counts as one clip."""
    whole = Clip(id=procedure_id, start_seconds=0, end_seconds=report.duration_seconds)
    return report.clips or (whole,)


def fetch_analysed(connection: sa.Connection, row: ProcedureRow) -> Analysed:
    report = fetch_revision(connection, row, row.latest_revision).report
    clips, arrivals = own_clips(row.id, report), []
    for clip in clips:
        stored = fetch_clip(connection, clip.id)
        assert stored is not None
        sequence = fetch_procedure(connection, clip.id).sequence
        place = stored.number, stored.clock_seconds, tuple(stored.replaces)
        arrivals.append(Arrival(clip.id, stored.source, sequence, clip.span.seconds, *place))
    return Analysed(row, report, clips, tuple(arrivals))


def fetch_relatives(connection: sa.Connection, row: ProcedureRow) -> Sequence[ProcedureRow]:
    """The other procedures that have a recording and could be joined with this one."""
    family = (row, *fetch_joined(connection, row.id))
    neighbours = {id for each in family for id in _neighbour_ids(connection, each)}
    ids = {fetch_remaining(connection, id).id for id in neighbours} - {row.id}
    query = sa.select(ProcedureRow).where(ProcedureRow.id.in_(ids), ProcedureRow.run_number > 0)
    return fetch_all(connection, query.where(is_joinable()).order_by(ProcedureRow.sequence))


def has_neighbour(connection: sa.Connection, row: ProcedureRow) -> bool:
    return any(_neighbour_ids(connection, row))


def _neighbour_ids(connection: sa.Connection, row: ProcedureRow) -> Iterator[str]:
    if (clip := fetch_clip(connection, row.id)) is None:
        return
    series = _in_series(row, clip).where(ProcedureRow.id != row.id)
    if clip.source == ClipSource.STUDY:
        # After a merge, two headers may give two ids for one patient.
        is_same_patient = ClipRow.patient_sha256.is_not_distinct_from(clip.patient_sha256)
        if row.patient_id:
            is_same_patient |= ProcedureRow.patient_id == row.patient_id
        yield from (e.procedure_id for e in fetch_all(connection, series.where(is_same_patient)))
    elif clip.number is not None:
        if previous_id := _previous_file_id(connection, row, clip):
            yield previous_id
        for following in fetch_all(connection, series.where(ClipRow.number == clip.number + 1)):
            following_row = fetch_procedure(connection, following.procedure_id, as_created=True)
            if _previous_file_id(connection, following_row, following) == row.id:
                yield following.procedure_id


def _previous_file_id(connection: sa.Connection, row: ProcedureRow, clip: ClipRow) -> str | None:
    """If the number has been used again, the file that arrived last before this one counts."""
    query = _in_series(row, clip).where(ClipRow.number == (clip.number or 0) - 1)
    sequence = ProcedureRow.sequence
    before = query.where(sequence < row.sequence).order_by(sequence.desc())
    found = fetch_first(connection, before) or fetch_first(connection, query.order_by(sequence))
    return found.procedure_id if found else None


def _in_series(row: ProcedureRow, clip: ClipRow) -> sa.Select[ClipRow]:
    query = _CLIPS.where(
        ClipRow.series_sha256 == clip.series_sha256,
        ClipRow.source == clip.source,
        ProcedureRow.procedure == row.procedure,
        ProcedureRow.replaced_by.is_(None),
    )
    if clip.source == ClipSource.STUDY:
        return query
    apart_seconds = sa.func.abs(ProcedureRow.created_epoch_seconds - row.created_epoch_seconds)
    return query.where(apart_seconds < _SAME_SESSION_SECONDS)
