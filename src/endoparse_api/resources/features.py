"""The backfill, which makes features for a procedure that has none."""

from enum import StrEnum

from endoparse.record import Record
from endoparse_api.resources.common import Failure


class BackfillState(StrEnum):
    STORED = "stored"
    MISSING = "missing"
    # A backfill or an analysis is running.
    RUNNING = "running"
    FAILED = "failed"
    # In the other states, the features cannot be made.
    EXPIRED = "expired"
    SPLIT = "split"
    NOT_ANALYSED = "not_analysed"


class Backfill(Record):
    state: BackfillState
    model: str
    error: Failure | None = None
