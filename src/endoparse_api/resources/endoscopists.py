"""The roster of endoscopists."""

from uuid import UUID

from endoparse.context import Text
from endoparse.record import Record
from endoparse_api.resources.common import RequestRecord


class Spelling(Record):
    id: str
    name: str
    procedures: int


class Endoscopist(Record):
    id: str
    name: str
    staff_id: str | None
    procedures: int
    # The first has the person's id. The others were merged into it.
    spellings: tuple[Spelling, ...]


class LikelyMatch(Record):
    endoscopist_id: str
    into: str


class Roster(Record):
    endoscopists: tuple[Endoscopist, ...]
    likely_matches: tuple[LikelyMatch, ...]


class EndoscopistDetails(RequestRecord):
    name: Text
    staff_id: Text | None = None


class Merge(RequestRecord):
    into: UUID
