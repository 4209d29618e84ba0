"""Which exams count toward which indicator."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from endoparse.cohort.facts import Facts
from endoparse.cohort.guidelines import MIN_EGD_SECONDS, TARGETS, Guideline, Target
from endoparse.cohort.statistics import ExamValue, Indicator, mean, rate
from endoparse.context import Extent
from endoparse.quality.definitions import MEASURES, Unit, site_time_name
from endoparse.timeline.labels import SITES, Procedure, label_title

_MAX_AGE_YEARS = 130


class CohortExam(NamedTuple):
    # Empty for an exam that has no report.
    facts: Facts
    intended_extent: Extent | None = None
    birth_date: date | None = None
    performed_on: date | None = None

    def answer(self, name: str) -> bool | None:
        value = self.facts.values.get(name)
        return None if value is None else bool(value)

    def is_at_least(self, name: str, minimum: float) -> bool | None:
        value = self.facts.values.get(name)
        return None if value is None else value >= minimum

    def is_of_age(self, min_years: int) -> bool | None:
        """Whether the patient was at least this old on the day of the exam."""
        if not min_years:
            return True
        if not (born := self.birth_date):
            return None
        day = self.performed_on or date.today()
        years = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
        # An impossible stored date means that the age is unknown.
        if not 0 <= years <= _MAX_AGE_YEARS:
            return None
        # If the exam has no date, only "too young" is known: the patient was no older than today.
        return years >= min_years if self.performed_on or years < min_years else None

    def values_for_mean(self, name: str, *conditions: bool | None) -> list[ExamValue]:
        """The exam's value, or nothing if a condition is false. Unknown ones make it uncertain."""
        if False in conditions:
            return []
        return [ExamValue(self.facts.values.get(name), None not in conditions)]


def compute_indicators(
    procedure: Procedure, exams: Sequence[CohortExam], guideline: Guideline
) -> tuple[Indicator, ...]:
    targets = TARGETS[guideline]
    found = _colonoscopy(exams, targets) if procedure is Procedure.COLONOSCOPY else _egd(exams)
    return tuple(
        each.with_target(targets[each.name]) if each.name in targets else each for each in found
    )


def _colonoscopy(exams: Sequence[CohortExam], targets: Mapping[str, Target]) -> list[Indicator]:
    # A sigmoidoscopy is not a failed colonoscopy.
    full = [exam for exam in exams if exam.intended_extent is not Extent.SIGMOID]
    normal = [
        value
        for exam in full
        for value in exam.values_for_mean(
            "withdrawal_seconds",
            exam.answer("cecum_reached"),
            _opposite(exam.facts.had_intervention),
            exam.is_of_age(targets["withdrawal_seconds"].min_age_years),
        )
    ]
    retroflexions = [exam.answer("rectal_retroflexion_seen") for exam in full]
    return [
        rate("cecal_intubation", "Cecal intubation", [e.answer("cecum_reached") for e in full]),
        rate("ileal_intubation", "Ileal intubation", [e.answer("ileum_reached") for e in full]),
        rate("rectal_retroflexion", "Rectal retroflexion", retroflexions),
        mean("withdrawal_seconds", "Mean withdrawal time, normal exams", normal, Unit.SECONDS),
    ]


def _egd(exams: Sequence[CohortExam]) -> list[Indicator]:
    """ESGE's indicator, and then the GL-Net paper's Tables 4, 6, 3 and 5."""

    def mean_measure(name: str, title: str) -> Indicator:
        values = [value for exam in exams for value in exam.values_for_mean(name)]
        return mean(name, title, values, MEASURES[name].unit)

    complete = [_saw_every_site(exam) for exam in exams]
    complete_times = [
        value
        for exam, is_complete in zip(exams, complete, strict=True)
        for value in exam.values_for_mean("procedure_seconds", is_complete)
    ]
    long_enough = [exam.is_at_least("procedure_seconds", MIN_EGD_SECONDS) for exam in exams]
    return [
        rate("procedure_of_7_minutes", "Exams of at least 7 minutes", long_enough),
        mean_measure("site_coverage", "Mean site coverage"),
        rate("every_site_seen", "Every site seen", complete),
        mean_measure("procedure_seconds", "Mean procedure time"),
        mean(
            "complete_procedure_seconds",
            "Mean time when every site was seen",
            complete_times,
            Unit.SECONDS,
        ),
        mean_measure("informative_fraction", "Informative frames"),
        *(
            rate(
                f"{site}_missed",
                f"Missed: {label_title(site)}",
                [_opposite(e.answer(site)) for e in exams],
            )
            for site in SITES
        ),
        *(mean_measure(site_time_name(site), f"Mean time: {label_title(site)}") for site in SITES),
    ]


def _saw_every_site(exam: CohortExam) -> bool | None:
    answers = [exam.answer(site) for site in SITES]
    return False if False in answers else None if None in answers else True


def _opposite(answer: bool | None) -> bool | None:
    return None if answer is None else not answer
