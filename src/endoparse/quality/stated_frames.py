"""The pictures of the lesions and photographs that a person has stated."""

from collections.abc import Iterator

from endoparse.record import Record
from endoparse.timeline.clinical import PhotoLandmark
from endoparse.timeline.frames.key_frames import KeyFrame, KeyFramePicker
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Timeline

# The frame at the stated time is taken. If it is not safe to show, one within a second is.
_SEARCHED_SECONDS = (0.01, 1.0)


class StatedFrame(Record):
    """The picture of one lesion, or of one landmark's photograph."""

    lesion_id: str | None = None
    landmark: PhotoLandmark | None = None
    key_frame: KeyFrame


def pick_stated_frames(timeline: Timeline, picker: KeyFramePicker) -> Iterator[StatedFrame]:
    """A finding gets no picture if it has no time, or if no frame near it is safe to show."""

    def pick(label: str, at_seconds: float | None) -> KeyFrame | None:
        if timeline.problem or at_seconds is None:
            return None
        if not timeline.analysed.start_seconds <= at_seconds <= timeline.analysed.end_seconds:
            return None
        spans = (Span(at_seconds - each, at_seconds + each) for each in _SEARCHED_SECONDS)
        return next(filter(None, (picker.best(label, [span]) for span in spans)), None)

    for lesion in timeline.statements.lesions:
        if frame := pick(lesion.kind, lesion.at_seconds):
            yield StatedFrame(lesion_id=lesion.id, key_frame=frame)
    for photograph in timeline.statements.photographs:
        if frame := pick(photograph.landmark, photograph.at_seconds):
            yield StatedFrame(landmark=photograph.landmark, key_frame=frame)
