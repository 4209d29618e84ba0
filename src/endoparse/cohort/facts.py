"""The values from a report that cohort figures need. They are stored as JSON."""

from typing import Self

from pydantic import Field

from endoparse.quality.definitions import MEASURES, Category
from endoparse.record import Record
from endoparse.report import Report, Status
from endoparse.timeline.labels import SITES

_KEPT = {*SITES, *(name for name, each in MEASURES.items() if Category.COHORT in each.categories)}


class Facts(Record):
    is_signed: bool = False
    had_intervention: bool | None = None
    # By the name of a measure or site. A value that is not measurable is left out.
    values: dict[str, bool | float] = Field(default_factory=dict)

    @classmethod
    def from_report(cls, report: Report) -> Self:
        found = (report.measures | report.sites).items()
        return cls(
            is_signed=report.status is not Status.PRELIMINARY,
            had_intervention=report.statements.had_intervention,
            values={k: each.value for k, each in found if k in _KEPT and each.value is not None},
        )
