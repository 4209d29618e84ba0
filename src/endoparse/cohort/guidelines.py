"""The minimum standards of three colonoscopy guidelines, and ESGE's time for an upper-GI exam.

They come from abstracts and society summaries, not from the full texts.
"""

from enum import StrEnum
from typing import NamedTuple

from endoparse.context import IndicationCategory


class Guideline(StrEnum):
    ACG_ASGE_2024 = "acg_asge_2024"
    ESGE = "esge"
    UK_2016 = "uk_2016"


DEFAULT_GUIDELINE = Guideline.ESGE
GUIDELINE_TITLES = {
    Guideline.ESGE: "ESGE",
    Guideline.ACG_ASGE_2024: "ACG/ASGE 2024",
    Guideline.UK_2016: "UK 2016",
}


class Target(NamedTuple):
    """What a guideline says about one indicator."""

    # The lowest value that meets the guideline. None if the guideline sets none.
    minimum: float | None = None
    # The guideline counts only patients of this age and over.
    min_age_years: int = 0
    # The guideline counts only these indications. None means all.
    indications: tuple[IndicationCategory, ...] | None = None
    # Shown beside the target.
    note: str | None = None
    # False if `minimum` could not be checked against a source. The note then says so.
    is_checked: bool = True


# ESGE asks for this time in each upper-GI exam, so the indicator is a rate and not a mean.
MIN_EGD_SECONDS = 7 * 60

_UNCHECKED = "has not been checked against the guideline's text."
# All three detection rates count the same exams, so that they can be read side by side.
_ACG_ASGE_DETECTION = Target(
    min_age_years=45,
    indications=(
        IndicationCategory.SCREENING,
        IndicationCategory.SURVEILLANCE,
        IndicationCategory.DIAGNOSTIC,
    ),
    note="For screening, surveillance and diagnostic exams at ages 45 and over.",
)
_ESGE_DETECTION = Target(min_age_years=50, note=f"For ages 50 and over, a limit that {_UNCHECKED}")


def _unchecked(minimum: float) -> Target:
    return Target(minimum, note=f"The target of {minimum:.0%} {_UNCHECKED}", is_checked=False)


# By guideline, then by indicator.
TARGETS = {
    Guideline.ACG_ASGE_2024: {
        "cecal_intubation": Target(0.95),
        "withdrawal_seconds": Target(8 * 60, min_age_years=45, note="For ages 45 and over."),
        "adequate_preparation": Target(
            0.9, note="The target is for outpatients, but this figure counts inpatients too."
        ),
        "adenoma_detection": _ACG_ASGE_DETECTION._replace(minimum=0.35),
        "serrated_lesion_detection": _ACG_ASGE_DETECTION._replace(minimum=0.06),
        "polyp_detection": _ACG_ASGE_DETECTION,
    },
    # Colonoscopy from 2017, and upper GI from 2025.
    Guideline.ESGE: {
        "cecal_intubation": Target(0.9),
        "withdrawal_seconds": Target(6 * 60),
        "adequate_preparation": Target(0.9),
        "adenoma_detection": _ESGE_DETECTION._replace(minimum=0.25),
        "serrated_lesion_detection": _ESGE_DETECTION,
        "polyp_detection": _ESGE_DETECTION._replace(
            minimum=0.4,
            note=f"The target of 40%, for ages 50 and over, {_UNCHECKED}",
            is_checked=False,
        ),
        "procedure_of_7_minutes": _unchecked(0.9),
    },
    Guideline.UK_2016: {
        "cecal_intubation": Target(0.9),
        "withdrawal_seconds": Target(6 * 60),
        "rectal_retroflexion": Target(0.9),
        "adequate_preparation": _unchecked(0.9),
        "adenoma_detection": _unchecked(0.15),
    },
}
