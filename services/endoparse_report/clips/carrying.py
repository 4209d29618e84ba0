"""Carries what people and other systems have said of each clip into the joined procedure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce

import sqlalchemy as sa

from endoparse.errors import RefusedError
from endoparse.report import Report
from endoparse.timeline.clips import Clip, ClipMove, combine_statements
from endoparse.timeline.spans import Span, subtract
from endoparse.timeline.stills import Still
from endoparse.timeline.timeline import Statements
from endoparse_api.resources.external_findings import Detection
from endoparse_report.clips.relatives import own_clips
from endoparse_report.clips.store import ACTOR, clips_column, mark_due
from endoparse_report.procedures.store import update
from endoparse_report.review.revisions import fetch_revision
from endoparse_report.tables import ExternalFindingRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all

# Builds the joined recording's report.
Build = Callable[[Statements, Sequence[Still]], Report]


def fetch_sources(
    connection: sa.Connection, row: ProcedureRow, clips: Sequence[Clip]
) -> dict[str, Report]:
    """The latest report of the procedure, and then of each one that brings it new clips."""
    own = fetch_revision(connection, row, row.latest_revision).report
    had = {id for clip in own.clips for id in (clip.id, *clip.replaces)}
    new = {id for clip in clips for id in (clip.id, *clip.replaces)} - had
    query = sa.select(ProcedureRow).where(
        ProcedureRow.joined_into == row.id, ProcedureRow.id.in_(new)
    )
    return {row.id: own} | {
        each.id: fetch_revision(connection, each, each.latest_revision).report
        for each in fetch_all(connection, query.order_by(ProcedureRow.sequence))
    }


def build_joined_report(
    row: ProcedureRow, sources: dict[str, Report], clips: Sequence[Clip], build: Build
) -> Report:
    """If the sources' statements contradict each other, those of the first one count."""
    blank = build(Statements(), ())
    recorded = subtract([Span(0, blank.duration_seconds)], [gap.span for gap in blank.gaps])
    stated: list[Statements] = []
    stills: dict[str, float | None] = {}
    for id, report in sources.items():
        move = ClipMove(own_clips(id, report), clips)
        stated.append(move.statements(report.statements_for_another_model(), recorded))
        stills |= {each.id: move.time(each.at_seconds) for each in report.stills}
    moved = [Still(id=id, at_seconds=at) for id, at in stills.items() if at is not None]
    # Only a person who joins single exams has said that all of the video shows one patient.
    is_in_doubt = any(each.problem or each.measures_if_same_exam for each in sources.values())
    is_same = row.run_author != ACTOR and not is_in_doubt
    first, *others = (each.model_copy(update={"same_exam": is_same}) for each in stated)
    findings = [Statements(lesions=each.lesions, notes=each.notes) for each in others]
    for added in (others, findings):
        with suppress(RefusedError, ValueError):
            return build(reduce(combine_statements, added, first), moved)
    return build(first, moved)


def store_clips(
    connection: sa.Connection, procedure_id: str, sources: dict[str, Report], latest: Report
) -> None:
    """Call this when the latest revision has other clips than the revisions in `sources`."""
    clips = own_clips(procedure_id, latest)
    findings = {
        each["id"]: each | {"procedure_id": procedure_id}
        for id, report in reversed(sources.items())
        for each in _moved_findings(connection, id, ClipMove(own_clips(id, report), clips))
    }
    connection.execute(sa.delete(ExternalFindingRow).filter_by(procedure_id=procedure_id))
    if findings:
        connection.execute(sa.insert(ExternalFindingRow), list(findings.values()))
    end_seconds = latest.duration_seconds
    update(connection, procedure_id, clips=clips_column(latest.clips), end_seconds=end_seconds)
    mark_due(connection, procedure_id)


def _moved_findings(
    connection: sa.Connection, procedure_id: str, move: ClipMove
) -> Iterator[dict[str, object]]:
    query = sa.select(ExternalFindingRow).filter_by(procedure_id=procedure_id)
    for row in fetch_all(connection, query):
        if (at_seconds := move.time(row.at_seconds)) is None:
            continue
        found = Detection.model_validate_json(row.detection)
        end_seconds = found.end_seconds and round(
            found.end_seconds + at_seconds - row.at_seconds, 3
        )
        moved = found.model_copy(update={"at_seconds": at_seconds, "end_seconds": end_seconds})
        yield row.as_dict() | {"at_seconds": at_seconds, "detection": moved.model_dump_json()}
