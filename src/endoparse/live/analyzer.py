"""Turning samples into live findings.

`LiveAnalyzer` builds a small timeline of the current exam. It calculates the entry and the
withdrawal time from that timeline with the same code as the report.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from endoparse.arrays import Floats
from endoparse.live.history import LostView, UnseenHistory, find_lost_view
from endoparse.models.bundle import Bundle
from endoparse.models.observations import Observations, frame_probabilities
from endoparse.models.temporal import CausalNetwork
from endoparse.quality.colonoscopy import ColonoscopyMeasures
from endoparse.quality.common import CommonMeasures
from endoparse.quality.egd import assessed_places
from endoparse.quality.measure import Measure, NotMeasurableError, try_measure
from endoparse.record import Record
from endoparse.timeline.exams import MIN_STAY_SECONDS
from endoparse.timeline.labels import (
    CECUM,
    COMMON_LABELS,
    ILEUM,
    OUTSIDE,
    PLACES,
    UNINFORMATIVE,
    UPPER_TRACT,
    Kind,
    Procedure,
    get_label,
)
from endoparse.timeline.segments.rule import LIKELY_PROBABILITY, SegmentRule, Streak
from endoparse.timeline.spans import Span, subtract
from endoparse.timeline.timeline import Basis, Reason, Segment, Timeline
from endoparse.timeline.visibility import Visibility, may_be_next_patient, may_hide_next_patient
from endoparse.video.pixels.view import View

# The key of the streak of clear tissue, which shows that the endoscope is inside the body.
_TISSUE = "tissue"
_FORGET_EVERY_SAMPLES = 25


class Findings(Record):
    """What has been seen so far. The report also uses later samples, and may differ."""

    at_seconds: float
    # None at the very start, and while there is no live view.
    in_body: bool | None
    entry_seconds: float | None
    in_view: tuple[str, ...]
    cecum_seconds: float | None
    suggested_cecum_seconds: float | None
    withdrawal_seconds: Measure | None
    sites_seen: tuple[str, ...]
    sites_unseen: tuple[str, ...]
    sites_suggested: tuple[str, ...]
    no_view: LostView | None = None
    # When the current exam began. A recording may go on to the next patient.
    exam_start_seconds: float | None = None
    # Where the timers end: `at_seconds` inside the body, and the exit outside it.
    timer_end_seconds: Measure | None = None
    # True if the room has stated `cecum_seconds`. The report service sets this.
    is_cecum_stated: bool = False


@dataclass
class _ExamState:
    # The time of the first sample, or the time when the previous patient was last seen.
    start_seconds: float | None = None
    # The finished spans outside the body, and the start of the latest span outside.
    outside: list[Span] = field(default_factory=list)
    outside_since_seconds: float = 0.0
    # By label: when it was first seen, or for a suggested label, last seen.
    seen_seconds: dict[str, float] = field(default_factory=dict)


@dataclass
class LiveState:
    """Everything that is remembered besides the network's state. It is stored as JSON."""

    # Where the endoscope was last seen. None if a long unseen stretch may have hidden an exit.
    in_body: bool | None = None
    in_view: tuple[str, ...] = ()
    no_view: LostView | None = None
    streaks: dict[str, Streak] = field(default_factory=dict)
    exam: _ExamState = field(default_factory=_ExamState)
    history: UnseenHistory = field(default_factory=UnseenHistory)
    # The running total of an adapted bundle's `CecumHead`.
    cecum_evidence_seconds: float = 0.0


