"""Planning a redacted or review video: which spans of the recording it shows, and their crops."""

from collections.abc import Iterable

from endoparse.record import Record
from endoparse.timeline.frames.safe_frames import find_safe_stretches
from endoparse.timeline.frames.screen_layouts import find_layouts
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Period
from endoparse.timeline.tracks import Tracks
from endoparse.video.pixels.screen import Box


class Cut(Period):
    """A span that the video keeps, and where the endoscope's picture lies throughout that span."""

    crop: Box


class Plan(Record):
    analysed: Period
    # In order of time. No two overlap.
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
    """The frames that are safe to show. `also_outside` is what a reviewer marked."""
    cuts = tuple(
        Cut(**tracks.to_span(row_range)._asdict(), crop=crop)
        for row_range, crop in find_safe_stretches(tracks, also_outside)
    )
    return Plan(analysed=Period(**tracks.analysed._asdict()), cuts=cuts)


def plan_everything(tracks: Tracks) -> Plan:
    """Every frame, including those outside the body, for a viewer who is allowed to see them."""
    spans = ((tracks.to_span(each.row_range), each.crop) for each in find_layouts(tracks))
    cuts = tuple(Cut(**span._asdict(), crop=crop) for span, crop in spans if span.seconds > 0)
    return Plan(analysed=Period(**tracks.analysed._asdict()), cuts=cuts)
