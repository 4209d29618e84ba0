"""A procedure's statements, whether or not it has a report yet."""

from endoparse.record import Record
from endoparse.timeline.timeline import Statements


class CurrentStatements(Record):
    statements: Statements
    # None while the statements wait for the first report.
    revision: int | None
    # Why the first report left out some of the statements that waited for it.
    refusal: str | None
