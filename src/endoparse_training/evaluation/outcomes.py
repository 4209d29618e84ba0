"""Running a bundle, as the product runs it, on annotated videos and stills."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from endoparse.analysis import observe_all
from endoparse.arrays import Floats, Mask
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse.models.evidence import ARRIVAL_LABELS, FrameScores
from endoparse.models.observations import Observations, final_pass
from endoparse.models.temporal import FinalNetwork
from endoparse.report import Report, build_report
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements
from endoparse.timeline.tracks import Tracks
from endoparse.video.samples.sampler import Sample
from endoparse_training.bundles.thresholds import score, scored_targets
from endoparse_training.data.splits import patients_of
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import UnusableError
from endoparse_training.progress import tracked
from endoparse_training.targets import Columns, column, columns_of, joined

# An annotated video is one exam, even where the endoscope comes out and goes back in.
_ONE_EXAM = Statements(same_exam=True)


@dataclass(frozen=True)
class Outcome:
    """What the product made of one video, beside the truth."""

    video: Video
    truth: Columns
    tracks: Tracks
    report: Report
    # For each of cecum and ileum that was reached: the report if the video stops just before.
    cut_off: Mapping[str, Report]

    def found(self, label: str) -> Mask:
        """Where the report has a segment, of any basis: it is scores that decide the basis."""
        found = np.zeros_like(self.tracks.recorded)
        for segment in self.report.segments:
            if segment.label == label:
                found[self.tracks.nearest_rows(segment.span).rows] = True
        return found


@dataclass(frozen=True)
class Answers:
    """A bundle's answers beside the truth, one row a picture."""

    truth: Columns
    probabilities: Columns
    says_yes: Mapping[str, Mask]
    # Numbered from 0. One patient's pictures are not independent of each other.
    patients: NDArray[np.intp]

    @classmethod
    def at_thresholds(
        cls,
        truth: Columns,
        probabilities: Columns,
        thresholds: Mapping[str, float],
        patients: NDArray[np.intp],
    ) -> Self:
        says_yes = {label: probabilities[label] > each for label, each in thresholds.items()}
        return cls(truth, probabilities, says_yes, patients)

    @classmethod
    def of_frames(cls, outcomes: Sequence[Outcome]) -> Self:
        """The encoder's, from each sample alone."""
        lengths = [len(each.tracks.recorded) for each in outcomes]
        return cls.at_thresholds(
            joined([each.truth for each in outcomes]),
            joined([each.tracks.frame for each in outcomes]),
            outcomes[0].tracks.frame_thresholds,
            np.repeat(patients_of([each.video for each in outcomes]), lengths),
        )

    @classmethod
    def of_reports(cls, outcomes: Sequence[Outcome]) -> Self:
        """The final temporal network's probabilities, and the reports' segments."""
        frames, temporal = cls.of_frames(outcomes), joined([o.tracks.temporal for o in outcomes])
        found = {label: np.concatenate([o.found(label) for o in outcomes]) for label in temporal}
        return cls(frames.truth, temporal, found, frames.patients)

    def targets(self, label: str) -> Floats:
        return scored_targets(label, self.truth)

    def scores(self, label: str, rows: Mask | slice = slice(None)) -> FrameScores | None:
        if label not in self.says_yes:
            return None
        columns = self.targets(label), self.probabilities[label], self.says_yes[label]
        return score(columns[0][rows], columns[1][rows], columns[2][rows])


class Examiner:
    def __init__(self, bundle: Bundle) -> None:
        settings = Settings()
        self._bundle, self._max_outside_seconds = bundle, settings.max_outside_seconds
        try:
            self._encoder = Encoder(bundle, settings.encoder_device)
        except ValueError as error:
            raise UnusableError(str(error)) from error

    def try_stills(self, stills: Sequence[Still]) -> Answers:
        manifest = self._bundle.manifest
        side_px = manifest.encoder.preprocessing.side_px
        rows = [
            self._encoder.encode([still.seen_at(side_px)]).probabilities
            for still in tracked(stills, "Scoring stills", len(stills))
        ]
        probabilities = dict(zip(manifest.encoder.labels, np.concatenate(rows).T, strict=True))
        truth = columns_of([still.truth for still in stills])
        return Answers.at_thresholds(truth, probabilities, manifest.thresholds, patients_of(stills))

    def try_video(
        self, video: Video, procedure: Procedure, samples: Iterable[Sample] | None = None
    ) -> Outcome:
        """`samples` are the video's, where they have been decoded before."""
        manifest, network = self._bundle.manifest, FinalNetwork(self._bundle, procedure)
        rate_hz, spec = manifest.sample_rate_hz, manifest.encoder
        samples = samples or video.footage.samples(rate_hz, spec.preprocessing.side_px)
        batches = list(observe_all(samples, spec, self._encoder))
        if not any(each.recorded.any() for each in batches):
            raise UnusableError(f"{video.footage.path}: no frame could be decoded")
        observations = Observations.joined(batches)

        def analyse(stop: int) -> tuple[Tracks, Report]:
            # Cropping is causal, so these are the samples that a shorter video would give.
            first = Observations._make(each[:stop] for each in observations)
            tracks = final_pass(first, Span(0, round(stop / rate_hz, 3)), manifest, network)
            limit_seconds = self._max_outside_seconds
            return tracks, build_report(tracks, self._bundle, procedure, _ONE_EXAM, limit_seconds)

        truth = video.truth(observations.recorded, rate_hz, procedure)
        stops = {label: _rows_before(column(truth, label)) for label in ARRIVAL_LABELS}
        cut_off = {k: analyse(stop)[1] for k, stop in stops.items() if stop and k in network.labels}
        return Outcome(video, truth, *analyse(len(observations.recorded)), cut_off)


def _rows_before(targets: Floats) -> int:
    """How many rows surely come before the first positive: none if there is no positive."""
    before = np.flatnonzero(targets[: (targets == 1).argmax()] == 0)
    return int(before[-1]) + 1 if before.size else 0
