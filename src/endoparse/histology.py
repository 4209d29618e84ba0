"""Histology, which arrives after the exam and is added to a report without changing it."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import AwareDatetime

from endoparse.record import Record
from endoparse.timeline.clinical import Lesion


class Histology(StrEnum):
    ADENOMA = "adenoma"
    SESSILE_SERRATED_LESION = "sessile_serrated_lesion"
    TRADITIONAL_SERRATED_ADENOMA = "traditional_serrated_adenoma"
    HYPERPLASTIC = "hyperplastic"
    CANCER = "cancer"
    OTHER_POLYP = "other_polyp"
    NOT_A_POLYP = "not_a_polyp"


class Addendum(Record):
    """The histology of one lesion. A later addendum for the same lesion replaces it."""

    lesion_id: str
    # None retracts an earlier result: the lesion's histology is pending again.
    histology: Histology | None
    # The pathologist's own words.
    text: str | None = None
    author: str
    created_at: AwareDatetime


def latest_addenda(addenda: Iterable[Addendum]) -> dict[str, Addendum]:
    """Each lesion's last addendum, by the lesion's id. Give the addenda oldest first."""
    return {each.lesion_id: each for each in addenda}


def current_histology(
    lesions: Iterable[Lesion], addenda: Iterable[Addendum]
) -> dict[str, Histology | None]:
    """The histology of each of these lesions, by its id. None means that there is no result."""
    results = {lesion_id: each.histology for lesion_id, each in latest_addenda(addenda).items()}
    return {lesion.id: results.get(lesion.id) for lesion in lesions}
