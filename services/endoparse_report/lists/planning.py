"""Reads a list, and finds each row's procedure. Nothing is changed."""

import uuid
from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context
from endoparse.errors import Cause, RefusedError
from endoparse.lists.listed import ListEntry
from endoparse.lists.matching import match_list
from endoparse.lists.table import TableError, TableFile
from endoparse.lists.videos import Parts
from endoparse.lists.wording import describe_exam
from endoparse.timeline.labels import Procedure
from endoparse_api.resources.lists import (
    ListOptions,
    ListOutcome,
    ListPlan,
    PlannedEntry,
)
from endoparse_api.resources.procedures import State
from endoparse_report.access import audit
from endoparse_report.lists.list_state import (
    fetch_named,
    fetch_replaced,
    folder_digest,
    has_result,
    overlaps,
    parse_list_state,
    plan_merge,
)
from endoparse_report.procedures.search_text import folded_id
from endoparse_report.procedures.store import hash_lines, parse_context
from endoparse_report.tables import ProcedureRow, TombstoneRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all, fetch_first

_NAMESPACE = uuid.UUID("0b7e4c52-91d3-4f0a-b6a8-5d2c7e19f384")


class _UnusableError(Exception):
    """An entry can have no procedure. The message says why."""


def plan_list(
    database: Database,
    list_file: TableFile | None,
    lesions_file: TableFile | None,
    request: ListOptions,
    actor: str,
) -> ListPlan:
    offered = {each.path: each for each in request.videos}

    def video_seconds(cell: str, parts: Parts) -> float | None:
        lengths = [offered[part].duration_seconds for part in parts]
        if not parts:
            with database.reading() as connection:
                lengths = [row.end_seconds for row in fetch_named(connection, cell)]
            return max(filter(None, lengths), default=None)
        return sum(filter(None, lengths)) if all(lengths) else None

    try:
        matched = match_list(
            offered,
            list_file,
            lesions_file,
            procedure=request.procedure or Procedure.COLONOSCOPY,
            video_seconds=video_seconds,
        )
    except TableError as error:
        raise RefusedError(Cause.BAD_LIST, str(error)) from error
    fingerprints = [
        hash_lines(*(offered[part].fingerprint for part in each.parts)) if each.parts else None
        for each in matched.entries
    ]
    with database.reading() as connection:
        ids = _choose_ids(connection, matched.entries, fingerprints)
        planned = [
            _plan_entry(connection, *each, request.overwrite)
            for each in zip(matched.entries, fingerprints, ids, strict=True)
        ]
    found_ids = [str(each.procedure_id) for each in planned if each.state]
    audit.record_access(database, actor, audit.Action.READ_LIST, *found_ids)
    return ListPlan(**dict(matched) | {"entries": _refuse_shared(planned)})


def _choose_ids(
    connection: sa.Connection, entries: Sequence[ListEntry], fingerprints: Sequence[str | None]
) -> list[str | None]:
    """An id depends on the content, so that a repeat from any caller finds the same procedure.

    Copies of one file get an id each, and are then found to be duplicates like any others.
    """
    copies: dict[str, list[int]] = {}
    for at, (entry, fingerprint) in enumerate(zip(entries, fingerprints, strict=True)):
        if fingerprint:
            copies.setdefault(f"{fingerprint} {entry.procedure} {entry.span}", []).append(at)
    chosen: dict[int, str] = {}
    for key, positions in copies.items():
        free = [str(uuid.uuid5(_NAMESPACE, f"{key} {n}")) for n in range(len(positions))]
        # A copy keeps the procedure that has its name, even if the rows are in another order.
        for at in positions if len(positions) > 1 else ():
            named = [row.id for row in fetch_named(connection, entries[at].video) if row.id in free]
            if len(named) == 1:
                chosen[at] = free.pop(free.index(named[0]))
        others = sorted(set(positions) - chosen.keys(), key=lambda at: entries[at].parts)
        chosen |= dict(zip(others, free, strict=True))
    return [chosen.get(at) for at in range(len(entries))]


