"""The measures that a list of exams shows in each row."""

from collections.abc import Mapping

from endoparse.cohort.facts import STATED_VALUES, ValueDefinition
from endoparse.cohort.indicators import INDICATORS
from endoparse.cohort.view.wording import value_text
from endoparse.quality.definitions import MEASURES, Unit
from endoparse.timeline.labels import SITES, Procedure, label_title

_KEY_MEASURES = {
    Procedure.COLONOSCOPY: (
        *("cecum_reached", "withdrawal_seconds", "net_withdrawal_seconds"),
        *("preparation_total", "polyps", "adenoma_found"),
    ),
    Procedure.EGD: (
        *("procedure_seconds", "site_coverage", "duodenum_reached"),
        *("gastric_retroflexion_seen", "informative_fraction"),
    ),
}
_DEFINITIONS = {
    **{name: ValueDefinition(each.title, each.unit) for name, each in MEASURES.items()},
    **{site: ValueDefinition(label_title(site), Unit.YES_NO) for site in SITES},
    **STATED_VALUES,
}


def key_measures(procedure: Procedure, indicator: str | None = None) -> dict[str, str]:
    """Their titles by name. They include the measure behind the indicator."""
    names = [*_KEY_MEASURES[procedure]]
    names += [INDICATORS[procedure][indicator].source] if indicator else []
    return {name: _DEFINITIONS[name].title for name in names}


def measure_text(name: str, values: Mapping[str, float]) -> str | None:
    """None if the value is unknown."""
    if (value := values.get(name)) is None:
        return None
    unit = _DEFINITIONS[name].unit
    if unit is Unit.YES_NO:
        return "Yes" if value else "No"
    return f"{value:g}" if unit is Unit.COUNT else value_text(value, unit)
