"""Chooses which of the orders that share a procedure's number is the procedure's, if any is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from endoparse.context import Context
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse_api.resources.orders import OrderProblem
from endoparse_report.orders.comparing import compare, names_other_patient
from endoparse_report.procedures.patient_history import identity


class Offer(Record):
    """An order, or a procedure that waits for its recording, in the form that is compared."""

    id: str
    context: Context
    procedure: Procedure | None
    is_cancelled: bool = False
    source: str | None = None


class Dispute(Record):
    problem: OrderProblem
    offer_ids: tuple[str, ...]
    differing_fields: tuple[str, ...] = ()


class Choice(NamedTuple):
    offer: Offer
    # The procedure's context with what it takes from the offer.
    context: Context
    dispute: Dispute | None


def choose(
    own: Context,
    procedure: str,
    offers: Sequence[Offer],
    taken: Offer | None,
    settled_ids: Collection[str],
) -> Choice | None:
    """`taken` is the procedure's order as it last took it.

    A person has seen the offers in `settled_ids` and saved the context, so none is disputed again.
    """

    def judge(offer: Offer) -> Choice:
        earlier = taken if taken and taken.id == offer.id else None
        context, differing = compare(own, offer.context, earlier.context if earlier else None)
        is_other_type = offer.procedure not in (None, procedure, earlier and earlier.procedure)
        problems = {
            OrderProblem.CANCELLED: offer.is_cancelled and not (earlier and earlier.is_cancelled),
            OrderProblem.OTHER_PROCEDURE: is_other_type,
            OrderProblem.DETAILS_DIFFER: bool(differing),
        }
        problem = next((each for each, is_found in problems.items() if is_found), None)
        if not problem or offer.id in settled_ids:
            return Choice(offer, context, None)
        dispute = Dispute(problem=problem, offer_ids=(offer.id,), differing_fields=differing)
        return Choice(offer, own, dispute)

    def rank(choice: Choice) -> tuple[bool, ...]:
        offer = choice.offer
        is_taken = bool(taken and taken.id == offer.id)
        is_own_type = offer.procedure in (None, procedure)
        agrees = not compare(own, offer.context, None).differing_fields
        is_sound = choice.dispute is None
        return is_sound, is_sound and is_taken, not offer.is_cancelled, is_own_type, agrees

    fitting = [each for each in offers if not names_other_patient(own, each.context)]
    choices = sorted(map(judge, fitting or offers), key=rank, reverse=True)
    if not choices:
        return None
    # Neither an order's type nor its cancellation may decide between two patients.
    patients = {identity(each.offer.context.patient) for each in choices}
    rivals = [each for each in choices if len(patients) > 1 or rank(each) == rank(choices[0])]
    rival_ids = tuple(each.offer.id for each in rivals)
    is_decided = choices[0].offer.id == (taken and taken.id)
    is_settled = own.patient_id and set(rival_ids) <= set(settled_ids)
    if len(rivals) == 1 or is_decided or is_settled:
        return choices[0]
    dispute = Dispute(problem=OrderProblem.SEVERAL_ORDERS, offer_ids=rival_ids)
    return Choice(choices[0].offer, own, dispute)
