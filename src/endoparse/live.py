"""Findings while a procedure goes on, from the past alone and at constant cost a sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from endoparse.arrays import Floats
from endoparse.models.bundle import Bundle
from endoparse.models.observations import Observations
from endoparse.models.temporal import CausalNetwork
from endoparse.quality.egd import assessed_places
from endoparse.quality.measure import Measure
from endoparse.record import Record
from endoparse.timeline.exams import MIN_STAY_SECONDS
from endoparse.timeline.labels import (
    CECUM,
    ILEUM,
    OUTSIDE,
    PLACES,
    TOOL,
    UNINFORMATIVE,
    UPPER_TRACT,
    Kind,
    Procedure,
)
from endoparse.timeline.segments import Bars, bars_of
from endoparse.timeline.timeline import NoViewKind, Reason

_TISSUE = "tissue"


class Findings(Record):
    """What has been seen so far. The report also uses hindsight, and may differ."""

    at_seconds: float
    # None at the very start, and within a gap.
    in_body: bool | None
    entry_seconds: float | None
    in_view: tuple[str, ...]
    cecum_seconds: float | None
    suggested_cecum_seconds: float | None
    withdrawal_seconds: Measure | None
    sites_seen: tuple[str, ...]
    sites_unseen: tuple[str, ...]
    sites_suggested: tuple[str, ...]
    no_view: NoViewKind | Literal["gap"] | None = None


@dataclass
class _Streak:
    first_index: int
    last_index: int
    supporting: int = 0


@dataclass
class _Exam:
    entry_seconds: float | None = None
    last_inside_seconds: float | None = None
    # By label: when it was first seen, or for a suggested label, last seen.
    seen_seconds: dict[str, float] = field(default_factory=dict)
    has_gap_before_cecum: bool = False


@dataclass
class LiveState:
    """All that is remembered besides the network's state. It can be saved as JSON."""

    in_body: bool | None = None
    in_view: tuple[str, ...] = ()
    streaks: dict[str, _Streak] = field(default_factory=dict)
    exam: _Exam = field(default_factory=_Exam)


