"""Puts everything that was stated before a procedure had a report into its first report.

Nobody could check these times against the video. An impossible time must neither fail the analysis
nor cost the other statements, so it is left out, and the reviewer is told why.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa

from endoparse.errors import RefusedError
from endoparse.report import Report
from endoparse.timeline.timeline import Statements
from endoparse_api.errors import ApiError
from endoparse_api.resources.revisions import KEPT_STATEMENTS, PROCEDURE_STATEMENTS, Origin
from endoparse_report.review.early_statements import EarlyStatements, fetch_early, store_early
from endoparse_report.review.revisions import add_revision
from endoparse_report.review.statement_changes import check_against_report, merge_statements
from endoparse_report.room.presses import stated_times_seconds, statements_with_cecum
from endoparse_report.tables import ProcedureRow

_Build: TypeAlias = Callable[[Statements], Report]


class EarlyInput(NamedTuple):
    """What waits for the first report. It is empty once the procedure has one."""

    # The times of the room's "Cecum reached" button, earliest first.
    pressed_seconds: tuple[float, ...] = ()
    stated: EarlyStatements | None = None


class RunReports(NamedTuple):
    # With the room's time, which needs no revision of its own: the audit record names who pressed.
    analysis: Report
    # With the other statements too.
    edited: Report
    # Why something was left out.
    refusal: str | None


def fetch_early_input(connection: sa.Connection, row: ProcedureRow) -> EarlyInput:
    if row.latest_revision:
        return EarlyInput()
    pressed_seconds = tuple(stated_times_seconds(row.cecum_presses))
    return EarlyInput(pressed_seconds, fetch_early(connection, row.id))


def apply_early_input(report: Report, early: EarlyInput, build: _Build) -> RunReports:
    def build_pressed(statements: Statements) -> Report:
        if report.problem:
            # A report with a problem checks no time. An impossible time would later keep a
            # reviewer from stating "same exam".
            build(statements.model_copy(update={"same_exam": True}))
        return build(statements)

    def build_stated(statements: Statements) -> Report:
        # An early statement is one that is set, or one that the procedure was created with.
        names = {*statements.model_dump(exclude_defaults=True), *PROCEDURE_STATEMENTS}
        merged = merge_statements(analysis.statements, statements, names)
        check_against_report(merged, analysis)
        return build(merged)

    pressed = (statements_with_cecum(report, each) for each in early.pressed_seconds)
    analysis, press_refusal = _first_possible(pressed, build_pressed, report)
    stated = _with_fewer_times(early.stated.statements, analysis) if early.stated else ()
    edited, stated_refusal = _first_possible(stated, build_stated, analysis)
    if press_refusal:
        press_refusal = f'the room pressed "Cecum reached", but {press_refusal}'
    refusal = "; ".join(filter(None, (press_refusal, stated_refusal)))
    return RunReports(analysis, edited, refusal or None)


def add_run_revisions(
    connection: sa.Connection, row: ProcedureRow, early: EarlyInput, reports: RunReports
) -> None:
    """Store the reports of the procedure's current run, and the refusal for the reviewer."""
    origin = Origin.REANALYSIS if row.latest_revision else Origin.ANALYSIS
    add_revision(connection, row.id, reports.analysis, row.run_number, origin, row.run_author)
    if early.stated and reports.edited != reports.analysis:
        # A revision of their own names the person who made the early statements.
        author = early.stated.author
        add_revision(connection, row.id, reports.edited, row.run_number, Origin.EDIT, author)
    if early.stated or reports.refusal:
        stated = early.stated or EarlyStatements(Statements(), author="")
        store_early(connection, row.id, stated._replace(refusal=reports.refusal))


def _first_possible(
    choices: Iterable[Statements], build: _Build, default: Report
) -> tuple[Report, str | None]:
    """The report of the first choice that the video allows, and why the first of all was not."""
    refusal = None
    for statements in choices:
        try:
            return build(statements), refusal
        except (RefusedError, ApiError) as error:
            if isinstance(error, ApiError) and error.is_outage:
                raise
            refusal = refusal or error.message
    return default, refusal


def _with_fewer_times(stated: Statements, first: Report) -> Iterator[Statements]:
    """The statements whole, then without findings' times beyond the video, then only findings."""
    end_seconds = first.start_seconds + first.duration_seconds

    def is_recorded(at_seconds: float | None) -> bool:
        return at_seconds is not None and first.start_seconds <= at_seconds < end_seconds

    lesions = tuple(
        each if is_recorded(each.at_seconds) else each.model_copy(update={"at_seconds": None})
        for each in stated.lesions
    )
    photographs = tuple(each for each in stated.photographs if is_recorded(each.at_seconds))
    recorded = stated.model_copy(update={"lesions": lesions, "photographs": photographs})
    yield stated
    yield recorded
    yield Statements(**recorded.model_dump(include=set(KEPT_STATEMENTS)))
