"""Candidates for the cecum and for suggested labels, and what confirming each would change."""

from dataclasses import replace

from endoparse.arrays import Mask
from endoparse.quality.assess import assess
from endoparse.quality.cecum_ranking import CecumRanker, Sign, Visit
from endoparse.quality.definitions import Measures
from endoparse.quality.measure import Measure
from endoparse.timeline.frames.key_frames import KeyFrame, KeyFramePicker
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE, Kind
from endoparse.timeline.segments.finding import (
    CANDIDATE_THRESHOLDS,
    find_supported_ranges,
    mean_confidence,
)
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Basis, Period, Segment, Timeline
from endoparse.timeline.tracks import RowRange, Tracks

_MIN_APART_SECONDS = 5.0


class Candidate(Period):
    label: str
    # 1 is the likeliest of its label.
    rank: int
    # The model's mean probability. The rank of a cecum candidate also depends on its other signs.
    confidence: float
    key_frame: KeyFrame | None
    measures_if_confirmed: Measures
    # Empty in reports stored by release 0.4.0, whose candidates all came from the model.
    signs: tuple[Sign, ...] = ()


def find_candidates(
    tracks: Tracks, timeline: Timeline, picker: KeyFramePicker, ranker: CecumRanker | None
) -> tuple[Candidate, ...]:
    """`ranker` is None unless the timeline is one colonoscopy."""
    found: dict[str, list[tuple[Visit, KeyFrame | None]]] = {}
    if ranker and _is_cecum_open(timeline):
        visits = ranker.rank(_undecided_samples(tracks, timeline, CECUM))
        # Once a person has confirmed one view, position alone is no reason to offer another.
        visits = [visit for visit in visits if not (visit.is_guess and timeline.spans(CECUM))]
        found[CECUM] = [(visit, ranker.pick_frame(visit, picker)) for visit in visits]
    for label, kind in timeline.kinds.items():
        if kind is Kind.SUGGESTED and label not in (OUTSIDE, CECUM):
            found[label] = [
                (Visit(row_range, (Sign.MODEL,)), picker.best(label, [tracks.to_span(row_range)]))
                for row_range in rank_by_model(tracks, timeline, label)
            ]
    measures = assess(timeline).measures if any(found.values()) else {}
    return tuple(
        Candidate(
            label=label,
            rank=rank,
            confidence=mean_confidence(tracks, label, row_range),
            key_frame=key_frame,
            measures_if_confirmed=_changes(timeline, measures, label, tracks.to_span(row_range)),
            signs=signs,
            **tracks.to_span(row_range)._asdict(),
        )
        for label, ranked in found.items()
        for rank, ((row_range, signs), key_frame) in enumerate(ranked, 1)
    )


def rank_by_model(tracks: Tracks, timeline: Timeline, label: str) -> list[RowRange]:
    """The likeliest ranges of a label by the model's score alone, best first."""
    free = _undecided_samples(tracks, timeline, label)
    apart, chosen = tracks.samples_in(_MIN_APART_SECONDS), []
    for threshold in CANDIDATE_THRESHOLDS:
        for row_range in find_supported_ranges(tracks, timeline.label(label), free, threshold):
            chosen.append(row_range)
            free[max(0, row_range.start - apart) : row_range.stop + apart] = False
    chosen.sort(key=lambda row_range: -mean_confidence(tracks, label, row_range))
    return chosen[: timeline.label(label).max_candidates]


def _is_cecum_open(timeline: Timeline) -> bool:
    """Whether the cecum has been neither settled by a person nor found by a trusted model.

    A person who adds a segment has confirmed one view, so the other candidates are still offered.
    """
    stated = timeline.statements
    has_views = any(mark.label == CECUM for mark in stated.added)
    has_time = stated.cecum_at_seconds is not None and not has_views
    if has_time or CECUM in (*stated.checked, *stated.ruled_out):
        return False
    return timeline.kinds.get(CECUM) is not Kind.REPORTED or not timeline.spans(CECUM, ILEUM)


def _undecided_samples(tracks: Tracks, timeline: Timeline, label: str) -> Mask:
    """The samples inside the body at which the label is neither confirmed nor dismissed."""
    outside = [each.span for each in timeline.segments if each.label == OUTSIDE]
    free = ~tracks.mask(outside + timeline.spans(label))
    for mark in timeline.statements.removed:
        if mark.label == label and mark.span.overlaps(timeline.analysed):
            free[tracks.nearest_rows(mark.span).rows] = False
    return free


def _changes(timeline: Timeline, before: Measures, label: str, span: Span) -> dict[str, Measure]:
    """The measures that would change if a person confirmed the label over this span."""
    segment = Segment(label=label, confidence=1.0, basis=Basis.PERSON, **span._asdict())
    confirmed = replace(timeline, segments=(*timeline.segments, segment))
    if label == CECUM and all(span < earlier for earlier in timeline.spans(CECUM)):
        stated = timeline.statements.model_copy(update={"cecum_at_seconds": span.start_seconds})
        confirmed = replace(confirmed, statements=stated)
    after = assess(confirmed).measures
    return {name: each for name, each in after.items() if each.value != before[name].value}
