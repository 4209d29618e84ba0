"""The little of a report that a cohort needs. None is "not measurable"."""

from typing import Self

from pydantic import Field

from endoparse.record import Record
from endoparse.report import Report, Status
from endoparse.timeline.labels import SITES


class Facts(Record):
    is_signed: bool = False
    had_intervention: bool | None = None
    # By the report's names for its measures and sites.
    values: dict[str, bool | float] = Field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> Self:
        wanted = {*_MEASURES, *SITES, *(f"{site}_seconds" for site in SITES)}
        found = (report.measures | report.sites).items()
        return cls(
            is_signed=report.status is not Status.PRELIMINARY,
            had_intervention=report.statements.had_intervention,
            values={k: each.value for k, each in found if k in wanted and each.value is not None},
        )


_MEASURES = (
    "cecum_reached",
    "ileum_reached",
    "rectal_retroflexion_seen",
    "withdrawal_seconds",
    "procedure_seconds",
    "site_coverage",
    "informative_fraction",
)
