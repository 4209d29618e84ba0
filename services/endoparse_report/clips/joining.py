"""Joins the clips of one exam into one procedure: by itself where that is safe, or when asked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.clips import ClipDescription, ClipSource, ClipToJoin, WhyAsked
from endoparse_api.resources.procedures import Exclusion, State
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.analysis.runs import RunTracker
from endoparse_report.clips import pairs
from endoparse_report.clips.arranging import arrange, put_in_order, touching_pairs
from endoparse_report.clips.judging import find_seams, judge, name_different_patients
from endoparse_report.clips.relatives import (
    Analysed,
    fetch_analysed,
    fetch_relatives,
    has_neighbour,
    precedence,
)
from endoparse_report.clips.store import ACTOR, mark_due, parse_clips
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.orders.meeting import meet_order
from endoparse_report.procedures.context_changes import Author, store_context
from endoparse_report.procedures.etags import require_current_etag
from endoparse_report.procedures.store import (
    ProcedureStore,
    fetch_procedure,
    parse_context,
    parse_fields,
    update,
)
from endoparse_report.review.revisions import is_signed
from endoparse_report.tables import ClipRow, ProcedureRow
from endoparse_runtime.joined_recordings import recording_id
from endoparse_runtime.persistence.rows import fetch_all

_JOINED = "Joined into another procedure as one of its clips"


class Joining:
    """Every change holds the matching lock, so two replicas never join one clip twice."""

    def __init__(self, store: ProcedureStore, runs: RunTracker, outbox: Outbox) -> None:
        self._store, self._runs, self._outbox = store, runs, outbox

    def describe(self, procedure_id: str, description: ClipDescription) -> None:
        with self._store.lock(procedure_id, as_created=True) as (connection, row):
            fields = parse_fields(row)
            if fields.from_seconds or fields.to_seconds:
                raise ApiError(ErrorReason.WRONG_STATE, "a clip must be analysed whole")
            if row.run_number:
                return
            connection.execute(sa.delete(ClipRow).filter_by(procedure_id=row.id))
            values = description.model_dump(mode="json") | {"procedure_id": row.id}
            connection.execute(sa.insert(ClipRow), values)
            # The report of a study's second clip must not go out before the clips are compared.
            is_held = description.source is ClipSource.STUDY and has_neighbour(connection, row)
            update(connection, row.id, is_held=is_held)

    def settle(self, procedure_id: str) -> bool:
        """Join the procedure with its relatives, or store the questions about them.

        Return False if that has to wait for an analysis.
        """
        with self._lock(procedure_id) as (connection, row, relatives):
            if row.state == State.PROCESSING:
                return False
            if self._release_unused(connection, row):
                return False
            if any(each.state == State.PROCESSING for each in relatives):
                return False
            if row.latest_revision and _is_joinable(row):
                ours = fetch_analysed(connection, row)
                others = [fetch_analysed(connection, r) for r in relatives if r.latest_revision]
                if sure := [each for each in others if _compare(connection, ours, each)]:
                    remaining, *rest = sorted([ours, *sure], key=lambda each: precedence(each.row))
                    if added := [each for each in rest if _compare(connection, remaining, each)]:
                        self._join(connection, remaining, added, ACTOR)
                        return False
            for each in (row, *relatives):
                self._refresh_hold(connection, each.id)
            return True

    def join(self, procedure_id: str, request: ClipToJoin, actor: str) -> str:
        """Return the id of the procedure that remains."""
        other_id = str(request.other_id)
        with self._lock(procedure_id, other_id) as (connection, row, _):
            other = fetch_procedure(connection, other_id)
            if row.joined_into == other.id or other.joined_into == row.id:
                return other.id if row.joined_into else row.id
            require_current_etag(row, request.etag)
            _require_question(connection, row, other)
            if State.PROCESSING in (row.state, other.state):
                raise ApiError(ErrorReason.WRONG_STATE, "one of the procedures is being analysed")
            if name_different_patients(row, other):
                message = "the procedures name different patients; correct one of them first"
                raise ApiError(ErrorReason.WRONG_STATE, message)
            remaining, added = (
                fetch_analysed(connection, each) for each in sorted((row, other), key=precedence)
            )
            self._join(connection, remaining, [added], actor, has_no_break=request.has_no_break)
            return remaining.row.id

    def keep_apart(self, procedure_id: str, other_id: str, actor: str) -> None:
        with self._lock(procedure_id, other_id) as (connection, row, _):
            other = fetch_procedure(connection, other_id)
            why = _require_question(connection, row, other)
            pairs.store_pair(connection, row.id, other.id, why, is_kept_apart=True)
            for each in (row, other):
                self._refresh_hold(connection, each.id)
                mark_due(connection, each.id)
            audit.record(connection, actor, audit.Action.KEEP_CLIP_APART, row.id, other.id)

    @contextmanager
    def _lock(
        self, procedure_id: str, *more_ids: str
    ) -> Iterator[tuple[sa.Connection, ProcedureRow, Sequence[ProcedureRow]]]:
        """Lock the procedure, those that were joined into it, and its relatives."""
        own_id = self._store.row(procedure_id).id
        ids = {own_id, *more_ids}
        while True:
            is_wanted = ProcedureRow.id.in_(ids) | (ProcedureRow.joined_into == own_id)
            with self._store.lock_all(is_wanted) as (connection, _):
                row = fetch_procedure(connection, own_id)
                relatives = fetch_relatives(connection, row)
                if all(each.id in ids for each in relatives):
                    yield connection, row, relatives
                    return
            ids |= {each.id for each in relatives}

    def _join(
        self,
        connection: sa.Connection,
        remaining: Analysed,
        added: Sequence[Analysed],
        actor: str,
        *,
        has_no_break: bool = False,
    ) -> None:
        everything, id = (remaining, *added), remaining.row.id
        ordered = put_in_order(clip for each in everything for clip in each.arrivals).arrivals
        unbroken = {pair for each in everything for pair in touching_pairs(each.clips)}
        if has_no_break:
            unbroken |= {(a.id, b.id) for each in added for a, b in find_seams(ordered, each)}
        clips = arrange(ordered, unbroken)
        for each in added:
            pairs.delete_pairs(connection, remaining.ids, each.ids)
            self._absorb(connection, fetch_procedure(connection, id), each.row, actor)
        recordings = {*(remaining.row.joined_recordings or ()), recording_id(id, clips)}
        update(connection, id, joined_recordings=sorted(recordings))
        self._runs.start_stored(
            connection, fetch_procedure(connection, id), None, actor, clips=clips
        )
        audit.record(connection, actor, audit.Action.JOIN_CLIP, *(e.row.id for e in everything))

    def _absorb(
        self, connection: sa.Connection, remaining: ProcedureRow, added: ProcedureRow, actor: str
    ) -> None:
        author = fetch_author_name(connection, actor)
        exclusion = Exclusion(reason=_JOINED, author=author, created_at=datetime.now(UTC))
        update(
            connection,
            added.id,
            joined_into=remaining.id,
            exclusion=exclusion.model_dump(mode="json"),
            context_number=added.context_number + 1,
            # Its video now expires with that of the remaining procedure.
            kept_since_epoch_seconds=None,
        )
        self._outbox.reconcile(connection, added.id)
        # The id that an order's caller was given must lead to the report.
        waiting = sa.update(ProcedureRow).filter_by(replaced_by=added.id)
        connection.execute(waiting.values(replaced_by=remaining.id))
        digests = {*(remaining.header_digests or ()), *(added.header_digests or ())}
        update(connection, remaining.id, header_digests=sorted(digests) or None)
        if is_signed(remaining):
            return
        old = parse_context(remaining)
        missing = {
            name: value for name, value in parse_context(added) if getattr(old, name) is None
        }
        if (new := old.model_copy(update=missing)) != old:
            store_context(connection, remaining, new, Author(actor), is_same_person=True)
            meet_order(connection, remaining.id, actor)
            self._outbox.reconcile(connection, remaining.id)

    def _release_unused(self, connection: sa.Connection, row: ProcedureRow) -> bool:
        """Undo each join that the latest revision lacks. Return whether there was one."""
        used = {id for clip in parse_clips(row) for id in (clip.id, *clip.replaces)}
        joined = fetch_all(connection, sa.select(ProcedureRow).filter_by(joined_into=row.id))
        unused = [each for each in joined if each.id not in used]
        for each in unused:
            update(
                connection,
                each.id,
                joined_into=None,
                exclusion=None,
                is_held=True,
                context_number=each.context_number + 1,
                kept_since_epoch_seconds=row.kept_since_epoch_seconds,
            )
            pairs.store_pair(connection, row.id, each.id, WhyAsked.UNDONE)
            mark_due(connection, each.id)
            audit.record(connection, ACTOR, audit.Action.RELEASE_CLIP, each.id)
        return bool(unused)

    def _refresh_hold(self, connection: sa.Connection, procedure_id: str) -> None:
        row = fetch_procedure(connection, procedure_id)
        if (is_held := pairs.must_wait(connection, row)) != row.is_held:
            update(connection, row.id, is_held=is_held)
            mark_due(connection, row.id)
            self._outbox.reconcile(connection, row.id)


def _is_joinable(row: ProcedureRow) -> bool:
    return not (row.exclusion or row.is_split or row.is_recording_expired)


def _compare(connection: sa.Connection, one: Analysed, other: Analysed) -> bool:
    """Return whether the server may join the two. If a person must say, store the question."""
    ids = one.row.id, other.row.id
    if lasting := pairs.fetch_lasting_pair(connection, one.ids, other.ids):
        pairs.store_pair(connection, *ids, lasting.reason, is_kept_apart=lasting.is_kept_apart)
        return False
    verdict = judge(*sorted((one, other), key=lambda each: precedence(each.row)))
    if verdict and verdict.why_asked:
        pairs.store_pair(connection, *ids, verdict.why_asked)
        return False
    pairs.delete_pairs(connection, ids[:1], ids[1:])
    return verdict is not None


def _require_question(connection: sa.Connection, row: ProcedureRow, other: ProcedureRow) -> str:
    """Return why a person is asked about the two."""
    for pair, each in pairs.fetch_open_pairs(connection, row):
        if each.id == other.id:
            return pair.reason
    message = "there is no open question about these two procedures"
    raise ApiError(ErrorReason.WRONG_STATE, message)
