"""Every measure's name, title, unit and calculation. To add a measure, add it to a table here."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from pydantic import AfterValidator

from endoparse.quality.colonoscopy import ColonoscopyMeasures
from endoparse.quality.common import CommonMeasures
from endoparse.quality.egd import EgdMeasures
from endoparse.quality.measure import Measure, Value
from endoparse.timeline.labels import (
    ILEUM,
    PLACES,
    RECTAL_RETROFLEXION,
    Procedure,
    label_title,
)

Calculator = TypeVar("Calculator", bound=CommonMeasures, contravariant=True)


class Unit(StrEnum):
    SECONDS = "seconds"
    # From 0 to 1. A share of things that were counted also has a numerator and a denominator.
    SHARE = "share"
    COUNT = "count"
    YES_NO = "yes_no"


@dataclass(frozen=True)
class MeasureDefinition(Generic[Calculator]):
    name: str
    title: str
    unit: Unit
    # The calculation raises `NotMeasurableError` if the value cannot be known.
    calculate: Callable[[Calculator], Value]
    # Shown with the value, where the title alone is not enough.
    description: str = ""


def site_time_name(place: str) -> str:
    """The name of the measure that holds the time spent at a site or region."""
    return f"{place}_seconds"


# A report shows each of these beside its site, and not in the table of all measures.
SITE_TIMES = frozenset(map(site_time_name, PLACES))


_COMMON: tuple[MeasureDefinition[CommonMeasures], ...] = (
    MeasureDefinition(
        "procedure_seconds",
        "Procedure time",
        Unit.SECONDS,
        lambda exam: exam.whole_exam().seconds,
        "First entry to last exit",
    ),
    MeasureDefinition("tool_episodes", "Tool episodes", Unit.COUNT, CommonMeasures.tool_count),
    MeasureDefinition(
        "tool_seconds", "Time in tool episodes", Unit.SECONDS, CommonMeasures.tool_seconds
    ),
    MeasureDefinition("reinsertions", "Re-insertions", Unit.COUNT, CommonMeasures.reinsertions),
    MeasureDefinition(
        "informative_fraction",
        "Informative frames",
        Unit.SHARE,
        CommonMeasures.informative_fraction,
        "Of the frames inside the body",
    ),
)

COLONOSCOPY_MEASURES: tuple[MeasureDefinition[ColonoscopyMeasures], ...] = (
    MeasureDefinition(
        "cecum_reached",
        "Cecum reached",
        Unit.YES_NO,
        ColonoscopyMeasures.cecum_reached,
    ),
    MeasureDefinition(
        "ileum_reached",
        "Terminal ileum reached",
        Unit.YES_NO,
        lambda exam: exam.seen(ILEUM),
    ),
    MeasureDefinition(
        "rectal_retroflexion_seen",
        "Rectal retroflexion",
        Unit.YES_NO,
        lambda exam: exam.seen(RECTAL_RETROFLEXION),
    ),
    MeasureDefinition(
        "insertion_seconds",
        "Insertion time",
        Unit.SECONDS,
        ColonoscopyMeasures.insertion_seconds,
        "First entry to first cecum",
    ),
    MeasureDefinition(
        "withdrawal_seconds",
        "Withdrawal time",
        Unit.SECONDS,
        lambda exam: exam.withdrawal().seconds,
        "First cecum to last exit",
    ),
    MeasureDefinition(
        "withdrawal_from_last_cecum_seconds",
        "Withdrawal from last cecum",
        Unit.SECONDS,
        ColonoscopyMeasures.withdrawal_from_last_cecum_seconds,
        "Last cecum view to exit",
    ),
    MeasureDefinition(
        "net_withdrawal_seconds",
        "Net withdrawal",
        Unit.SECONDS,
        ColonoscopyMeasures.net_withdrawal_seconds,
        "Without tool episodes and time outside",
    ),
    MeasureDefinition(
        "effective_withdrawal_seconds",
        "Effective withdrawal",
        Unit.SECONDS,
        ColonoscopyMeasures.effective_withdrawal_seconds,
        "Net withdrawal, without uninformative frames",
    ),
    MeasureDefinition(
        "ileum_seconds", "Time in the ileum", Unit.SECONDS, ColonoscopyMeasures.ileum_seconds
    ),
    *_COMMON,
)

EGD_MEASURES: tuple[MeasureDefinition[EgdMeasures], ...] = (
    MeasureDefinition(
        "site_coverage",
        "Sites seen",
        Unit.SHARE,
        EgdMeasures.site_coverage,
        "Of all 25, on informative frames",
    ),
    MeasureDefinition(
        "assessed_coverage",
        "Assessed sites seen",
        Unit.SHARE,
        EgdMeasures.assessed_coverage,
        "Of those that this model reports",
    ),
    MeasureDefinition(
        "duodenum_reached", "Duodenum reached", Unit.YES_NO, EgdMeasures.duodenum_reached
    ),
    MeasureDefinition(
        "gastric_retroflexion_seen",
        "Gastric retroflexion",
        Unit.YES_NO,
        lambda exam: exam.place_seen("stomach_retroflexion"),
    ),
    *_COMMON,
    *(
        MeasureDefinition(
            site_time_name(place),
            f"Time at {label_title(place).lower()}",
            Unit.SECONDS,
            partial(EgdMeasures.place_seconds, place=place),
        )
        for place in PLACES
    ),
)

MEASURES: dict[str, MeasureDefinition[Any]] = {
    **{definition.name: definition for definition in COLONOSCOPY_MEASURES},
    **{definition.name: definition for definition in EGD_MEASURES},
}
PROCEDURE_MEASURES = {
    Procedure.COLONOSCOPY: [definition.name for definition in COLONOSCOPY_MEASURES],
    Procedure.EGD: [definition.name for definition in EGD_MEASURES],
}


def measure_title(name: str) -> str:
    """A report from a later release may have a measure that this release does not declare."""
    return MEASURES[name].title if name in MEASURES else label_title(name)


def measure_unit(name: str) -> Unit | None:
    return MEASURES[name].unit if name in MEASURES else None


def _restore_counts(measures: dict[str, Measure]) -> dict[str, Measure]:
    """Protobuf's `Value` has only one type of number, so a count comes back as a float."""
    return {
        name: Measure(value=int(each.value))
        if measure_unit(name) is Unit.COUNT and each.value is not None
        else each
        for name, each in measures.items()
    }


# A report's measures, by name.
Measures: TypeAlias = Annotated[dict[str, Measure], AfterValidator(_restore_counts)]
