"""How far off the times are that a report gives, and how often it claims a cecum falsely."""

from collections.abc import Mapping, Sequence

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.quality.assess import assess
from endoparse.record import Record
from endoparse.timeline.labels import CECUM, ILEUM, RECTAL_RETROFLEXION, Kind
from endoparse.timeline.timeline import Basis, Reason, Segment, Timeline
from endoparse.timeline.tracks import true_ranges
from endoparse_training.data.splits import patients_of
from endoparse_training.evaluation.gate import claims, never_reaches
from endoparse_training.evaluation.intervals import Estimate, Rate, estimate, resamples
from endoparse_training.evaluation.outcomes import Outcome

_DURATIONS = ("withdrawal_seconds", "procedure_seconds")
_FIRST_VIEWS = {"ileum_arrival": ILEUM, "rectal_retroflexion": RECTAL_RETROFLEXION}


class TimeScores(Record):
    # Of the procedures whose annotations give this time, those for which the model gives one too.
    found: Rate
    # Times given where the annotations have none.
    unfounded: int
    median_absolute_error_seconds: Estimate | None
    mean_absolute_error_seconds: Estimate | None
    # The model's time less the true one, for each procedure that has both.
    errors_seconds: tuple[float, ...]


class FalseCecumClaims(Record):
    """A segment of ileum is a claim too, and so is one that is only suggested."""

    when_not_reached: Rate
    when_cut_off_before_arrival: Rate


def true_times(outcome: Outcome) -> dict[str, float | None]:
    masks = {label: _filled(outcome.truth[label]) for label in outcome.video.stretches()}
    segments = [
        Segment(
            label=label, confidence=1, basis=Basis.PERSON, **outcome.tracks.to_span(run)._asdict()
        )
        for label, mask in masks.items()
        for run in true_ranges(mask)
    ]
    return _times(outcome, segments, dict.fromkeys(masks, Kind.REPORTED))


def found_times(outcome: Outcome) -> dict[str, float | None]:
    """As if every label were reported: whether to trust a label is what these scores decide."""
    if outcome.report.problem:
        return {}
    segments = [each.model_copy(update={"basis": Basis.MODEL}) for each in outcome.report.segments]
    return _times(outcome, segments, dict.fromkeys(outcome.tracks.temporal, Kind.REPORTED))


def score_times(outcomes: Sequence[Outcome]) -> dict[str, TimeScores]:
    patients = patients_of([each.video for each in outcomes])
    weights = resamples(int(patients.max()) + 1)[:, patients].astype(int)
    true, found = [true_times(o) for o in outcomes], [found_times(o) for o in outcomes]
    scores = {}
    for name in dict.fromkeys(name for each in true for name in each):
        wanted, given = (np.array([t.get(name) for t in times], float) for times in (true, found))
        is_wanted, is_given = ~np.isnan(wanted), ~np.isnan(given)
        if not is_wanted.any():
            continue
        both = is_wanted & is_given
        errors = (given - wanted)[both]
        drawn = [np.repeat(np.abs(errors), each) for each in weights[:, both]]
        median, mean = (
            estimate(np.array([middle(each) if each.size else np.nan for each in drawn]))
            if errors.size
            else None
            for middle in (np.median, np.mean)
        )
        scores[name] = TimeScores(
            found=Rate.of(is_given[is_wanted].tolist()),
            unfounded=int((is_given & ~is_wanted & [name in each for each in true]).sum()),
            median_absolute_error_seconds=median,
            mean_absolute_error_seconds=mean,
            errors_seconds=tuple(errors.round(3).tolist()),
        )
    return scores


def false_cecum_claims(outcomes: Sequence[Outcome]) -> FalseCecumClaims:
    not_reached = [each.report for each in outcomes if never_reaches(each, CECUM)]
    cut_off = [
        min(each.cut_off.values(), key=lambda report: report.duration_seconds)
        for each in outcomes
        if each.cut_off
    ]
    return FalseCecumClaims(
        when_not_reached=Rate.of([bool(claims(each, CECUM, ILEUM)) for each in not_reached]),
        when_cut_off_before_arrival=Rate.of([bool(claims(each, CECUM, ILEUM)) for each in cut_off]),
    )


def _times(
    outcome: Outcome, segments: list[Segment], kinds: Mapping[str, Kind]
) -> dict[str, float | None]:
    """By the product's own measures. A time whose label is not among `kinds` is left out."""
    report = outcome.report
    timeline = Timeline(
        report.procedure,
        outcome.tracks.analysed,
        kinds,
        tuple(segments),
        report.gaps,
        report.statements,
        no_view=report.no_view,
        photos=report.photos,
    )
    events, measures, _ = assess(timeline)
    wanted = events | {name: measures[name] for name in _DURATIONS if name in measures}
    times: dict[str, float | None] = {
        name: each.value
        for name, each in wanted.items()
        if each.reason is not Reason.NOT_ASSESSED_BY_MODEL
    }
    for name, label in _FIRST_VIEWS.items():
        if label in kinds:
            times[name] = next((span.start_seconds for span in timeline.spans(label)), None)
    return times


def _filled(targets: Floats) -> Mask:
    """An unlabelled stretch goes on as things were, or at the very start as they will be."""
    known = np.flatnonzero(~np.isnan(targets))
    if not known.size:
        return np.zeros(len(targets), bool)
    last_known = known[(known.searchsorted(np.arange(len(targets)), "right") - 1).clip(min=0)]
    return np.asarray(targets[last_known] == 1)
