"""Accounts: what each person who signs in is called, and which endoscopist they are."""

from collections.abc import Mapping

import sqlalchemy as sa

from endoparse.context import Provider
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.access import Account, AccountLink, Accounts
from endoparse_api.resources.endoscopists import Endoscopist
from endoparse_report.access import audit
from endoparse_report.endoscopists.roster import fetch_endoscopists
from endoparse_report.tables import AccountRow, EndoscopistRow
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all, fetch_first
from endoparse_runtime.rpc.caller import Caller

_LOCK = "accounts"


def remember_person(database: Database, caller: Caller) -> None:
    """Store the name in the caller's token, so that what they do next is stored in that name."""
    if caller.person is None:
        return
    person = caller.person.model_dump(exclude_none=True)
    with database.reading() as connection:
        row = _fetch_account(connection, caller.actor)
    if row is None or row.person != person:
        with database.writing(_LOCK) as connection:
            _store(connection, caller.actor, person=person)


def fetch_author_name(connection: sa.Connection, actor: str) -> str:
    """What readers are shown as the author: the person's name if it is known, or else the actor."""
    return _parse_person(_fetch_account(connection, actor)).full_name or actor


def fetch_signer(connection: sa.Connection, actor: str) -> Provider | None:
    """The signer's name and staff id. None if the name is not known, as with a key."""
    row = _fetch_account(connection, actor)
    person = _parse_person(row)
    if row is None or not person.full_name:
        return None
    if not person.id and row.endoscopist_id:
        linked = fetch_endoscopists(connection).get(row.endoscopist_id)
        return person.model_copy(update={"id": linked.staff_id if linked else None})
    return person


def find_endoscopist_id(connection: sa.Connection, actor: str) -> str | None:
    """The endoscopist whom an administrator linked, or else the one with the token's staff id.

    Names are never compared, because two people can share one.
    """
    row = _fetch_account(connection, actor)
    if row and row.endoscopist_id:
        return row.endoscopist_id
    if not (staff_id := _parse_person(row).id):
        return None
    found = connection.scalars(sa.select(EndoscopistRow.id).filter_by(staff_id=staff_id)).all()
    return found[0] if len(found) == 1 else None


def list_accounts(database: Database) -> Accounts:
    with database.reading() as connection:
        people = fetch_endoscopists(connection)
        rows = fetch_all(connection, sa.select(AccountRow))
        found = [_account(connection, row, people) for row in rows]
    return Accounts(accounts=sorted(found, key=lambda each: (each.name or each.actor).casefold()))


def link_account(database: Database, link: AccountLink, actor: str) -> Account:
    """Link the account to an endoscopist, or unlink it. It need not have signed in yet."""
    endoscopist_id = str(link.endoscopist_id) if link.endoscopist_id else None
    with database.writing(_LOCK) as connection:
        people = fetch_endoscopists(connection)
        if endoscopist_id and endoscopist_id not in people:
            raise ApiError(ErrorReason.NOT_FOUND, "there is no such endoscopist")
        _store(connection, link.actor, endoscopist_id=endoscopist_id)
        if endoscopist_id:
            audit.record(connection, actor, audit.Action.LINK_ACCOUNT, link.actor, endoscopist_id)
        else:
            audit.record(connection, actor, audit.Action.UNLINK_ACCOUNT, link.actor)
        (row,) = fetch_all(connection, sa.select(AccountRow).filter_by(actor=link.actor))
        return _account(connection, row, people)


def _account(
    connection: sa.Connection, row: AccountRow, people: Mapping[str, Endoscopist]
) -> Account:
    person = _parse_person(row)
    endoscopist = people.get(find_endoscopist_id(connection, row.actor) or "")
    return Account(
        actor=row.actor,
        name=person.full_name,
        staff_id=person.id,
        endoscopist_id=endoscopist.id if endoscopist else row.endoscopist_id,
        endoscopist=endoscopist.name if endoscopist else None,
        is_linked=row.endoscopist_id is not None,
    )


def _fetch_account(connection: sa.Connection, actor: str) -> AccountRow | None:
    return fetch_first(connection, sa.select(AccountRow).filter_by(actor=actor))


def _parse_person(row: AccountRow | None) -> Provider:
    return Provider.model_validate((row and row.person) or {})


def _store(connection: sa.Connection, actor: str, **values: object) -> None:
    if not connection.execute(sa.update(AccountRow).filter_by(actor=actor), values).rowcount:
        connection.execute(sa.insert(AccountRow), {"actor": actor, **values})
