"""Every indicator: what it measures, and which exams count toward it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Mask
from endoparse.cohort.exams import INDICATIONS, Cohort, Column, Positions
from endoparse.cohort.guidelines import MIN_EGD_SECONDS, TARGETS, Guideline, Target
from endoparse.cohort.statistics import Indicator, mean, rate
from endoparse.quality.definitions import Unit, site_time_name
from endoparse.timeline.labels import SITES, Procedure, label_title


class Condition(NamedTuple):
    """Something that must be true of an exam for it to count."""

    answers: Callable[[Cohort], Column]
    # Why the exam is unmeasured while the answer is unknown.
    if_unknown: str


class Section(Enum):
    """Where a summary shows an indicator."""

    MAIN = auto()
    SITE_MISSED = auto()
    SITE_TIME = auto()


@dataclass(frozen=True)
class IndicatorDefinition:
    name: str
    title: str
    # The title, short enough for the head of a column.
    heading: str
    # The name in `Facts.values` that gives an exam's value, unless `derive` gives it.
    source: str
    # Set for a mean. A rate has none.
    mean_unit: Unit | None = None
    # For a rate: what is said of an exam with the worse answer.
    failure: str = ""
    conditions: tuple[Condition, ...] = ()
    derive: Callable[[Cohort], Column] | None = None
    description: str = ""
    section: Section = Section.MAIN


def all_true(answers: Sequence[Column]) -> Column:
    """No where any answer is no, and otherwise unknown where any is unknown."""
    is_no = reduce(np.logical_or, [each == 0 for each in answers])
    return np.where(is_no, 0.0, reduce(np.multiply, answers))


def at_least(values: Column, minimum: float) -> Column:
    return np.where(np.isnan(values), np.nan, values >= minimum)


def _saw_every_site(cohort: Cohort) -> Column:
    return all_true([cohort[site] for site in SITES])


# A sigmoidoscopy is not a failed colonoscopy.
_FULL = Condition(lambda cohort: 1 - cohort["is_sigmoidoscopy"], "")
_COMPLETE = Condition(
    lambda cohort: cohort["cecum_reached"], "it is not known whether the cecum was reached"
)
# Photographs of the cecum show that it was reached, even if the model cannot say so.
_COMPLETE_OR_PHOTOGRAPHED = _COMPLETE._replace(
    answers=lambda cohort: np.where(cohort["cecum_photographed"] == 1, 1, cohort["cecum_reached"])
)
_NORMAL = Condition(
    lambda cohort: 1 - cohort["had_intervention"], "nobody has said whether tissue was taken"
)
_NEEDS_HISTOLOGY = "An exam is unmeasured while a pending histology result could change it."

# Programs may read indicators by position, so new ones go at the end.
_COLONOSCOPY = (
    IndicatorDefinition(
        "cecal_intubation",
        "Cecal intubation",
        "Cecum reached",
        "cecum_reached",
        failure="the cecum was not reached",
        conditions=(_FULL,),
    ),
    IndicatorDefinition(
        "ileal_intubation",
        "Ileal intubation",
        "Ileum reached",
        "ileum_reached",
        failure="the ileum was not reached",
        conditions=(_FULL,),
    ),
    IndicatorDefinition(
        "rectal_retroflexion",
        "Rectal retroflexion",
        "Rectal retroflexion",
        "rectal_retroflexion_seen",
        failure="no rectal retroflexion was seen",
        conditions=(_FULL,),
    ),
    IndicatorDefinition(
        "withdrawal_seconds",
        "Mean withdrawal time, normal exams",
        "Withdrawal time",
        "withdrawal_seconds",
        Unit.SECONDS,
        conditions=(_FULL, _COMPLETE, _NORMAL),
        description="An exam counts only after someone states that no tissue was taken.",
    ),
    IndicatorDefinition(
        "net_withdrawal_seconds",
        "Mean net withdrawal",
        "Net withdrawal",
        "net_withdrawal_seconds",
        Unit.SECONDS,
        conditions=(_FULL, _COMPLETE),
        description="All complete exams, without their tool episodes and time outside the body.",
    ),
    IndicatorDefinition(
        "adenoma_detection",
        "Adenoma detection",
        "Adenomas",
        "adenoma_found",
        failure="no adenoma was found",
        conditions=(_FULL,),
        description=_NEEDS_HISTOLOGY,
    ),
    IndicatorDefinition(
        "serrated_lesion_detection",
        "Sessile serrated lesion detection",
        "Serrated lesions",
        "serrated_lesion_found",
        failure="no sessile serrated lesion was found",
        conditions=(_FULL,),
        description=_NEEDS_HISTOLOGY,
    ),
    IndicatorDefinition(
        "polyp_detection",
        "Polyp detection",
        "Polyps",
        "polyps",
        failure="no polyp was found",
        conditions=(_FULL,),
        derive=lambda cohort: at_least(cohort["polyps"], 1),
    ),
    IndicatorDefinition(
        "adequate_preparation",
        "Adequate preparation",
        "Adequate preparation",
        "preparation_adequate",
        failure="the preparation was inadequate",
        conditions=(_FULL,),
        description="A Boston score of 2 or more in each segment.",
    ),
    IndicatorDefinition(
        "cecal_photo_documentation",
        "Cecal photo-documentation",
        "Cecum photos",
        "cecum_photographed",
        failure="no photo shows the appendiceal orifice, or none shows the ileocecal valve",
        conditions=(_FULL, _COMPLETE_OR_PHOTOGRAPHED),
        description="Complete exams with photos of the appendiceal orifice and ileocecal valve.",
    ),
)


def _site_missed(site: str) -> IndicatorDefinition:
    return IndicatorDefinition(
        f"{site}_missed",
        f"Missed: {label_title(site)}",
        label_title(site),
        site,
        failure="the site was missed",
        derive=lambda cohort: 1 - cohort[site],
        section=Section.SITE_MISSED,
    )


def _site_time(site: str) -> IndicatorDefinition:
    name, title = site_time_name(site), label_title(site)
    return IndicatorDefinition(
        name, f"Mean time: {title}", title, name, Unit.SECONDS, section=Section.SITE_TIME
    )


# ESGE's indicator, and then the GL-Net paper's Tables 4, 6, 3 and 5.
_EGD = (
    IndicatorDefinition(
        "procedure_of_7_minutes",
        "Exams of at least 7 minutes",
        "At least 7 minutes",
        "procedure_seconds",
        failure="the exam took less than 7 minutes",
        derive=lambda cohort: at_least(cohort["procedure_seconds"], MIN_EGD_SECONDS),
    ),
    IndicatorDefinition(
        "site_coverage", "Mean site coverage", "Site coverage", "site_coverage", Unit.SHARE
    ),
    IndicatorDefinition(
        "every_site_seen",
        "Every site seen",
        "Every site seen",
        "site_coverage",
        failure="a site was missed",
        derive=_saw_every_site,
    ),
    IndicatorDefinition(
        "procedure_seconds",
        "Mean procedure time",
        "Procedure time",
        "procedure_seconds",
        Unit.SECONDS,
    ),
    IndicatorDefinition(
        "complete_procedure_seconds",
        "Mean time when every site was seen",
        "Time with every site",
        "procedure_seconds",
        Unit.SECONDS,
        conditions=(Condition(_saw_every_site, "it is not known whether every site was seen"),),
    ),
    IndicatorDefinition(
        "informative_fraction",
        "Informative frames",
        "Informative frames",
        "informative_fraction",
        Unit.SHARE,
    ),
    *map(_site_missed, SITES),
    *map(_site_time, SITES),
)

INDICATORS = {
    Procedure.COLONOSCOPY: {each.name: each for each in _COLONOSCOPY},
    Procedure.EGD: {each.name: each for each in _EGD},
}


class ExamValues:
    """Each exam's value for one indicator, and whether the exam counts under one guideline."""

    def __init__(
        self, definition: IndicatorDefinition, cohort: Cohort, guideline: Guideline
    ) -> None:
        self.definition = definition
        self.target = TARGETS[guideline].get(definition.name, Target())
        self.values = definition.derive(cohort) if definition.derive else cohort[definition.source]
        conditions = (*definition.conditions, *_guideline_conditions(self.target))
        self.answers = {each.if_unknown: each.answers(cohort) for each in conditions}
        counts = all_true([np.ones(len(self.values)), *self.answers.values()])
        self.is_eligible: Mask = counts != 0
        self.is_certain: Mask = counts == 1
        self.is_measured: Mask = self.is_certain & ~np.isnan(self.values)

    def indicator(self, positions: Positions) -> Indicator:
        """The indicator over the exams at these positions."""
        eligible, definition = positions[self.is_eligible[positions]], self.definition
        arguments = (
            definition.name,
            definition.title,
            self.values[eligible],
            self.is_certain[eligible],
        )
        unit = definition.mean_unit
        return (mean(*arguments, unit) if unit else rate(*arguments)).with_target(self.target)


def compute_exam_values(cohort: Cohort, guideline: Guideline) -> list[ExamValues]:
    return [ExamValues(each, cohort, guideline) for each in INDICATORS[cohort.procedure].values()]


def _guideline_conditions(target: Target) -> list[Condition]:
    def is_of_age(cohort: Cohort) -> Column:
        is_too_young = cohort["max_age_years"] < target.min_age_years
        return np.where(is_too_young, 0, at_least(cohort["age_years"], target.min_age_years))

    def is_indicated(cohort: Cohort) -> Column:
        counted = [INDICATIONS.index(each) for each in target.indications or ()]
        found = cohort["indication"]
        return np.where(np.isnan(found), np.nan, np.isin(found, counted))

    conditions = []
    if target.min_age_years:
        conditions.append(Condition(is_of_age, "the patient's age is unknown"))
    if target.indications:
        conditions.append(Condition(is_indicated, "the indication's category is unknown"))
    return conditions
