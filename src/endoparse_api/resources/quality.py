"""Quality figures over many procedures."""

from typing import Literal

from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.table import Row
from endoparse.context import Text
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse_api.resources.common import Moment, RequestRecord


class QualityQuery(RequestRecord):
    procedure: Procedure
    group_by: Literal["unit", "endoscopist"] | None = None
    guideline: Guideline | None = None
    unit: Text | None = None
    endoscopist: Text | None = None
    performed_from: Moment | None = None
    performed_before: Moment | None = None


class Quality(Record):
    guideline: Guideline
    rows: tuple[Row, ...]
    undated: int
    duplicates: int
    excluded: int = 0
