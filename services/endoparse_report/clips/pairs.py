"""Stores the questions about two procedures, and which of the two is held back meanwhile."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from endoparse_api.resources.clips import ClipQuestion, WhyAsked
from endoparse_report.clips.arranging import put_in_order, trusted_gap_seconds
from endoparse_report.clips.judging import find_seams, holds_back
from endoparse_report.clips.relatives import fetch_analysed, precedence
from endoparse_report.clips.store import OPEN_PAIRS, fetch_clip
from endoparse_report.procedures.store import fetch_procedure
from endoparse_report.tables import ClipPairRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


def is_between(ids: Collection[str], other_ids: Collection[str]) -> sa.ColumnElement[bool]:
    first, second = ClipPairRow.procedure_id, ClipPairRow.other_id
    return (first.in_(ids) & second.in_(other_ids)) | (first.in_(other_ids) & second.in_(ids))


def store_pair(
    connection: sa.Connection, id: str, other_id: str, why: str, *, is_kept_apart: bool = False
) -> None:
    delete_pairs(connection, [id], [other_id])
    key = {"procedure_id": min(id, other_id), "other_id": max(id, other_id)}
    connection.execute(
        sa.insert(ClipPairRow), key | {"reason": why, "is_kept_apart": is_kept_apart}
    )


def delete_pairs(connection: sa.Connection, ids: Collection[str], others: Collection[str]) -> None:
    connection.execute(sa.delete(ClipPairRow).where(is_between(ids, others)))


def fetch_lasting_pair(
    connection: sa.Connection, ids: Collection[str], other_ids: Collection[str]
) -> ClipPairRow | None:
    """A decision or an undone join between any clips of the two, which the server must respect."""
    is_lasting = ClipPairRow.is_kept_apart | (ClipPairRow.reason == WhyAsked.UNDONE)
    query = sa.select(ClipPairRow).where(is_between(ids, other_ids), is_lasting)
    return max(fetch_all(connection, query), key=lambda each: each.is_kept_apart, default=None)


def fetch_open_pairs(
    connection: sa.Connection, row: ProcedureRow
) -> Sequence[tuple[ClipPairRow, ProcedureRow]]:
    """Each pair that the procedure is in, with the other procedure."""
    is_own = (ClipPairRow.procedure_id == row.id) | (ClipPairRow.other_id == row.id)
    found = [
        (pair, fetch_procedure(connection, ({pair.procedure_id, pair.other_id} - {row.id}).pop()))
        for pair in fetch_all(connection, OPEN_PAIRS.where(is_own))
    ]
    return sorted(found, key=lambda each: each[1].sequence)


def must_wait(connection: sa.Connection, row: ProcedureRow) -> bool:
    pairs = fetch_open_pairs(connection, row)
    return any(_held_id(connection, pair, row, other) == row.id for pair, other in pairs)


def fetch_questions(connection: sa.Connection, row: ProcedureRow) -> list[ClipQuestion]:
    questions = []
    for pair, other in fetch_open_pairs(connection, row):
        ours, theirs = fetch_analysed(connection, row), fetch_analysed(connection, other)
        seams = find_seams(put_in_order((*ours.arrivals, *theirs.arrivals)).arrivals, theirs)
        questions.append(
            ClipQuestion(
                other_id=other.id,
                reason=pair.reason,
                is_other_earlier=bool(seams) and seams[0][0].id in theirs.ids,
                gap_seconds=trusted_gap_seconds(*seams[0]) if seams else None,
                is_kept_apart=pair.is_kept_apart,
                held_id=_held_id(connection, pair, row, other),
            )
        )
    return questions


def _held_id(
    connection: sa.Connection, pair: ClipPairRow, one: ProcedureRow, other: ProcedureRow
) -> str | None:
    clip = fetch_clip(connection, one.id)
    is_held = clip and not pair.is_kept_apart and holds_back(clip.source, pair.reason)
    return max(one, other, key=precedence).id if is_held else None
