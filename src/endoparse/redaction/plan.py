"""Deciding, from a procedure's tracks alone, which frames may be shown and how they are cropped."""

from collections.abc import Iterable

from endoparse.arrays import Mask
from endoparse.record import Record
from endoparse.redaction.layouts import find_layouts
from endoparse.timeline.exams import find_exams
from endoparse.timeline.labels import UNINFORMATIVE
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Period
from endoparse.timeline.tracks import OUTSIDE_MARGIN_SECONDS, UNSAFE_DOUBT, Tracks, runs_of
from endoparse.video.screen import Box

# A sample with some doubt is dropped; with this much it gets a margin too.
_OUTSIDE_PROBABILITY = 0.25
# One glimpse is a flicker to watch and of no use to anyone.
_MIN_CUT_SECONDS = 0.4


class Cut(Period):
    """A stretch to show, and where the endoscope's picture lies throughout it."""

    crop: Box


class Plan(Record):
    analysed: Period
    # In order of time, and apart.
    cuts: tuple[Cut, ...]

    @property
    def kept_seconds(self) -> float:
        return sum(cut.span.seconds for cut in self.cuts)

    def within(self, span: Span) -> "Plan":
        """The plan of a clip. The span must overlap what was analysed."""

        def clipped(period: Period) -> dict[str, float]:
            start, end = period.span
            return Span(max(start, span.start_seconds), min(end, span.end_seconds))._asdict()

        cuts = (Cut(crop=c.crop, **clipped(c)) for c in self.cuts if c.span.overlaps(span))
        return Plan(analysed=Period(**clipped(self.analysed)), cuts=tuple(cuts))


def plan_inside(tracks: Tracks, also_outside: Iterable[Span] = ()) -> Plan:
    """The frames that are confidently inside the body. `also_outside` is what a reviewer marked."""
    safe = _safe(tracks, also_outside)
    cuts = []
    for layout in find_layouts(tracks):
        for start, stop in runs_of(safe[layout.run.rows] & layout.holds):
            # Nothing is known of a frame until the next sample is safe too.
            first, last = (tracks.seconds_at(layout.run.start + row) for row in (start, stop - 1))
            if last - first >= _MIN_CUT_SECONDS - 1e-6:
                cuts.append(Cut(start_seconds=first, end_seconds=last, crop=layout.crop))
    return Plan(analysed=Period(**tracks.analysed._asdict()), cuts=tuple(cuts))


def plan_everything(tracks: Tracks) -> Plan:
    """Every frame, outside the body too, for a viewer who is allowed to see those."""
    spans = ((tracks.span_of(each.run), each.crop) for each in find_layouts(tracks))
    cuts = tuple(Cut(**span._asdict(), crop=crop) for span, crop in spans if span.seconds > 0)
    return Plan(analysed=Period(**tracks.analysed._asdict()), cuts=cuts)


def _safe(tracks: Tracks, also_outside: Iterable[Span]) -> Mask:
    doubt = tracks.outside_doubt
    # One sample's word is enough here, though too little for a segment. A gap may hide an exit.
    outside = (doubt >= _OUTSIDE_PROBABILITY) | ~tracks.recorded
    outside |= find_exams(tracks, tracks.analysed.seconds).outside
    for span in also_outside:
        if span.overlaps(tracks.analysed):
            outside[tracks.run_of(span).rows] = True
    unsure = doubt >= UNSAFE_DOUBT
    # A blur does not show which side of the way in it is on, so the margin starts at clear tissue.
    unclear = outside | unsure | (tracks.temporal[UNINFORMATIVE] > 0.5)
    safe, margin = ~unsure, tracks.samples_in(OUTSIDE_MARGIN_SECONDS)
    for start, stop in runs_of(unclear):
        if outside[start:stop].any():
            safe[max(0, start - margin) : stop + margin] = False
    return safe
