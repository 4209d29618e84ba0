"""Splitting the patients, and testing an adapted cecum on those that training never saw."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace

from endoparse.adaptation.reviews import Review
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.evidence import (
    MIN_PROCEDURES,
    MIN_TRAINING_EXAMPLES,
    TIMELY_SECONDS,
    ArrivalScores,
)
from endoparse.models.manifest import Manifest
from endoparse.models.observations import Observations
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.exams import find_exams
from endoparse.timeline.labels import CECUM, ILEUM, Kind, get_label
from endoparse.timeline.segments.finding import find_supported_ranges
from endoparse.timeline.spans import Span

_TEST_SHARE = 0.25
# With fewer patients whose cecum was reached, all of them are used for training.
MIN_PATIENTS_TO_TEST = MIN_TRAINING_EXAMPLES + MIN_PROCEDURES


def split_reviews(reviews: Sequence[Review]) -> tuple[list[Review], list[Review]]:
    """The training and the test exams."""
    reached = {each.patient for each in reviews if each.arrival_seconds is not None}
    tested = choose_test_patients(reached, {each.patient for each in reviews} - reached)
    return (
        [each for each in reviews if each.patient not in tested],
        [each for each in reviews if each.patient in tested],
    )


def choose_test_patients(reached: set[str], never_reached: set[str]) -> set[str]:
    """The choice follows from the patients alone, so running again cannot draw a luckier test."""
    if len(reached) < MIN_PATIENTS_TO_TEST:
        return set()

    def choose(patients: set[str]) -> list[str]:
        shuffled = sorted(patients, key=lambda each: hashlib.sha256(each.encode()).digest())
        return shuffled[: max(MIN_PROCEDURES, math.ceil(_TEST_SHARE * len(patients)))]

    # An exam that never arrives teaches little more than any insertion, but is a harder test.
    return {*choose(reached), *choose(never_reached)}


def score_arrivals(
    reviews: Sequence[Review], manifest: Manifest, network: FinalNetwork
) -> ArrivalScores:
    reached = timely = claims_when_cut_off = 0
    claims_when_not_reached = []
    for review in reviews:
        found_seconds = find_arrival(review.encoded, manifest, network)
        if review.arrival_seconds is None:
            claims_when_not_reached.append(found_seconds is not None)
            continue
        reached += 1
        if found_seconds is not None:
            timely += abs(found_seconds - review.arrival_seconds) <= TIMELY_SECONDS
        if review.insertion.seconds:
            insertion = cut_off(review.encoded, review.insertion.end_seconds)
            claims_when_cut_off += find_arrival(insertion, manifest, network) is not None
    return ArrivalScores(
        procedures=reached,
        timely_arrivals=timely,
        claims_when_cut_off=claims_when_cut_off,
        claims_when_not_reached=sum(claims_when_not_reached) if claims_when_not_reached else None,
    )


def find_arrival(
    encoded: EncodedRecording, manifest: Manifest, network: FinalNetwork
) -> float | None:
    """Where a report's first view of the cecum, or of a reported ileum, would start."""
    tracks, kinds = encoded.tracks(manifest, network), manifest.kinds(network.procedure)
    inside = ~find_exams(tracks, tracks.analysed.seconds, same_exam=True).outside
    labels = [CECUM, ILEUM] if kinds.get(ILEUM) is Kind.REPORTED else [CECUM]
    views = [v for k in labels for v in find_supported_ranges(tracks, get_label(k), inside)]
    return tracks.seconds_at(min(views).start) if views else None


def cut_off(encoded: EncodedRecording, end_seconds: float) -> EncodedRecording:
    """What the encoder would have given if the recording had ended at this time."""
    stop = encoded.times_seconds.searchsorted(end_seconds)
    return replace(
        encoded,
        observations=Observations._make(column[:stop] for column in encoded.observations),
        analysed=Span(encoded.analysed.start_seconds, end_seconds),
    )
