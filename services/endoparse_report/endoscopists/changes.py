"""Changes the roster: names, staff ids, merges and their undoing."""

from collections.abc import Mapping

import sqlalchemy as sa

from endoparse.cohort.names import may_be_same_person, spelling_id
from endoparse.context import Provider
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.endoscopists import Endoscopist, EndoscopistDetails
from endoparse_report.access import audit
from endoparse_report.endoscopists.roster import (
    are_known_to_differ,
    fetch_endoscopists,
    is_listed,
)
from endoparse_report.tables import EndoscopistRow
from endoparse_runtime.persistence.database import Database

# All changes share one lock. Otherwise two merges at once could each point at the other.
ROSTER_LOCK = "endoscopists"


def update_endoscopist(
    database: Database, endoscopist_id: str, details: EndoscopistDetails, actor: str
) -> Endoscopist:
    with database.writing(ROSTER_LOCK) as connection:
        people = fetch_endoscopists(connection)
        person, name_id = _require_person(people, endoscopist_id), spelling_id(details.name)
        others = {k: each for k, each in people.items() if each is not person and is_listed(each)}
        if name_id in others:
            message = "another endoscopist has this name; merge the two if they are one person"
            raise ApiError(ErrorReason.ALREADY_EXISTS, message)
        if details.staff_id and any(each.staff_id == details.staff_id for each in others.values()):
            message = "another endoscopist has this staff id; merge the two if they are one person"
            raise ApiError(ErrorReason.ALREADY_EXISTS, message)
        own_ids = [each.id for each in person.spellings]
        if name_id not in own_ids:
            _store(connection, name_id, details.name, merged_into=person.id)
        _store(connection, person.id, person.spellings[0].name, name=details.name)
        # A staff id that came with a merge stays on its own row, so that an undo returns it.
        if details.staff_id != person.staff_id:
            own_rows = sa.update(EndoscopistRow).where(EndoscopistRow.id.in_(own_ids))
            connection.execute(own_rows.values(staff_id=None))
            _store(connection, person.id, person.spellings[0].name, staff_id=details.staff_id)
        audit.record(connection, actor, audit.Action.UPDATE_ENDOSCOPIST, person.id)
        return fetch_endoscopists(connection)[person.id]


def merge_endoscopist(
    database: Database, endoscopist_id: str, into_id: str, actor: str
) -> Endoscopist:
    if endoscopist_id == into_id:
        raise ApiError(ErrorReason.INVALID_ARGUMENT, "choose two different endoscopists")
    with database.writing(ROSTER_LOCK) as connection:
        people = fetch_endoscopists(connection)
        into = _require_person(people, into_id)
        if people.get(endoscopist_id) is into:
            return into
        merged = _require_person(people, endoscopist_id)
        if are_known_to_differ(merged, into):
            raise ApiError(ErrorReason.WRONG_STATE, "the two have different staff ids")
        _store(connection, into.id, into.spellings[0].name)
        _store(connection, merged.id, merged.spellings[0].name, merged_into=into.id)
        audit.record(connection, actor, audit.Action.MERGE_ENDOSCOPIST, merged.id, into.id)
        return fetch_endoscopists(connection)[into.id]


def unmerge_endoscopist(database: Database, endoscopist_id: str, actor: str) -> Endoscopist:
    """The spellings that had been merged into this one leave with it."""
    with database.writing(ROSTER_LOCK) as connection:
        person = _require_spelling(fetch_endoscopists(connection), endoscopist_id)
        if person.id == endoscopist_id:
            return person
        row = sa.update(EndoscopistRow).where(EndoscopistRow.id == endoscopist_id)
        connection.execute(row.values(merged_into=None))
        audit.record(connection, actor, audit.Action.UNMERGE_ENDOSCOPIST, endoscopist_id, person.id)
        return fetch_endoscopists(connection)[endoscopist_id]


def name_provider(connection: sa.Connection, provider: Provider, name: str | None) -> str | None:
    """Return the name to write in a procedure, and put the provider's id on the roster.

    The id decides only where the names do not contradict it, because two hospitals may issue the
    same id. No two names are merged. The caller holds `ROSTER_LOCK`.
    """
    name, staff_id = name or provider.full_name, provider.id
    if not staff_id:
        return name
    known = sa.select(EndoscopistRow.id).filter_by(id=spelling_id(name or ""), staff_id=staff_id)
    if connection.scalar(known):
        return name
    people = fetch_endoscopists(connection)
    namesake = people.get(spelling_id(name or staff_id))
    if holder := next((each for each in people.values() if each.staff_id == staff_id), None):
        names = [each.name for each in holder.spellings]
        if not name or any(may_be_same_person(name, each) for each in names):
            return holder.name
    name = name or staff_id
    if namesake and namesake.staff_id:
        # Two people with one name must not share their figures.
        name, namesake = f"{name[:180]} ({staff_id[:64]})", None
    # An id with no name is written as it is, and stays free for the person who has it.
    if not holder and name != staff_id:
        spelling = namesake.spellings[0].name if namesake else name
        _store(connection, spelling_id(spelling), spelling, staff_id=staff_id)
    return name


def _require_spelling(people: Mapping[str, Endoscopist], endoscopist_id: str) -> Endoscopist:
    if endoscopist_id not in people:
        raise ApiError(ErrorReason.NOT_FOUND, "there is no such endoscopist")
    return people[endoscopist_id]


def _require_person(people: Mapping[str, Endoscopist], endoscopist_id: str) -> Endoscopist:
    person = _require_spelling(people, endoscopist_id)
    if person.id != endoscopist_id:
        message = "the endoscopist has been merged into another; load the roster again"
        raise ApiError(ErrorReason.WRONG_STATE, message)
    return person


def _store(connection: sa.Connection, row_id: str, spelling: str, **values: str | None) -> None:
    columns = {"spelling": spelling, **values}
    row = sa.update(EndoscopistRow).where(EndoscopistRow.id == row_id)
    if not connection.execute(row.values(columns)).rowcount:
        connection.execute(sa.insert(EndoscopistRow).values(id=row_id, **columns))
