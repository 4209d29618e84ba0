"""The minimum standards of three colonoscopy guidelines, and ESGE's time for an upper-GI exam.

They come from abstracts and society summaries, not from the full texts.
"""

from enum import StrEnum
from typing import NamedTuple


class Guideline(StrEnum):
    ACG_ASGE_2024 = "acg_asge_2024"
    ESGE = "esge"
    UK_2016 = "uk_2016"


class Target(NamedTuple):
    # The lowest value that meets the guideline.
    minimum: float
    # The guideline counts only patients of this age and over.
    min_age_years: int = 0
    # Shown beside the target.
    note: str | None = None


# ESGE asks for this time in each upper-GI exam, so the indicator is a rate and not a mean.
MIN_EGD_SECONDS = 7 * 60

# By guideline, then by indicator.
TARGETS = {
    Guideline.ACG_ASGE_2024: {
        "cecal_intubation": Target(0.95),
        "withdrawal_seconds": Target(
            8 * 60,
            min_age_years=45,
            note="For ages 45 and over. An exam needs its date and a date of birth to be measured.",
        ),
    },
    # Colonoscopy from 2017, and upper GI from 2025.
    Guideline.ESGE: {
        "cecal_intubation": Target(0.9),
        "withdrawal_seconds": Target(6 * 60),
        "procedure_of_7_minutes": Target(
            0.9, note="The target of 90% has not been checked against the guideline's text."
        ),
    },
    Guideline.UK_2016: {
        "cecal_intubation": Target(0.9),
        "withdrawal_seconds": Target(6 * 60),
        "rectal_retroflexion": Target(0.9),
    },
}
