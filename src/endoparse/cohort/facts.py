"""The values from a report that cohort figures need. They are stored as JSON."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pydantic import Field

from endoparse.histology import Addendum, Histology, current_histology
from endoparse.quality.definitions import SITE_TIMES, Unit
from endoparse.quality.photo_documentation import is_cecum_photographed
from endoparse.record import Record, optional
from endoparse.report import Report, Status
from endoparse.timeline.clinical import Lesion, LesionKind
from endoparse.timeline.timeline import Reason, Statements, WhyNotReached


class ValueDefinition(NamedTuple):
    title: str
    unit: Unit


# The values that come from a person's statements and from histology, and not from the video.
STATED_VALUES = {
    "preparation_total": ValueDefinition("Boston total", Unit.COUNT),
    "preparation_adequate": ValueDefinition("Adequate preparation", Unit.YES_NO),
    "cecum_photographed": ValueDefinition("Cecum photographed", Unit.YES_NO),
    "polyps": ValueDefinition("Polyps", Unit.COUNT),
    "adenoma_found": ValueDefinition("Adenoma", Unit.YES_NO),
    "serrated_lesion_found": ValueDefinition("Sessile serrated lesion", Unit.YES_NO),
    "histology_pending": ValueDefinition("Results pending", Unit.COUNT),
}


class Facts(Record):
    is_signed: bool = False
    had_intervention: bool | None = None
    cecum_not_reached: WhyNotReached | None = optional()
    # By the name of a measure, a site or a stated value. An unknown value is left out.
    values: dict[str, bool | int | float] = Field(default_factory=dict)
    # Why each measure was withheld. Sites and their times are left out, to keep the JSON short.
    withheld: dict[str, Reason] = Field(default_factory=dict)

    @classmethod
    def from_report(cls, report: Report, addenda: Sequence[Addendum] = ()) -> Self:
        """Give the addenda oldest first."""
        stated = report.statements
        measured = {name: each.value for name, each in (report.measures | report.sites).items()}
        values = measured | _stated_values(report, addenda)
        return cls(
            is_signed=report.status is not Status.PRELIMINARY,
            had_intervention=stated.had_intervention,
            cecum_not_reached=stated.cecum_not_reached,
            values={name: value for name, value in values.items() if value is not None},
            withheld={
                name: each.reason
                for name, each in report.measures.items()
                if each.reason and name not in SITE_TIMES
            },
        )


def _stated_values(report: Report, addenda: Sequence[Addendum]) -> dict[str, float | None]:
    stated, preparation = report.statements, report.statements.preparation
    return {
        "preparation_total": preparation.known_total if preparation else None,
        "preparation_adequate": preparation.is_adequate if preparation else None,
        "cecum_photographed": is_cecum_photographed(stated, report.photos),
        **_lesion_values(stated, addenda),
    }


def _lesion_values(stated: Statements, addenda: Sequence[Addendum]) -> dict[str, float | None]:
    """Having no lesions means none only if a person stated that nothing was removed."""
    lesions = stated.lesions
    if not lesions and stated.had_intervention is not False:
        return {}
    results = current_histology(lesions, addenda)
    pending = sum(each.is_taken and results[each.id] is None for each in lesions)
    is_tissue_unlisted = stated.had_intervention and not any(each.is_taken for each in lesions)

    def is_found(histology: Histology) -> bool | None:
        if histology in results.values():
            return True
        return None if pending or is_tissue_unlisted else False

    return {
        "polyps": sum(_is_polyp(each, results[each.id]) for each in lesions),
        "adenoma_found": is_found(Histology.ADENOMA),
        "serrated_lesion_found": is_found(Histology.SESSILE_SERRATED_LESION),
        "histology_pending": pending,
    }


def _is_polyp(lesion: Lesion, histology: Histology | None) -> bool:
    """The endoscopist's word stands until histology says otherwise. A cancer may be either."""
    if histology in (None, Histology.CANCER):
        return lesion.kind is LesionKind.POLYP
    return histology is not Histology.NOT_A_POLYP