class LiveAnalyzer:
    """Applies the segment rules to the causal network's answers. The caller holds the state."""

    def __init__(self, bundle: Bundle, procedure: Procedure, max_outside_seconds: float) -> None:
        self.network = CausalNetwork(bundle, procedure)
        self._procedure, self._max_outside_seconds = procedure, max_outside_seconds
        self._manifest, self._head = bundle.manifest, bundle.manifest.head_for(procedure)
        self._thresholds = bundle.manifest.thresholds
        self._kinds = bundle.manifest.kinds(procedure)
        self._rate_hz = bundle.manifest.sample_rate_hz
        custom_types = bundle.manifest.custom_types
        self._rules = {
            name: SegmentRule.for_label(get_label(name, custom_types), self._rate_hz)
            for name in self._kinds
        }
        stay_samples = round(MIN_STAY_SECONDS * self._rate_hz)
        self._rules[_TISSUE] = self._rules[OUTSIDE]._replace(
            min_samples=stay_samples, min_supporting_samples=stay_samples
        )

    def advance(
        self, state: LiveState, network_state: Floats, first_index: int, observations: Observations
    ) -> Iterator[Findings]:
        """Update both states in place, and yield the findings whenever they change."""
        frames = frame_probabilities(self._manifest, observations)
        for row, view in enumerate(map(View, observations.views.tolist())):
            before = self._change_key(state)
            self._update_unseen(state, first_index + row, view)
            # The network skips a repeated picture, which is no new evidence. This choice must not
            # use `state`, because the temporal service replays stored samples without one.
            if view in (View.LIVE, View.CUT):
                network_state[:], answers = self.network.advance(
                    network_state, observations.embeddings[[row]]
                )
                frame = {label: track[row] for label, track in frames.items()}
                temporal = dict(zip(self.network.labels, answers[0].tolist(), strict=True))
                if self._head:
                    state.cecum_evidence_seconds, temporal[CECUM] = self._head.advance(
                        state.cecum_evidence_seconds, frame[CECUM], self._rate_hz
                    )
                self._update_labels(state, first_index + row, frame, temporal)
            elif view is View.GAP:
                network_state[:] = self.network.initial_state()
            if self._change_key(state) != before:
                yield self.findings(state, first_index + row)

    def findings(self, state: LiveState, index: int) -> Findings:
        """What is known once the sample with this index has been read."""
        exam, places = state.exam, assessed_places(self._kinds)
        suggested = {
            label: at_seconds
            for label, at_seconds in exam.seen_seconds.items()
            if self._kinds[label] is Kind.SUGGESTED
        }
        at_seconds, timeline = (
            self._seconds_at(index),
            self._timeline(state, self._seconds_at(index + 1)),
        )
        is_colonoscopy = self._procedure is Procedure.COLONOSCOPY
        measures = ColonoscopyMeasures(timeline)
        timer_end = (lambda: at_seconds) if state.in_body else measures.exit_seconds
        withdrawal = partial(self._withdrawal_seconds, measures, timer_end)
        return Findings(
            at_seconds=at_seconds,
            in_body=None if state.no_view else state.in_body,
            entry_seconds=try_measure(CommonMeasures(timeline).entry_seconds).value,
            in_view=() if state.no_view else state.in_view,
            no_view=state.no_view,
            cecum_seconds=self._cecum_seconds(exam),
            suggested_cecum_seconds=suggested.get(CECUM),
            withdrawal_seconds=try_measure(withdrawal) if is_colonoscopy else None,
            sites_seen=tuple(place for place in places if place in exam.seen_seconds),
            sites_unseen=tuple(place for place in places if place not in exam.seen_seconds),
            exam_start_seconds=exam.start_seconds,
            timer_end_seconds=try_measure(timer_end),
            sites_suggested=tuple(place for place in PLACES if place in suggested),
        )

    def _update_unseen(self, state: LiveState, index: int, view: View) -> None:
        sample, exam = Span(self._seconds_at(index), self._seconds_at(index + 1)), state.exam
        if exam.start_seconds is None:
            exam.start_seconds = sample.start_seconds
        if index % _FORGET_EVERY_SAMPLES == 0:
            # Keep the history near the first entry, the last exit and now, which may be either.
            entries_seconds = [span.end_seconds for span in exam.outside[:1]]
            events_seconds = [*entries_seconds, exam.outside_since_seconds, sample.start_seconds]
            state.history.forget(exam.start_seconds, events_seconds)
        unseen = state.history.add(view, sample)
        state.no_view = find_lost_view(unseen, sample.end_seconds)
        if unseen.long and unseen.long[-1].end_seconds >= sample.end_seconds:
            state.in_view, state.streaks, state.cecum_evidence_seconds = (), {}, 0.0
            state.in_body = None if state.in_body else state.in_body

    def _update_labels(
        self,
        state: LiveState,
        index: int,
        frame: Mapping[str, float],
        temporal: Mapping[str, float],
    ) -> None:
        def advance_streak(label: str, is_likely: bool, is_supported: bool) -> float | None:
            """Add this sample to the label's streak, and return its start if it is a segment."""
            rule = self._rules[label]
            streak = rule.advance(state.streaks.get(label), index, is_likely, is_supported)
            if streak is None:
                state.streaks.pop(label, None)
                return None
            state.streaks[label] = streak
            return self._seconds_at(streak.first_index) if rule.accepts(streak) else None

        is_out = temporal[OUTSIDE] > LIKELY_PROBABILITY
        is_clear = temporal[UNINFORMATIVE] < LIKELY_PROBABILITY
        out_since = advance_streak(OUTSIDE, is_out, frame[OUTSIDE] > self._thresholds[OUTSIDE])
        in_since = advance_streak(_TISSUE, not is_out, is_clear and frame[OUTSIDE] < 0.5)
        if out_since is not None and is_out:
            self._leave(state, out_since)
        elif in_since is not None and not state.in_body:
            self._enter(state, in_since)

        # In a video of the other tract, the network would still name one of its own landmarks.
        is_right_tract = (frame[UPPER_TRACT] > 0.5) == (self._procedure is Procedure.EGD)
        in_view = []
        for label, kind in self._kinds.items():
            if label in (OUTSIDE, UNINFORMATIVE):
                continue
            is_possible = is_right_tract or label in COMMON_LABELS
            is_shown = is_possible and frame[label] > self._thresholds[label]
            is_likely = temporal[label] > LIKELY_PROBABILITY and not is_out
            since_seconds = advance_streak(label, is_likely, is_shown)
            if since_seconds is None or not state.in_body:
                continue
            if kind is Kind.REPORTED:
                in_view.append(label)
            if is_clear and (kind is Kind.SUGGESTED or label not in state.exam.seen_seconds):
                state.exam.seen_seconds[label] = since_seconds
        state.in_view = tuple(in_view)

    def _leave(self, state: LiveState, since_seconds: float) -> None:
        if state.in_body is not False:
            # If no tissue was seen since a long unseen span, the time outside starts at its end.
            until_seconds = self._timeline(state, since_seconds).analysed.end_seconds
            state.exam.outside_since_seconds = until_seconds
        state.in_body = False
        state.streaks.pop(_TISSUE, None)

    def _enter(self, state: LiveState, since_seconds: float) -> None:
        exam, before = state.exam, Visibility(self._timeline(state, since_seconds))
        if before.inside:
            between = Span(before.inside[-1].end_seconds, since_seconds)
            unseen = state.history.unseen(1 / self._rate_hz)
            follows_exit = may_be_next_patient(between, before.outside, unseen)
            # Start a new exam, so that the next patient does not inherit this patient's landmarks.
            if follows_exit or may_hide_next_patient(between.seconds, self._max_outside_seconds):
                exam.start_seconds, exam.outside, exam.seen_seconds = between.start_seconds, [], {}
        if state.in_body is False:
            exam.outside.append(Span(exam.outside_since_seconds, since_seconds))
        state.in_body = True

    def _timeline(self, state: LiveState, until_seconds: float) -> Timeline:
        """The current exam, with its outside segments and its first view of the cecum."""
        exam, unseen = state.exam, state.history.unseen(1 / self._rate_hz)
        start_seconds, outside = exam.start_seconds or 0.0, list(exam.outside)
        if state.in_body is None:
            # End at the last long unseen span, as the endoscope's place since then is unknown.
            until_seconds = max([start_seconds, *(span.end_seconds for span in unseen.long)])
        elif not state.in_body:
            outside.append(Span(exam.outside_since_seconds, until_seconds))
        spans = [(OUTSIDE, span) for span in subtract(outside, unseen.spans)]
        if (cecum_seconds := self._cecum_seconds(exam)) is not None:
            spans.append((CECUM, Span(cecum_seconds, cecum_seconds + 1 / self._rate_hz)))
        return Timeline(
            self._procedure,
            Span(start_seconds, until_seconds),
            self._kinds,
            tuple(
                Segment(label=label, confidence=1, basis=Basis.MODEL, **span._asdict())
                for label, span in spans
            ),
            unseen.gaps,
            max_outside_seconds=self._max_outside_seconds,
            no_view=unseen.no_view,
            photos=unseen.photos,
        )

    def _cecum_seconds(self, exam: _ExamState) -> float | None:
        if self._kinds.get(CECUM) is not Kind.REPORTED:
            return None
        views = [label for label in (CECUM, ILEUM) if self._kinds.get(label) is Kind.REPORTED]
        return min((exam.seen_seconds[v] for v in views if v in exam.seen_seconds), default=None)

    @staticmethod
    def _withdrawal_seconds(measures: ColonoscopyMeasures, timer_end: Callable[[], float]) -> float:
        if not measures.reported_spans(CECUM):
            raise NotMeasurableError(Reason.CECUM_NOT_SEEN)
        end_seconds = timer_end()
        return measures.between(measures.arrival_seconds(), end_seconds).seconds

    def _seconds_at(self, index: int) -> float:
        return round(index / self._rate_hz, 3)

    @staticmethod
    def _change_key(state: LiveState) -> object:
        """The parts of the state whose change is worth new findings. Passing time is left out."""
        return state.in_body, state.in_view, state.no_view, tuple(state.exam.seen_seconds.values())
