"""Reads the roster.

A procedure stores the name as it was written, and that name's `spelling_id`. A merge only says that
one spelling belongs to another's person, so it changes no procedure and can be undone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

import sqlalchemy as sa

from endoparse.cohort.names import may_be_same_person, preferred_spellings, spelling_id
from endoparse_api.resources.endoscopists import Endoscopist, LikelyMatch, Roster, Spelling
from endoparse_report.tables import EndoscopistRow, ProcedureRow
from endoparse_runtime.persistence.rows import fetch_all


def fetch_endoscopists(connection: sa.Connection) -> dict[str, Endoscopist]:
    """Every endoscopist, by the id of each of their spellings."""
    rows = {row.id: row for row in fetch_all(connection, sa.select(EndoscopistRow))}
    merges = {row.id: row.merged_into for row in rows.values() if row.merged_into}
    written = sa.select(ProcedureRow.endoscopist, sa.func.count()).where(
        ~ProcedureRow.is_split, ProcedureRow.replaced_by.is_(None)
    )
    found = connection.execute(written.group_by(ProcedureRow.endoscopist))
    by_name = {name: count for name, count in found if name}
    counts: Counter[str] = Counter()
    for name, count in by_name.items():
        counts[spelling_id(name)] += count
    names = {row.id: row.spelling for row in rows.values()} | preferred_spellings(by_name)
    by_person = defaultdict(list)
    for each in sorted(names, key=lambda each: (each in merges, names[each].casefold())):
        spelling = Spelling(id=each, name=names[each], procedures=counts[each])
        by_person[_person_id(each, merges)].append(spelling)
    people = [_endoscopist(spellings, rows) for spellings in by_person.values()]
    return {spelling.id: person for person in people for spelling in person.spellings}


def find_endoscopist(people: Mapping[str, Endoscopist], name_or_id: str) -> Endoscopist | None:
    return people.get(name_or_id) or people.get(spelling_id(name_or_id))


def names_endoscopist(connection: sa.Connection, name_or_id: str) -> sa.ColumnElement[bool]:
    """Whether a procedure names this endoscopist in any spelling. It reads only the merges."""
    query = sa.select(EndoscopistRow.id, EndoscopistRow.merged_into)
    merges = {each: into for each, into in connection.execute(query) if into}
    wanted = {_person_id(each, merges) for each in (name_or_id, spelling_id(name_or_id))}
    merged = {each for each in merges if _person_id(each, merges) in wanted}
    return ProcedureRow.endoscopist_spelling_id.in_(wanted | merged)


def build_roster(people: Iterable[Endoscopist]) -> Roster:
    listed = {
        each.id: each
        for each in sorted(people, key=lambda each: each.name.casefold())
        if is_listed(each)
    }
    busiest_first = sorted(listed.values(), key=lambda each: -each.procedures)
    matches = [
        LikelyMatch(endoscopist_id=other.id, into=one.id)
        for one, other in combinations(busiest_first, 2)
        if not are_known_to_differ(one, other)
        and any(may_be_same_person(a.name, b.name) for a in one.spellings for b in other.spellings)
    ]
    return Roster(endoscopists=tuple(listed.values()), likely_matches=matches)


def is_listed(person: Endoscopist) -> bool:
    """A name that no procedure has any longer is left out, unless someone has added to it."""
    return bool(person.procedures or person.staff_id or len(person.spellings) > 1)


def are_known_to_differ(one: Endoscopist, other: Endoscopist) -> bool:
    return bool(one.staff_id and other.staff_id and one.staff_id != other.staff_id)


def _person_id(spelling: str, merges: Mapping[str, str]) -> str:
    while spelling in merges:
        spelling = merges[spelling]
    return spelling


def _endoscopist(spellings: list[Spelling], rows: Mapping[str, EndoscopistRow]) -> Endoscopist:
    first, stored = spellings[0], [rows[each.id] for each in spellings if each.id in rows]
    chosen = rows[first.id].name if first.id in rows else None
    # An undone merge may have taken away the spelling of the chosen name.
    is_own = chosen and any(spelling_id(chosen) == each.id for each in spellings)
    return Endoscopist(
        id=first.id,
        name=chosen if is_own else first.name,
        staff_id=next((row.staff_id for row in stored if row.staff_id), None),
        procedures=sum(each.procedures for each in spellings),
        spellings=spellings,
    )
