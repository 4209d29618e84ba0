"""Quality figures over many procedures, and the exams behind them."""

from datetime import date
from enum import StrEnum
from typing import Self

from pydantic import model_validator

from endoparse.cohort.guidelines import Guideline
from endoparse.cohort.indicators import INDICATORS
from endoparse.cohort.outcomes import ExamOutcome
from endoparse.cohort.statistics import Indicator
from endoparse.cohort.summary import GroupBy, IndicationFilter, QualityFilters
from endoparse.cohort.table import Review, Row
from endoparse.context import IndicationCategory, Patient, Text
from endoparse.record import Record
from endoparse.timeline.labels import Procedure
from endoparse_api.resources.common import Moment, PageQuery, RequestRecord


class CohortQuery(RequestRecord):
    """Which exams to count, and by which guideline."""

    procedure: Procedure
    guideline: Guideline | None = None
    unit: Text | None = None
    # An endoscopist's id, or any spelling of the name.
    endoscopist: Text | None = None
    performed_from: Moment | None = None
    performed_before: Moment | None = None
    indication_category: IndicationFilter | None = None
    review: Review | None = None
    without: GroupBy | None = None


class QualityQuery(CohortQuery):
    group_by: GroupBy | None = None


class ExamsQuery(CohortQuery):
    indicator: Text | None = None

    @model_validator(mode="after")
    def _check_indicator(self) -> Self:
        if self.indicator and self.indicator not in INDICATORS[self.procedure]:
            raise ValueError(f"{self.procedure} has no indicator of this name")
        return self


class ExamPageQuery(ExamsQuery, PageQuery):
    pass


class QualityFormat(StrEnum):
    FIGURES_CSV = "figures_csv"
    EXAMS_CSV = "exams_csv"
    SUMMARY_HTML = "summary_html"
    FEEDBACK_HTML = "feedback_html"


class QualityExport(QualityQuery, ExamsQuery):
    format: QualityFormat


class Quality(Record):
    guideline: Guideline
    rows: tuple[Row, ...]
    undated: int
    duplicates: int
    excluded: int = 0


class QualityExam(Record):
    procedure_id: str
    patient: Patient | None
    order_id: str | None
    performed_on: date | None
    endoscopist: str | None
    unit: str | None
    age_years: int | None
    indication_category: IndicationCategory | None
    is_signed: bool
    outcome: ExamOutcome | None
    why: str | None
    values: dict[str, bool | float]


class QualityExamPage(Record):
    filters: QualityFilters
    indicator: Indicator | None
    total: int
    exams: tuple[QualityExam, ...]
    next_page_token: str | None
