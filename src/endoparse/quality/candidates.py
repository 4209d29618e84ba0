"""Candidates for the labels that the model only suggests, and what confirming each would change."""

from dataclasses import replace

from endoparse.quality.assess import assess
from endoparse.quality.definitions import Measures
from endoparse.quality.measure import Measure
from endoparse.timeline.frames.key_frames import KeyFrame, KeyFramePicker
from endoparse.timeline.labels import CECUM, OUTSIDE, Kind
from endoparse.timeline.segments.finding import find_supported_ranges, mean_confidence
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Basis, Period, Segment, Timeline
from endoparse.timeline.tracks import RowRange, Tracks

# The thresholds fall this low because a person can dismiss a weak candidate at a glance, but cannot
# confirm one that is not shown.
_THRESHOLDS = (0.5, 0.2, 0.05)
_MIN_APART_SECONDS = 5.0


class Candidate(Period):
    label: str
    # 1 is the likeliest of its label.
    rank: int
    confidence: float
    key_frame: KeyFrame | None
    measures_if_confirmed: Measures


def find_candidates(
    tracks: Tracks, timeline: Timeline, picker: KeyFramePicker
) -> tuple[Candidate, ...]:
    candidates = []
    for label, kind in timeline.kinds.items():
        if kind is not Kind.SUGGESTED or label == OUTSIDE or _is_settled(timeline, label):
            continue
        for rank, row_range in enumerate(_likeliest_ranges(tracks, timeline, label), 1):
            span = tracks.to_span(row_range)
            candidates.append(
                Candidate(
                    label=label,
                    rank=rank,
                    confidence=mean_confidence(tracks, label, row_range),
                    key_frame=picker.best(label, [span]),
                    measures_if_confirmed=_changes(timeline, label, span),
                    **span._asdict(),
                )
            )
    return tuple(candidates)


def _is_settled(timeline: Timeline, label: str) -> bool:
    """True for the cecum if a person stated its time and added no cecum segment.

    A person who adds a segment has confirmed one view, so the other candidates are still offered.
    """
    stated = timeline.statements
    has_views = any(mark.label == label for mark in stated.added)
    return label == CECUM and stated.cecum_at_seconds is not None and not has_views


def _likeliest_ranges(tracks: Tracks, timeline: Timeline, label: str) -> list[RowRange]:
    outside = [each.span for each in timeline.segments if each.label == OUTSIDE]
    free = ~tracks.mask(outside + timeline.spans(label))
    for mark in timeline.statements.removed:
        if mark.label == label and mark.span.overlaps(timeline.analysed):
            free[tracks.nearest_rows(mark.span).rows] = False
    apart, chosen = tracks.samples_in(_MIN_APART_SECONDS), []
    for threshold in _THRESHOLDS:
        for row_range in find_supported_ranges(tracks, timeline.label(label), free, threshold):
            chosen.append(row_range)
            free[max(0, row_range.start - apart) : row_range.stop + apart] = False
    chosen.sort(key=lambda row_range: -mean_confidence(tracks, label, row_range))
    return chosen[: timeline.label(label).max_candidates]


def _changes(timeline: Timeline, label: str, span: Span) -> dict[str, Measure]:
    """The measures that would change if a person confirmed the label over this span."""
    segment = Segment(label=label, confidence=1.0, basis=Basis.PERSON, **span._asdict())
    confirmed = replace(timeline, segments=(*timeline.segments, segment))
    if label == CECUM and all(span < earlier for earlier in timeline.spans(CECUM)):
        stated = timeline.statements.model_copy(update={"cecum_at_seconds": span.start_seconds})
        confirmed = replace(confirmed, statements=stated)
    before, after = assess(timeline).measures, assess(confirmed).measures
    return {name: each for name, each in after.items() if each.value != before[name].value}
