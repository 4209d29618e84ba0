"""The report, and the last stage: making one from a procedure's tracks."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from importlib.metadata import version
from typing import Literal

from pydantic import Field

from endoparse.arrays import Mask
from endoparse.errors import RefusedError
from endoparse.models.bundle import BundleInfo
from endoparse.quality.assess import assess
from endoparse.quality.candidates import Candidate, find_candidates
from endoparse.quality.cecum_ranking import CecumRanker
from endoparse.quality.definitions import Measures
from endoparse.quality.measure import Measure
from endoparse.quality.stated_frames import StatedFrame, pick_stated_frames
from endoparse.record import Record
from endoparse.timeline.clips import Clip
from endoparse.timeline.frames.key_frames import KeyFrame, KeyFramePicker
from endoparse.timeline.frames.safe_frames import find_pictured_samples
from endoparse.timeline.frames.thumbnails import SafeThumbnails, has_thumbnail
from endoparse.timeline.labels import LABELS, OUTSIDE, Kind, Procedure
from endoparse.timeline.parsing import ParsedTracks, parse_tracks, reported_no_view_and_photos
from endoparse.timeline.spans import Span, subtract
from endoparse.timeline.stills import Still, with_stills
from endoparse.timeline.timeline import (
    FoundProcedure,
    Gap,
    Mark,
    NoView,
    Photo,
    Reason,
    Segment,
    Statements,
)
from endoparse.timeline.tracks import Tracks


class Status(StrEnum):
    """Preliminary until a person signs it, then final. A later signed revision is corrected."""

    PRELIMINARY = "preliminary"
    FINAL = "final"
    CORRECTED = "corrected"


class ModelInfo(Record):
    name: str
    digest: str
    validation: str
    terms_of_use: str
    kinds: dict[str, Kind]


class Report(Record):
    """What was found in one recording. `docs/reference/report.md` describes each field."""

    format_version: Literal[1] = 1
    software_version: str
    procedure: Procedure
    status: Status = Status.PRELIMINARY
    # The range analysed: all of the recording, unless a range was asked for.
    start_seconds: float
    duration_seconds: float
    model: ModelInfo
    statements: Statements
    # Set when the range is not exactly one exam of `procedure`. Every measure then has this reason.
    problem: Reason | None
    procedures_found: tuple[FoundProcedure, ...]
    events: dict[str, Measure]
    measures: Measures
    sites: dict[str, Measure]
    segments: tuple[Segment, ...]
    candidates: tuple[Candidate, ...]
    key_frames: tuple[KeyFrame, ...]
    gaps: tuple[Gap, ...]
    no_view: tuple[NoView, ...] = ()
    photos: tuple[Photo, ...] = ()
    # The measures that `same_exam` would give. Empty unless the report offers that statement.
    measures_if_same_exam: Measures = Field(default_factory=dict)
    # Frames that cover the whole exam, each labelled "photo" or "view". They have thumbnails.
    storyboard: tuple[KeyFrame, ...] = ()
    # The pictures of the lesions and photographs in `statements`.
    stated_frames: tuple[StatedFrame, ...] = ()
    # The clips that a server joined the recording from. Empty if it arrived whole.
    clips: tuple[Clip, ...] = ()
    # The stills that a server found in the video. Those inside the body are among `photos`.
    stills: tuple[Still, ...] = ()

    def statements_for_another_model(self) -> Statements:
        """The statements to keep when another model analyses the recording.

        A person who checked a label confirmed this report's segments, and not another model's.
        Those segments therefore become marks that replace whatever the other model finds.
        """
        stated = self.statements
        if self.problem:
            # This report has no segments to copy. Its statements already hold any earlier marks.
            return stated
        analysed = {
            "start_seconds": self.start_seconds,
            "end_seconds": self.start_seconds + self.duration_seconds,
        }
        kept = [s for s in self.segments if s.label in stated.checked]
        removed = [mark for mark in stated.removed if mark.label not in stated.checked]
        added = [mark for mark in stated.added if mark.label not in stated.checked]
        removed += [Mark(label=label, **analysed) for label in stated.checked]
        # The segment of a stated cecum may overlap a gap, but a mark must not.
        gaps = [gap.span for gap in self.gaps]
        added += [
            Mark(label=each.label, **span._asdict())
            for each in kept
            for span in subtract([each.span], [] if each.label == OUTSIDE else gaps)
        ]
        return stated.model_copy(update={"removed": tuple(removed), "added": tuple(added)})

    @property
    def all_key_frames(self) -> list[KeyFrame]:
        """Every frame that the report has a full-size picture of."""
        others = [each.key_frame for each in self.candidates]
        others += [each.key_frame for each in self.stated_frames]
        return [*self.key_frames, *filter(None, others)]

    @property
    def outside(self) -> list[Span]:
        """When the endoscope was outside the body, according to the model or a person."""
        return [each.span for each in self.segments if each.label == OUTSIDE]


def build_report(
    tracks: Tracks,
    bundle: BundleInfo,
    procedure: Procedure,
    statements: Statements,
    max_outside_seconds: float,
    accepted: Statements | None = None,
    *,
    clips: Sequence[Clip] = (),
    stills: Sequence[Still] = (),
) -> Report:
    """`accepted` are statements stored earlier. See `check_statements` for their effect."""
    manifest = bundle.manifest
    kinds = manifest.kinds(procedure)

    def parse(stated: Statements) -> ParsedTracks:
        parsed = parse_tracks(
            tracks, procedure, kinds, manifest.custom_types, stated, max_outside_seconds, accepted
        )
        return parsed.with_missed_cecum_in_doubt() if manifest.cecum_head else parsed

    timeline, exams, same_patient_seconds = parsed = parse(statements)
    assessment = assess(timeline)
    if_same_exam: dict[str, Measure] = {}
    if parsed.may_be_same_exam:
        # A stated time may be impossible in the joined exam. It is refused if a person joins them.
        with suppress(RefusedError):
            joined = parse(statements.model_copy(update={"same_exam": True})).timeline
            if_same_exam = {} if joined.problem else assess(joined).measures
    outside = [each.span for each in timeline.segments if each.label == OUTSIDE]
    pictured = find_pictured_samples(tracks, outside, same_patient_seconds)
    picker = KeyFramePicker(tracks, timeline, pictured)
    no_view, photos = reported_no_view_and_photos(timeline)
    photos = with_stills(photos, stills, timeline)
    is_one_colonoscopy = procedure is Procedure.COLONOSCOPY and not timeline.problem
    ranker = CecumRanker(tracks, timeline, photos) if is_one_colonoscopy else None
    return Report(
        software_version=version("endoparse"),
        procedure=procedure,
        start_seconds=tracks.analysed.start_seconds,
        duration_seconds=round(tracks.analysed.seconds, 3),
        model=ModelInfo(
            name=manifest.name,
            digest=bundle.digest,
            validation=manifest.validation,
            terms_of_use=manifest.terms_of_use,
            kinds=dict.fromkeys(LABELS[procedure], Kind.ABSENT) | kinds,
        ),
        statements=statements,
        problem=timeline.problem,
        procedures_found=exams.found,
        **assessment._asdict(),
        segments=timeline.segments,
        candidates=find_candidates(tracks, timeline, picker, ranker),
        key_frames=picker.for_findings(),
        gaps=timeline.gaps,
        no_view=no_view,
        photos=photos,
        measures_if_same_exam={} if if_same_exam == assessment.measures else if_same_exam,
        storyboard=_pick_storyboard(tracks, parsed, pictured, photos, ranker),
        stated_frames=tuple(pick_stated_frames(timeline, picker)),
        clips=tuple(clips),
        stills=tuple(stills),
    )


def _pick_storyboard(
    tracks: Tracks,
    parsed: ParsedTracks,
    pictured: Mask,
    photos: Sequence[Photo],
    ranker: CecumRanker | None,
) -> tuple[KeyFrame, ...]:
    """A colonoscopy's storyboard includes each possible cecum, even after a person has chosen."""
    if parsed.timeline.problem:
        return ()
    picker = KeyFramePicker(tracks, parsed.timeline, pictured & has_thumbnail(tracks))
    highlights = []
    if ranker:
        visits = (visit for visit in ranker.rank(pictured) if not visit.is_guess)
        highlights = [ranker.pick_frame(visit, picker) for visit in visits]
    return SafeThumbnails.find(tracks, pictured).storyboard(
        parsed.exams.found[0].span, [each.span for each in photos], filter(None, highlights)
    )


def find_safe_thumbnails(
    tracks: Tracks, report: Report, max_outside_seconds: float
) -> SafeThumbnails:
    """The thumbnails that may be shown beside a report, which was built from these tracks.

    A report with a problem has none, because its recording may show several patients.
    """
    stated = Statements(same_exam=report.statements.same_exam)
    kinds = {OUTSIDE: report.model.kinds[OUTSIDE]}
    parsed = parse_tracks(tracks, report.procedure, kinds, {}, stated, max_outside_seconds, None)
    has_problem = report.problem or parsed.timeline.problem
    until_seconds = 0.0 if has_problem else parsed.same_patient_seconds
    return SafeThumbnails.find(tracks, find_pictured_samples(tracks, report.outside, until_seconds))
