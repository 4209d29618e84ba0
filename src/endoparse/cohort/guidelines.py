"""The minimum standards of three colonoscopy guidelines, and ESGE's time for an upper-GI exam.

They come from abstracts and society summaries, not from the full texts.
"""

from enum import StrEnum


class Guideline(StrEnum):
    ACG_ASGE_2024 = "acg_asge_2024"
    ESGE = "esge"
    UK_2016 = "uk_2016"


# By indicator: the least that meets the guideline.
TARGETS = {
    Guideline.ACG_ASGE_2024: {"cecal_intubation": 0.95, "withdrawal_seconds": 8 * 60},
    # Colonoscopy from 2017, and upper GI from 2025.
    Guideline.ESGE: {
        "cecal_intubation": 0.9,
        "withdrawal_seconds": 6 * 60,
        "procedure_seconds": 7 * 60,
    },
    Guideline.UK_2016: {
        "cecal_intubation": 0.9,
        "withdrawal_seconds": 6 * 60,
        "rectal_retroflexion": 0.9,
    },
}
