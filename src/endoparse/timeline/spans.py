"""Arithmetic on stretches of time."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start_seconds: float
    end_seconds: float

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds

    def overlaps(self, other: "Span") -> bool:
        return self.start_seconds < other.end_seconds and other.start_seconds < self.end_seconds


def union(spans: Iterable[Span], bridge_seconds: float = 0.0) -> list[Span]:
    """The same time as sorted, separate spans, with pauses up to `bridge_seconds` filled in."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1].end_seconds <= bridge_seconds + 1e-6:
            merged[-1] = Span(merged[-1].start_seconds, max(end, merged[-1].end_seconds))
        else:
            merged.append(Span(start, end))
    return merged


def subtract(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    ordered_holes, left = union(holes), []
    for start, end in union(spans):
        position = start
        for hole in ordered_holes:
            if hole.overlaps(Span(position, end)):
                left.append(Span(position, hole.start_seconds))
                position = hole.end_seconds
        left.append(Span(position, end))
    return [span for span in left if span.seconds > 0]


def total_seconds(spans: Iterable[Span]) -> float:
    return float(sum(span.seconds for span in union(spans)))


def overlap_seconds(span: Span, others: Iterable[Span]) -> float:
    """How much of the span the others cover. The others must not overlap each other."""
    return sum(
        min(span.end_seconds, other.end_seconds) - max(span.start_seconds, other.start_seconds)
        for other in others
        if other.overlaps(span)
    )