def _plan_entry(
    connection: sa.Connection,
    entry: ListEntry,
    fingerprint: str | None,
    procedure_id: str | None,
    overwrite: bool,
) -> PlannedEntry:
    if entry.problem:
        return PlannedEntry(entry=entry)
    try:
        if procedure_id:
            row = _fetch_by_id(connection, procedure_id)
        else:
            row = _fetch_without_video(connection, entry)
            procedure_id = row.id
        if row and (row.is_split or row.exclusion):
            what = "split; enter its exams there" if row.is_split else "excluded"
            raise _UnusableError(f"its procedure, {row.id}, has been {what}")
        replaced = [] if row else fetch_replaced(connection, entry, fingerprint, procedure_id)
        if (kept := next(filter(has_result, replaced), None)) and not overwrite:
            raise _UnusableError(
                f"it is procedure {kept.id} already, with another type, range or recording; "
                "overwrite to replace that"
            )
    except _UnusableError as error:
        return _with_problem(entry, str(error))
    planned = PlannedEntry(
        entry=entry,
        procedure_id=procedure_id,
        fingerprint=fingerprint,
        description=describe_exam(entry),
    )
    if row is None:
        changes = tuple(f"replaces procedure {each.id}" for each in replaced)
        return planned.model_copy(update={"outcome": ListOutcome(changes=changes)})
    merge = plan_merge(connection, row, entry, overwrite)
    outcome = ListOutcome(changes=merge.changes, held=merge.held)
    return planned.model_copy(update={"state": State(row.state), "outcome": outcome})


def _fetch_by_id(connection: sa.Connection, procedure_id: str) -> ProcedureRow | None:
    row = fetch_first(connection, sa.select(ProcedureRow).filter_by(id=procedure_id))
    if row is None and TombstoneRow.exists(connection, procedure_id):
        raise _UnusableError("its procedure was erased, and a list does not bring it back")
    return row


def _fetch_without_video(connection: sa.Connection, entry: ListEntry) -> ProcedureRow:
    """By the video's name, or else by the order. Nothing else that the row says may disagree."""
    listed, folder = entry.exam.context, folder_digest(entry.video)
    rows = [
        row
        for row in fetch_named(connection, entry.video)
        if not folder or parse_list_state(row).folder_digest in (None, folder)
    ]
    if not rows and listed.order_id:
        is_accession = ProcedureRow.folded_accession_number == folded_id(listed.order_id)
        query = sa.select(ProcedureRow).filter_by(is_split=False, replaced_by=None)
        query = query.where((ProcedureRow.order_id == listed.order_id) | is_accession)
        rows = list(fetch_all(connection, query.where(ProcedureRow.exclusion.is_(None))))
    if not rows:
        raise _UnusableError(f"no video is called {entry.video}, here or on the server")
    fitting = [row for row in rows if overlaps(row, entry) and _agree(listed, parse_context(row))]
    if not fitting:
        raise _UnusableError(
            "the server has this video under another patient, order or date; to correct that, "
            "send the list with its videos"
        )
    if len(fitting) > 1:
        raise _UnusableError("several procedures fit; give the patient, the order or the date")
    return fitting[0]


def _agree(listed: Context, stored: Context) -> bool:
    def differ(one: object, other: object) -> bool:
        return None not in (one, other) and one != other

    is_accession = listed.order_id == stored.accession_number
    is_other_order = differ(listed.order_id, stored.order_id) and not is_accession
    if differ(listed.patient_id, stored.patient_id) or is_other_order:
        return False
    days = (each.performed_at and each.performed_at.date() for each in (listed, stored))
    return bool(listed.order_id and stored.order_id) or not differ(*days)


def _refuse_shared(planned: Sequence[PlannedEntry]) -> list[PlannedEntry]:
    """Rows without videos may find the same procedure, or that of a row which has its video."""
    uses = Counter(each.procedure_id for each in planned)
    return [
        _with_problem(each.entry, "another row is about the same procedure")
        if each.procedure_id and uses[each.procedure_id] > 1 and not each.fingerprint
        else each
        for each in planned
    ]


def _with_problem(entry: ListEntry, problem: str) -> PlannedEntry:
    placed = f"{entry.place}: {problem}" if entry.place else problem
    return PlannedEntry(entry=entry.model_copy(update={"problem": placed}))
