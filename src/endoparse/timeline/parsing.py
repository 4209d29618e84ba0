"""From a procedure's tracks and a person's statements to its timeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from endoparse.timeline.exams import FoundExams, find_exams
from endoparse.timeline.labels import (
    CECUM,
    COMMON_LABELS,
    ILEUM,
    OUTSIDE,
    Kind,
    LabelType,
    Procedure,
    get_label,
)
from endoparse.timeline.segments.finding import find_segments
from endoparse.timeline.statements.applying import with_statements
from endoparse.timeline.timeline import (
    Basis,
    NoView,
    NoViewKind,
    Photo,
    Reason,
    Statements,
    Timeline,
)
from endoparse.timeline.tracks import Tracks
from endoparse.timeline.visibility import Visibility


class ParsedTracks(NamedTuple):
    timeline: Timeline
    exams: FoundExams
    # The video surely shows one patient up to this time, which is normally the end of the range.
    same_patient_seconds: float

    @property
    def may_be_same_exam(self) -> bool:
        """Whether it is worth offering a person the statement `same_exam`."""
        if self.timeline.problem is Reason.MULTIPLE_PROCEDURES:
            return self.exams.stays_are_close
        return self.same_patient_seconds < self.timeline.analysed.end_seconds

    def with_missed_cecum_in_doubt(self) -> "ParsedTracks":
        """If the model found no cecum, ask a person instead of saying that it was not reached.

        A cecum that was learned from arrivals alone has no measured sensitivity.
        """
        timeline, stated = self.timeline, self.timeline.statements
        is_known = timeline.spans(CECUM, ILEUM) or CECUM in (*stated.checked, *stated.ruled_out)
        if is_known or CECUM not in timeline.kinds:
            return self
        kinds = {**timeline.kinds, CECUM: Kind.SUGGESTED}
        return self._replace(timeline=replace(timeline, kinds=kinds))


def parse_tracks(
    tracks: Tracks,
    procedure: Procedure,
    kinds: Mapping[str, Kind],
    custom_types: Mapping[str, LabelType],
    statements: Statements,
    max_outside_seconds: float,
    accepted: Statements | None,
) -> ParsedTracks:
    exams = find_exams(tracks, max_outside_seconds, same_exam=statements.same_exam)
    problem = exams.problem_for(procedure)
    # With a problem, a landmark could be another patient's or false, so none is looked for.
    searched = kinds if not problem else {OUTSIDE: kinds[OUTSIDE]} if exams.found else {}
    labels = {get_label(name, custom_types): kind for name, kind in searched.items()}
    timeline = Timeline(
        procedure,
        tracks.analysed,
        searched,
        find_segments(tracks, labels, exams.outside),
        tracks.unseen.gaps,
        statements,
        problem,
        max_outside_seconds,
        tracks.unseen.no_view,
        tracks.unseen.photos,
        custom_types,
    )
    changes = [] if problem or tracks.assumes_same_exam else Visibility(timeline).patient_changes()
    same_patient_seconds = changes[0].start_seconds if changes else tracks.analysed.end_seconds
    timeline = _with_landmarks_suggested(timeline, same_patient_seconds)
    return ParsedTracks(
        with_statements(timeline, statements, accepted), exams, same_patient_seconds
    )


def reported_no_view_and_photos(timeline: Timeline) -> tuple[tuple[NoView, ...], tuple[Photo, ...]]:
    """The report's `no_view` and `photos`. A short freeze is a photo only inside the body."""
    stays = Visibility(timeline).stays() if timeline.kinds else []
    photos, no_view = [], list(timeline.no_view)
    for photo in timeline.photos:
        if any(start < photo.start_seconds <= end for start, end in stays):
            photos.append(photo)
        else:
            no_view.append(NoView(**photo.span._asdict(), kind=NoViewKind.FROZEN))
    return tuple(sorted(no_view, key=lambda each: each.span)), tuple(photos)


def _with_landmarks_suggested(timeline: Timeline, from_seconds: float) -> Timeline:
    """Mark later landmarks as suggested: they may be another patient's until a person confirms."""
    segments = (
        segment.model_copy(update={"basis": Basis.SUGGESTED})
        if segment.start_seconds >= from_seconds and segment.label not in COMMON_LABELS
        else segment
        for segment in timeline.segments
    )
    return replace(timeline, segments=tuple(segments))
