"""The words for quality figures and their filters."""

from datetime import datetime, timedelta

from endoparse.cohort.guidelines import GUIDELINE_TITLES
from endoparse.cohort.statistics import Range
from endoparse.cohort.summary import QualityFilters
from endoparse.cohort.table import Review
from endoparse.dates import is_date_only, to_local
from endoparse.export.view.finding_words import INDICATIONS
from endoparse.export.view.wording import PROCEDURE_TITLES
from endoparse.quality.definitions import Unit
from endoparse.timecode import format_seconds

INDICATION_FILTERS = {str(name): title for name, title in INDICATIONS.items()} | {
    "unknown": "Unknown"
}
REVIEWS = {Review.ALL: "All exams", Review.SIGNED: "Signed", Review.UNREVIEWED: "Unreviewed"}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def value_text(value: float, unit: str, target: float | None = None) -> str:
    """A value under its target is never rounded up to it: 359.6 s is 5:59 beside 6:00."""
    steps = 1 if unit == Unit.SECONDS else 1000
    rounded = int(value * steps + 0.5)
    if target is not None and value < target - 1e-9 and rounded >= round(target * steps):
        rounded -= 1
    return format_seconds(rounded) if unit == Unit.SECONDS else f"{rounded / 10:g}%"


def range_text(span: Range, unit: str, target: float | None) -> str:
    low = value_text(span.low, unit, target)
    if span.high is None:
        return f"{low} or more"
    return f"{low} to {value_text(span.high, unit, target)}"


def filter_texts(filters: QualityFilters) -> dict[str, str]:
    """The filters that are set, and the guideline, by their labels."""
    category = filters.indication_category
    texts = {
        "Procedure": PROCEDURE_TITLES[filters.procedure],
        "Guideline": GUIDELINE_TITLES[filters.guideline],
        "Unit": "None named" if filters.without == "unit" else filters.unit,
        "Endoscopist": "None named" if filters.without == "endoscopist" else filters.endoscopist,
        "Indication": category and INDICATION_FILTERS[category],
        "Review": filters.review and REVIEWS[filters.review],
        "From": filters.performed_from and _moment_text(filters.performed_from),
        "To": filters.performed_before and _moment_text(filters.performed_before, is_end=True),
    }
    return {label: text for label, text in texts.items() if text}


def _moment_text(moment: datetime, *, is_end: bool = False) -> str:
    """A range that ends at midnight is shown by its last day."""
    local = to_local(moment)
    if is_date_only(local):
        return f"{local - timedelta(days=is_end):%Y-%m-%d}"
    return f"{local:%Y-%m-%d %H:%M}"
