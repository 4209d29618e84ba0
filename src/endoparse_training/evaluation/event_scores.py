"""Scores the times that reports give, and counts false claims of reaching the cecum."""

from collections.abc import Mapping, Sequence

import numpy as np

from endoparse.arrays import Floats, Mask
from endoparse.quality.assess import assess
from endoparse.record import Record
from endoparse.timeline.labels import CECUM, ILEUM, RECTAL_RETROFLEXION, Kind
from endoparse.timeline.timeline import Basis, Reason, Segment, Timeline
from endoparse.timeline.tracks import true_ranges
from endoparse_training.data.splits import number_patients
from endoparse_training.evaluation.evidence import never_reaches, segment_starts
from endoparse_training.evaluation.intervals import Estimate, Rate, estimate, resamples
from endoparse_training.evaluation.predictions import VideoPrediction

_DURATIONS = ("withdrawal_seconds", "procedure_seconds")
_FIRST_VIEWS = {"ileum_arrival": ILEUM, "rectal_retroflexion": RECTAL_RETROFLEXION}


class TimeScores(Record):
    # Among procedures whose annotations give this time, the share for which the model gives it too.
    found: Rate
    # The number of procedures for which the model gives this time but the annotations do not.
    unfounded: int
    median_absolute_error_seconds: Estimate | None
    mean_absolute_error_seconds: Estimate | None
    # The model's time minus the true time, for each procedure that has both.
    errors_seconds: tuple[float, ...]


class FalseCecumClaims(Record):
    """Any segment of cecum or ileum counts as a claim, even if it is only suggested."""

    when_not_reached: Rate
    when_cut_off_before_arrival: Rate


def true_times(prediction: VideoPrediction) -> dict[str, float | None]:
    masks = {
        label: _fill_unlabelled(prediction.truth[label])
        for label in prediction.video.count_examples()
    }
    segments = [
        Segment(
            label=label,
            confidence=1,
            basis=Basis.PERSON,
            **prediction.tracks.to_span(row_range)._asdict(),
        )
        for label, mask in masks.items()
        for row_range in true_ranges(mask)
    ]
    times = _times(prediction, segments, dict.fromkeys(masks, Kind.REPORTED))
    if CECUM in prediction.video.arrivals:
        # An annotated arrival is known to be the first, even if the entry was not annotated.
        times["cecum_arrival"] = prediction.video.arrivals[CECUM]
    if prediction.video.arrivals:
        times.pop("cecum_departure", None)
    return times


def found_times(prediction: VideoPrediction) -> dict[str, float | None]:
    """Treats every label as reported, because these scores decide whether to trust a label."""
    if prediction.report.problem:
        return {}
    segments = [
        each.model_copy(update={"basis": Basis.MODEL}) for each in prediction.report.segments
    ]
    return _times(prediction, segments, dict.fromkeys(prediction.tracks.temporal, Kind.REPORTED))


def score_times(predictions: Sequence[VideoPrediction]) -> dict[str, TimeScores]:
    patients = number_patients([each.video for each in predictions])
    weights = resamples(int(patients.max()) + 1)[:, patients].astype(int)
    true, found = [true_times(o) for o in predictions], [found_times(o) for o in predictions]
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
            found=Rate.from_flags(is_given[is_wanted].tolist()),
            unfounded=int((is_given & ~is_wanted & [name in each for each in true]).sum()),
            median_absolute_error_seconds=median,
            mean_absolute_error_seconds=mean,
            errors_seconds=tuple(errors.round(3).tolist()),
        )
    return scores


def false_cecum_claims(predictions: Sequence[VideoPrediction]) -> FalseCecumClaims:
    not_reached = [each.report for each in predictions if never_reaches(each, CECUM)]
    cut_off = [
        min(each.cut_off.values(), key=lambda report: report.duration_seconds)
        for each in predictions
        if each.cut_off
    ]
    return FalseCecumClaims(
        when_not_reached=Rate.from_flags(
            [bool(segment_starts(each, CECUM, ILEUM)) for each in not_reached]
        ),
        when_cut_off_before_arrival=Rate.from_flags(
            [bool(segment_starts(each, CECUM, ILEUM)) for each in cut_off]
        ),
    )


def _times(
    prediction: VideoPrediction, segments: list[Segment], kinds: Mapping[str, Kind]
) -> dict[str, float | None]:
    """Compute times as a report does. A time is left out if `kinds` lacks a label that it needs."""
    report = prediction.report
    timeline = Timeline(
        report.procedure,
        prediction.tracks.analysed,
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


def _fill_unlabelled(targets: Floats) -> Mask:
    """Give unlabelled samples the last known value, or at the start the first known value."""
    known = np.flatnonzero(~np.isnan(targets))
    if not known.size:
        return np.zeros(len(targets), bool)
    last_known = known[(known.searchsorted(np.arange(len(targets)), "right") - 1).clip(min=0)]
    return np.asarray(targets[last_known] == 1)
