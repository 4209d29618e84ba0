"""The photos that a recorder saved as stills, apart from the video."""

from collections.abc import Iterable, Sequence

from endoparse.record import Record
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Photo, Timeline
from endoparse.timeline.visibility import Visibility

# A photo this long holds exactly one thumbnail.
_PHOTO_SECONDS = 1.0


class Still(Record):
    """The moment of the video that shows what a still shows."""

    id: str
    at_seconds: float


def with_stills(
    photos: Sequence[Photo], stills: Iterable[Still], timeline: Timeline
) -> tuple[Photo, ...]:
    """Add a photo for each still inside the body, unless the video froze for that photo too.

    These photos stay out of the timeline, where a photo is unseen time: the video went on.
    """
    stays, found = Visibility(timeline).stays() if timeline.kinds else [], list(photos)
    for at_seconds in sorted(each.at_seconds for each in stills):
        span = Span(
            max(round(at_seconds - _PHOTO_SECONDS / 2, 3), timeline.analysed.start_seconds),
            min(round(at_seconds + _PHOTO_SECONDS / 2, 3), timeline.analysed.end_seconds),
        )
        is_inside = any(start <= at_seconds < end for start, end in stays)
        if is_inside and not any(each.span.overlaps(span) for each in found):
            found.append(Photo(**span._asdict()))
    return tuple(sorted(found, key=lambda each: each.span))
