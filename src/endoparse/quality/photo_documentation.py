"""Whether the landmarks that a person chose were photographed by the endoscopist."""

from collections.abc import Iterable

from endoparse.timeline.clinical import CECAL_LANDMARKS, Photograph
from endoparse.timeline.timeline import STATED_TIME_SLACK_SECONDS, Photo, Statements


def find_photo(photograph: Photograph, photos: Iterable[Photo]) -> Photo | None:
    """The endoscopist's photo at the chosen time. None if a moment of moving video was chosen."""

    def distance_seconds(photo: Photo) -> float:
        at_seconds = photograph.at_seconds
        return max(photo.start_seconds - at_seconds, at_seconds - photo.end_seconds, 0)

    near = [each for each in photos if distance_seconds(each) <= STATED_TIME_SLACK_SECONDS / 2]
    return min(near, key=distance_seconds, default=None)


def is_cecum_photographed(statements: Statements, photos: Iterable[Photo]) -> bool | None:
    """Whether photos that the endoscopist took show the appendiceal orifice and ileocecal valve.

    A person must have said what each photo shows. Until a person has chosen a picture of either
    landmark the answer is None, since any photo might show it, and not every photo is on the video.
    """
    if statements.cecum_not_reached:
        return False
    taken = tuple(photos)
    chosen = [each for each in statements.photographs if each.landmark in CECAL_LANDMARKS]
    if not chosen:
        return None
    return {each.landmark for each in chosen if find_photo(each, taken)} == set(CECAL_LANDMARKS)
