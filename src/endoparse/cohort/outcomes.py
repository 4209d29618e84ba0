"""The exams behind a figure: which failed, which are unmeasured, and why."""

import math
from enum import StrEnum

import numpy as np

from endoparse.cohort.exams import Cohort, Positions
from endoparse.cohort.facts import Facts
from endoparse.cohort.indicators import ExamValues, Section
from endoparse.export.view.wording import REASONS, WHY_NOT_REACHED

_NOTHING_SAID = "nobody has listed the polyps, or said that no tissue was taken"


class ExamOutcome(StrEnum):
    """In the order in which exams are listed."""

    # The exam has a rate's worse answer, or a value under a mean's target.
    FAILED = "failed"
    UNMEASURED = "unmeasured"
    MEASURED = "measured"


_OUTCOMES = list(ExamOutcome)


class Outcomes:
    """How each exam of a cohort stands on one indicator."""

    def __init__(self, cohort: Cohort, exam_values: ExamValues) -> None:
        self._days, self._exam_values = cohort["day"], exam_values
        definition, values = exam_values.definition, exam_values.values
        if definition.mean_unit:
            is_worse = values < (exam_values.target.minimum or 0)
        else:
            is_worse = values == (definition.section is Section.SITE_MISSED)
        self._ranks = np.where(exam_values.is_measured, np.where(is_worse, 0, 2), 1)

    def worst_first(self, positions: Positions) -> Positions:
        """The eligible exams by outcome, then by a mean's lowest value, then the latest first."""
        exam_values = self._exam_values
        eligible = positions[exam_values.is_eligible[positions]]
        keys = [-eligible, -self._days[eligible]]
        if exam_values.definition.mean_unit:
            keys.append(exam_values.values[eligible])
        return eligible[np.lexsort([*keys, self._ranks[eligible]])]

    def outcome(self, position: int) -> ExamOutcome:
        return _OUTCOMES[int(self._ranks[position])]

    def why(self, position: int, facts: Facts) -> str | None:
        """A sentence for an exam that failed or is unmeasured."""
        outcome = self.outcome(position)
        if outcome is ExamOutcome.MEASURED:
            return None
        is_failed = outcome is ExamOutcome.FAILED
        why = self._why_failed(facts) if is_failed else self._why_unmeasured(position, facts)
        return f"{why[0].upper()}{why[1:]}."

    def _why_failed(self, facts: Facts) -> str:
        definition = self._exam_values.definition
        if definition.source == "cecum_reached" and facts.cecum_not_reached:
            return f"{definition.failure}, because of {WHY_NOT_REACHED[facts.cecum_not_reached]}"
        return definition.failure or "shorter than the target for the mean"

    def _why_unmeasured(self, position: int, facts: Facts) -> str:
        if not facts.values and not facts.withheld:
            return "there is no report: the analysis failed or has not finished"
        exam_values = self._exam_values
        whys = [
            why for why, answers in exam_values.answers.items() if math.isnan(answers[position])
        ]
        if math.isnan(exam_values.values[position]):
            whys.insert(0, _why_unknown(exam_values.definition.source, facts))
        return "; ".join(whys)


def _why_unknown(name: str, facts: Facts) -> str:
    match name:
        case "adenoma_found" | "serrated_lesion_found" if facts.values.get("histology_pending"):
            return "histology is pending"
        case "adenoma_found" | "serrated_lesion_found" | "polyps":
            return (
                "the tissue that was taken is not listed"
                if facts.had_intervention
                else _NOTHING_SAID
            )
        case "preparation_adequate" if "preparation_total" in facts.values:
            return "this Boston total needs the segments' scores"
        case "preparation_adequate":
            return "the Boston scores are missing"
        case "cecum_photographed":
            return "nobody has said which photos show the cecum"
    # A site is withheld for the same reason as the coverage of all sites.
    reason = facts.withheld.get(name) or facts.withheld.get("site_coverage")
    return f"not measurable: {REASONS[reason]}" if reason else "the report does not measure it"
