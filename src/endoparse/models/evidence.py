"""A label's measured scores, and the kind (reported, suggested or absent) that they earn."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from endoparse.record import Record, optional
from endoparse.timeline.labels import BUILT_IN, UNINFORMATIVE, Kind

MIN_TRAINING_EXAMPLES = 12
MIN_TEST_POSITIVES = 10
MIN_SENSITIVITY = 0.8
MIN_SPECIFICITY = 0.98

# These labels are also scored on whole procedures, by the time of first arrival.
ARRIVAL_LABELS = tuple(name for name, label in BUILT_IN.items() if label.needs_whole_procedures)
MIN_PROCEDURES = 10
MIN_TIMELY_SHARE = 0.9
TIMELY_SECONDS = 60
# How many signed colonoscopies with a known arrival a unit should have before `endoparse adapt`.
REVIEWS_TO_ADAPT = 60

Share = Annotated[float, Field(ge=0, le=1)]


class FrameScores(Record):
    """Scores on the single pictures of the test split."""

    positives: NonNegativeInt
    negatives: NonNegativeInt
    auc: Share
    sensitivity: Share
    specificity: Share
    # For video: the number of separate spans that hold the positives. Each counts as one example.
    stretches: NonNegativeInt | None = optional()


class ArrivalScores(Record):
    """Scores on whole test procedures that reach the landmark."""

    procedures: NonNegativeInt
    # Procedures in which the arrival was found within `TIMELY_SECONDS`.
    timely_arrivals: NonNegativeInt
    # Procedures in which the landmark was claimed although the video was cut before the arrival.
    claims_when_cut_off: NonNegativeInt
    # Claims in other test procedures that never reach the landmark, if there are any.
    claims_when_not_reached: NonNegativeInt | None = optional()


class Evidence(Record):
    training_examples: NonNegativeInt
    test: FrameScores | None = None
    # The same scores on parts of the test split, such as model-labelled images alone.
    test_subsets: dict[str, FrameScores] = Field(default_factory=dict)
    whole_procedures: ArrivalScores | None = None
    # Set if the label was learned from arrival times. No frame then has a known truth to score.
    is_from_arrivals: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    caveats: tuple[str, ...] = ()


def earned_kind(label: str, evidence: Evidence) -> Kind:
    if evidence.training_examples < MIN_TRAINING_EXAMPLES:
        return Kind.ABSENT
    return Kind.SUGGESTED if unmet_requirement(label, evidence) else Kind.REPORTED


def unmet_requirement(label: str, evidence: Evidence) -> str | None:
    """The first requirement for being reported that the label fails, or None if it meets all."""
    test = evidence.test
    if evidence.training_examples < MIN_TRAINING_EXAMPLES:
        return f"fewer than {MIN_TRAINING_EXAMPLES} training examples"
    if label == UNINFORMATIVE:
        return None
    if evidence.is_from_arrivals and label in ARRIVAL_LABELS:
        return _unmet_on_whole_procedures(evidence.whole_procedures)
    if test is None or (test.stretches or test.positives) < MIN_TEST_POSITIVES:
        return f"fewer than {MIN_TEST_POSITIVES} test positives"
    if test.sensitivity < MIN_SENSITIVITY:
        return f"sensitivity under {MIN_SENSITIVITY}"
    if test.specificity < MIN_SPECIFICITY:
        return f"specificity under {MIN_SPECIFICITY}"
    is_arrival = label in ARRIVAL_LABELS
    return _unmet_on_whole_procedures(evidence.whole_procedures) if is_arrival else None


def _unmet_on_whole_procedures(arrivals: ArrivalScores | None) -> str | None:
    if arrivals is None or arrivals.procedures < MIN_PROCEDURES:
        return f"fewer than {MIN_PROCEDURES} whole test procedures"
    if arrivals.timely_arrivals < MIN_TIMELY_SHARE * arrivals.procedures:
        return f"arrival within {TIMELY_SECONDS} s in under {MIN_TIMELY_SHARE:.0%} of procedures"
    if arrivals.claims_when_not_reached:
        return "claimed in a procedure that never reached it"
    return "claimed in a procedure cut off before arrival" if arrivals.claims_when_cut_off else None
