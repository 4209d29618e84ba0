"""What a reviewed exam says about the cecum, and why some exams say nothing."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from endoparse.arrays import Mask
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.manifest import Manifest
from endoparse.report import Report, Status
from endoparse.timeline.labels import CECUM, ILEUM, OUTSIDE, RECTAL_RETROFLEXION, Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Basis

# A reviewer's arrival may be this much too early or too late.
REVIEWER_ERROR_SECONDS = 10.0
# Much of this time after the arrival shows the cecum.
_FIRST_LOOK_SECONDS = 20.0


class SkipReason(StrEnum):
    """Why an exam is not used. The command prints these values."""

    NOT_COLONOSCOPY = "not a colonoscopy"
    UNSIGNED = "not signed"
    DUPLICATE = "a duplicate of another recording"
    EXCLUDED = "excluded from the quality figures"
    PROBLEM = "not exactly one exam"
    CONFLICT = "its patient is in doubt"
    JOINED_DRAFT = "a draft of its joined clips has not been signed"
    ALTERED_ANATOMY = "altered anatomy"
    NO_ANSWER = "nobody has said when or whether the cecum was reached"
    ARRIVAL_UNSEEN = "the recording does not show the arrival"
    EXPIRED = "its features have passed the retention period"
    NO_FEATURES = "no features from this bundle's encoder"
    SURPLUS = "beyond --max-reviews"
    ERASED = "erased meanwhile"


@dataclass(frozen=True)
class Review:
    encoded: EncodedRecording
    # Any text that is the same for all of a patient's exams. It is never written to the bundle.
    patient: str
    # None if the cecum was not reached.
    arrival_seconds: float | None
    # Further spans in which a person found the cecum, ruled it out, or found the ileum.
    cecum: tuple[Span, ...] = ()
    not_cecum: tuple[Span, ...] = ()
    ileum: tuple[Span, ...] = ()
    # True if the signer kept the arrival that a model had reported.
    is_models_arrival: bool = False
    has_patient_id: bool = True

    @property
    def insertion(self) -> Span:
        """The time in which the cecum has surely not been reached yet."""
        start_seconds, end_seconds = self.encoded.analysed
        if self.arrival_seconds is not None:
            end_seconds = max(start_seconds, self.arrival_seconds - REVIEWER_ERROR_SECONDS)
        return Span(start_seconds, end_seconds)

    @property
    def likely_cecum(self) -> Mask:
        """The samples of which many, but not all, show the cecum."""
        at_seconds = self.arrival_seconds
        first = [] if at_seconds is None else [Span(at_seconds, at_seconds + _FIRST_LOOK_SECONDS)]
        return self.during([*first, *self.cecum]) & ~self.during([*self.not_cecum, *self.ileum])

    @property
    def elsewhere(self) -> Mask:
        """The samples that do not show the cecum.

        The cecum is often left and seen again, so the first half of the withdrawal is not among
        them. The second half is, or clear views of any clean colon would pass for the cecum.
        """
        spans, end_seconds = [self.insertion, *self.not_cecum], self.encoded.analysed.end_seconds
        if self.arrival_seconds is not None:
            spans.append(Span((self.arrival_seconds + end_seconds) / 2, end_seconds))
        return self.during(spans) & ~self.likely_cecum & ~self.during(self.ileum)

    def during(self, spans: Iterable[Span]) -> Mask:
        times_seconds = self.encoded.times_seconds
        mask = np.zeros(len(times_seconds), bool)
        for span in spans:
            mask[slice(*np.searchsorted(times_seconds, span))] = True
        return mask


@dataclass
class Reviews:
    """The exams to learn from, and a count of the others."""

    # Each review's features stay in memory: 4 MB for 25 minutes.
    max_reviews: int
    used: list[Review] = field(default_factory=list)
    skipped: Counter[SkipReason] = field(default_factory=Counter)
    _fingerprints: set[str] = field(default_factory=set)

    @property
    def is_full(self) -> bool:
        return len(self.used) >= self.max_reviews

    def add(self, found: Review | SkipReason) -> None:
        if isinstance(found, SkipReason):
            self.skipped[found] += 1
        elif self.is_full:
            self.skipped[SkipReason.SURPLUS] += 1
        elif (key := fingerprint(found.encoded)) in self._fingerprints:
            self.skipped[SkipReason.DUPLICATE] += 1
        else:
            self._fingerprints.add(key)
            self.used.append(found)


def check_report(report: Report) -> SkipReason | None:
    """Why the report cannot be learned from, whatever its features are."""
    stated = report.statements
    if report.procedure is not Procedure.COLONOSCOPY:
        return SkipReason.NOT_COLONOSCOPY
    if report.problem:
        return SkipReason.PROBLEM
    if stated.altered_anatomy:
        return SkipReason.ALTERED_ANATOMY
    is_ruled_out = stated.cecum_not_reached or (
        CECUM in stated.checked and not _spans(report, CECUM, ILEUM)
    )
    # A model's own answer counts only once a person has signed it, and its silence never does.
    is_trusted = report.status is not Status.PRELIMINARY or _is_persons_arrival(report)
    has_arrival = is_trusted and _arrival_seconds(report) is not None
    is_answered = (is_ruled_out or has_arrival) and not stated.cecum_uncertain
    return None if is_answered else SkipReason.NO_ANSWER


def read_review(
    report: Report, encoded: EncodedRecording | None, base: Manifest, patient_id: str | None
) -> Review | SkipReason:
    if reason := check_report(report):
        return reason
    if encoded is None or not encoded.fits(base):
        return SkipReason.NO_FEATURES
    stated, arrival_seconds = report.statements, _arrival_seconds(report)
    not_cecum = _spans(report, *{OUTSIDE, RECTAL_RETROFLEXION}.intersection(stated.checked))
    left_seconds = stated.cecum_until_seconds
    if CECUM in stated.checked and (views := _spans(report, CECUM, ILEUM)):
        left_seconds = max(span.end_seconds for span in views)
    if left_seconds is not None:
        not_cecum.append(Span(left_seconds + REVIEWER_ERROR_SECONDS, np.inf))
    review = Review(
        encoded,
        # Without an id, each exam counts as a patient. Its features tell it from the others.
        patient=(patient_id or "").casefold() or fingerprint(encoded),
        arrival_seconds=arrival_seconds,
        cecum=tuple(_spans(report, CECUM) if CECUM in stated.checked else ()),
        not_cecum=tuple(not_cecum),
        ileum=tuple(_spans(report, ILEUM)),
        is_models_arrival=arrival_seconds is not None and not _is_persons_arrival(report),
        has_patient_id=bool(patient_id),
    )
    if arrival_seconds is not None:
        seen = review.during([Span(arrival_seconds, arrival_seconds + _FIRST_LOOK_SECONDS)])
        if not encoded.observations.recorded[seen].any():
            return SkipReason.ARRIVAL_UNSEEN
    return review


def fingerprint(encoded: EncodedRecording) -> str:
    """The same for two analyses of one video."""
    return hashlib.sha256(np.ascontiguousarray(encoded.features).data).hexdigest()


def _arrival_seconds(report: Report) -> float | None:
    """The first view of the cecum or the ileum."""
    return report.events["cecum_arrival"].value


def _is_persons_arrival(report: Report) -> bool:
    stated = report.statements
    is_drawn = any(mark.label in (CECUM, ILEUM) for mark in stated.added)
    return stated.cecum_at_seconds is not None or is_drawn or CECUM in stated.checked


def _spans(report: Report, *labels: str) -> list[Span]:
    segments = (each for each in report.segments if each.basis is not Basis.SUGGESTED)
    return [each.span for each in segments if each.label in labels]
