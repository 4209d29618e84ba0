"""Brings a recording and its order together, whichever of them came first.

`meet_order` looks only at what is stored, so it may be called after any change to either side. It
runs under the matching lock and the procedure's lock. The caller reconciles the outbox afterwards.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from endoparse.context import Context
from endoparse.record import Record
from endoparse_api.resources.orders import OrderMatch
from endoparse_api.resources.procedures import Match
from endoparse_report.access.audit import Action
from endoparse_report.orders.choosing import Choice, Dispute, Offer, choose
from endoparse_report.orders.comparing import folded_numbers, names_other_patient
from endoparse_report.orders.patients import with_present_id
from endoparse_report.orders.store import build_orders, fetch_order_rows, has_number
from endoparse_report.orders.waiting import (
    as_order,
    fetch_waiting,
    release_waiting,
    replace_waiting,
)
from endoparse_report.procedures.context_changes import Author, store_context
from endoparse_report.procedures.store import (
    context_from_fields,
    fetch_procedure,
    is_same_context,
    parse_context,
    update,
)
from endoparse_report.tables import OrderRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


class OrderLink(Record):
    # The order as the procedure last took it.
    taken: Offer | None = None
    dispute: Dispute | None = None
    # The offers that name another patient, and that a person has decided against.
    refused_ids: tuple[str, ...] = ()


def parse_link(row: ProcedureRow) -> OrderLink:
    return OrderLink.model_validate(row.order_link or {})


def meet_order(
    connection: sa.Connection, procedure_id: str, actor: str, settled: Dispute | None = None
) -> bool:
    """Take the order's details, or hold the procedure for a person. Return whether it changed.

    `settled` is the dispute that a person was shown, and has answered by saving the context.
    """
    row = fetch_procedure(connection, procedure_id, as_created=True)
    # A conflict of another cause comes first, because it may be about the order's number.
    if not row.run_number or row.is_split or row.recorded_contexts or row.conflicts_with:
        return False
    if not (row.order_link or folded_numbers(parse_context(row))):
        return False
    meeting = _Meeting(connection, row, actor, settled)
    meeting.take_order()
    if not meeting.dispute and meeting.replace_waiting():
        # The waiting procedure may have known the order's other number.
        meeting.take_order()
    return meeting.store()


def leave_order(connection: sa.Connection, row: ProcedureRow) -> None:
    """Call this when a person gives a procedure another patient or another order."""
    link = OrderLink(
        dispute=parse_link(row).dispute, refused_ids=release_waiting(connection, row.id)
    )
    _store_link(connection, row.id, link)


def fetch_order_match(connection: sa.Connection, row: ProcedureRow) -> OrderMatch:
    dispute = parse_link(row).dispute
    ids = dispute.offer_ids if dispute else [row.met_order]
    orders = build_orders(connection, fetch_order_rows(connection, OrderRow.id.in_(ids)))
    waiting = fetch_all(connection, sa.select(ProcedureRow).where(ProcedureRow.id.in_(ids)))
    return OrderMatch(
        orders=(
            *orders,
            *(as_order(each) for each in waiting if folded_numbers(parse_context(each))),
        ),
        problem=dispute and dispute.problem,
        differing_fields=dispute.differing_fields if dispute else (),
    )


class _Meeting:
    """Collects what a procedure takes, so that a signed report gets one correction."""

    def __init__(
        self, connection: sa.Connection, row: ProcedureRow, actor: str, settled: Dispute | None
    ) -> None:
        self._connection, self._row, self._author = connection, row, Author(actor)
        self._context, link = parse_context(row), parse_link(row)
        self._taken, self._refused_ids = link.taken, link.refused_ids
        self._settled_ids = settled.offer_ids if settled else ()
        self.dispute: Dispute | None = None

    def take_order(self) -> None:
        numbered = has_number(OrderRow, folded_numbers(self._context))
        offers = [
            Offer(context=context_from_fields(row.fields), **row.as_dict())
            for row in fetch_order_rows(self._connection, numbered)
        ]
        if choice := self._choose(offers):
            self._author = self._author._replace(source=choice.offer.source)
            self._taken = self._taken if choice.dispute else choice.offer
        else:
            self._taken = None

    def replace_waiting(self) -> bool:
        waiting = fetch_waiting(self._connection, self._row, folded_numbers(self._context))
        rows = {row.id: row for row in waiting}
        offers = [
            Offer(id=row.id, context=self._present_context(row), procedure=row.procedure)
            for row in waiting
        ]
        choice = self._choose(offers)
        if not choice or choice.dispute:
            return False
        replace_waiting(self._connection, self._row, rows[choice.offer.id], self._author.actor)
        self._author.record(self._connection, Action.REPLACE, choice.offer.id, self._row.id)
        return True

    def store(self) -> bool:
        connection, row, new = self._connection, self._row, self._context
        old, old_link = parse_context(row), parse_link(row)
        link = OrderLink(taken=self._taken, dispute=self.dispute, refused_ids=self._refused_ids)
        _store_link(connection, row.id, link)
        is_changed = not is_same_context(new, old)
        is_held = row.match == Match.CONFLICT
        if not is_changed and (link.dispute, bool(link.dispute)) == (old_link.dispute, is_held):
            return False
        # An order may add the id's authority. It never replaces an id.
        is_same_person = bool(old.patient_id)
        store_context(
            connection, row, new, self._author, is_same_person=is_same_person, ends_conflict=True
        )
        if link.dispute:
            update(connection, row.id, match=Match.CONFLICT, conflicts_with=None)
        action = Action.HOLD_FOR_ORDER if link.dispute else Action.MEET_ORDER
        self._author.record(connection, action, row.id)
        return True

    def _choose(self, offers: Sequence[Offer]) -> Choice | None:
        others = [each.id for each in offers if names_other_patient(self._context, each.context)]
        refused = {*self._refused_ids, *set(others).intersection(self._settled_ids)}
        self._refused_ids = tuple(sorted(refused))
        offers = [each for each in offers if not (each.id in others and each.id in refused)]
        choice = choose(self._context, self._row.procedure, offers, self._taken, self._settled_ids)
        if choice:
            self._context, self.dispute = choice.context, choice.dispute
        return choice

    def _present_context(self, waiting: ProcedureRow) -> Context:
        return with_present_id(self._connection, parse_context(waiting))[0]


def _store_link(connection: sa.Connection, procedure_id: str, link: OrderLink) -> None:
    stored = link.model_dump(mode="json", exclude_defaults=True) or None
    update(connection, procedure_id, order_link=stored, met_order=link.taken and link.taken.id)