class LiveReader:
    """Applies the rules for segments to the causal network's answers. It holds no state."""

    def __init__(self, bundle: Bundle, procedure: Procedure, max_outside_seconds: float) -> None:
        self.network = CausalNetwork(bundle, procedure)
        self._procedure, self._max_outside_seconds = procedure, max_outside_seconds
        self._frame_labels = bundle.manifest.encoder.labels
        self._thresholds = bundle.manifest.thresholds
        self._kinds = bundle.manifest.kinds(procedure)
        self._rate_hz = bundle.manifest.sample_rate_hz
        self._bars = {label: bars_of(label, self._rate_hz) for label in self._kinds}
        stay_samples = round(MIN_STAY_SECONDS * self._rate_hz)
        self._bars[_TISSUE] = Bars(self._bars[OUTSIDE].longest_dip, stay_samples, stay_samples)

    def advance(
        self, state: LiveState, memory: Floats, first_index: int, observations: Observations
    ) -> Iterator[Findings]:
        """Read the samples into `state` and the network's `memory`, and yield each change."""
        for row, is_recorded in enumerate(observations.recorded):
            before = self._news(state)
            if is_recorded:
                memory[:], answers = self.network.advance(memory, observations.embeddings[[row]])
                frame = zip(self._frame_labels, observations.probabilities[row], strict=True)
                temporal = zip(self.network.labels, answers[0].tolist(), strict=True)
                self._read(state, first_index + row, dict(frame), dict(temporal))
            else:
                # What lies either side of a gap is not adjacent.
                memory[:] = self.network.initial_state()
                state.in_body, state.in_view, state.streaks = None, (), {}
                state.exam.has_gap_before_cecum |= self._cecum_seconds(state.exam) is None
            if self._news(state) != before:
                yield self.findings(state, first_index + row)

    def findings(self, state: LiveState, index: int) -> Findings:
        """What is known once the sample with this index has been read."""
        exam, places = state.exam, assessed_places(self._kinds)
        suggested = {
            label: at_seconds
            for label, at_seconds in exam.seen_seconds.items()
            if self._kinds[label] is Kind.SUGGESTED
        }
        is_colonoscopy = self._procedure is Procedure.COLONOSCOPY
        return Findings(
            at_seconds=self._seconds_at(index),
            in_body=state.in_body,
            entry_seconds=exam.entry_seconds,
            in_view=state.in_view,
            cecum_seconds=self._cecum_seconds(exam),
            suggested_cecum_seconds=suggested.get(CECUM),
            withdrawal_seconds=self._withdrawal(exam) if is_colonoscopy else None,
            sites_seen=tuple(place for place in places if place in exam.seen_seconds),
            sites_unseen=tuple(place for place in places if place not in exam.seen_seconds),
            sites_suggested=tuple(place for place in PLACES if place in suggested),
        )

    def _read(
        self,
        state: LiveState,
        index: int,
        frame: Mapping[str, float],
        temporal: Mapping[str, float],
    ) -> None:
        def held_since(label: str, is_likely: bool, is_supported: bool) -> float | None:
            streak, bars = state.streaks.get(label), self._bars[label]
            if is_likely:
                streak = state.streaks.setdefault(label, _Streak(index, index))
                streak.last_index = index
                streak.supporting += bool(is_supported)
            elif streak is None or index - streak.last_index > bars.longest_dip:
                state.streaks.pop(label, None)
                return None
            is_long = streak.last_index - streak.first_index + 1 >= bars.shortest_run
            is_borne_out = streak.supporting >= bars.fewest_supporting
            return self._seconds_at(streak.first_index) if is_long and is_borne_out else None

        is_out, is_clear = temporal[OUTSIDE] > 0.5, temporal[UNINFORMATIVE] < 0.5
        out_since = held_since(OUTSIDE, is_out, frame[OUTSIDE] > self._thresholds[OUTSIDE])
        in_since = held_since(_TISSUE, not is_out, is_clear and frame[OUTSIDE] < 0.5)
        if out_since is not None and is_out:
            self._leave(state, out_since)
        elif in_since is not None and not state.in_body:
            self._enter(state, in_since)
        if state.in_body:
            state.exam.last_inside_seconds = self._seconds_at(index)

        # In a video of the other tract, the network would find the likeliest of its own landmarks.
        is_right_tract = (frame[UPPER_TRACT] > 0.5) == (self._procedure is Procedure.EGD)
        in_view = []
        for label, kind in self._kinds.items():
            if label in (OUTSIDE, UNINFORMATIVE):
                continue
            is_shown = frame[label] > self._thresholds[label] and (is_right_tract or label == TOOL)
            since_seconds = held_since(label, temporal[label] > 0.5 and not is_out, is_shown)
            if since_seconds is None or not state.in_body:
                continue
            if kind is Kind.REPORTED:
                in_view.append(label)
            if is_clear and (kind is Kind.SUGGESTED or label not in state.exam.seen_seconds):
                state.exam.seen_seconds[label] = since_seconds
        state.in_view = tuple(in_view)

    def _leave(self, state: LiveState, since_seconds: float) -> None:
        if state.in_body:
            state.exam.last_inside_seconds = since_seconds
        state.in_body = False
        state.streaks.pop(_TISSUE, None)

    def _enter(self, state: LiveState, since_seconds: float) -> None:
        last_seconds = state.exam.last_inside_seconds
        # After so long away this may be the next patient, who must not inherit a cecum.
        if last_seconds is None or since_seconds - last_seconds >= self._max_outside_seconds:
            state.exam = _Exam(entry_seconds=since_seconds if state.in_body is False else None)
        state.in_body = True

    def _cecum_seconds(self, exam: _Exam) -> float | None:
        if self._kinds.get(CECUM) is not Kind.REPORTED:
            return None
        views = [label for label in (CECUM, ILEUM) if self._kinds.get(label) is Kind.REPORTED]
        return min((exam.seen_seconds[v] for v in views if v in exam.seen_seconds), default=None)

    def _withdrawal(self, exam: _Exam) -> Measure:
        cecum_seconds = self._cecum_seconds(exam)
        if CECUM not in self._kinds:
            reason = Reason.NOT_ASSESSED_BY_MODEL
        elif self._kinds[CECUM] is Kind.SUGGESTED:
            reason = Reason.NEEDS_CONFIRMATION
        elif cecum_seconds is None or exam.last_inside_seconds is None:
            reason = Reason.CECUM_NOT_SEEN
        elif exam.entry_seconds is None:
            reason = Reason.ENTRY_NOT_RECORDED
        elif exam.has_gap_before_cecum:
            reason = Reason.RECORDING_INCOMPLETE
        else:
            return Measure(value=round(exam.last_inside_seconds - cecum_seconds, 3))
        return Measure(value=None, reason=reason)

    def _seconds_at(self, index: int) -> float:
        return round(index / self._rate_hz, 3)

    @staticmethod
    def _news(state: LiveState) -> object:
        """Everything in the findings but the clocks."""
        return state.in_body, state.in_view, tuple(state.exam.seen_seconds.values())
