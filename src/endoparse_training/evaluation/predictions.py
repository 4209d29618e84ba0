"""Runs a bundle on annotated videos and stills, with the same code as `analyze`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from endoparse.analysis import encode_all_samples
from endoparse.arrays import Floats, Mask
from endoparse.models.bundle import Bundle
from endoparse.models.encoder import Encoder
from endoparse.models.evidence import ARRIVAL_LABELS, FrameScores
from endoparse.models.observations import Observations, final_pass, frame_probabilities
from endoparse.models.temporal import FinalNetwork
from endoparse.report import Report, build_report
from endoparse.settings import Settings
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.timeline import Statements
from endoparse.timeline.tracks import Tracks
from endoparse.video.samples.sampler import Sample
from endoparse_training.bundles.thresholds import score, scored_targets
from endoparse_training.data.splits import number_patients
from endoparse_training.data.stills import Still
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError
from endoparse_training.progress import with_progress
from endoparse_training.targets import Columns, column, join_columns, to_columns

# An annotated video is one exam, even where the endoscope comes out and goes back in.
_ONE_EXAM = Statements(same_exam=True)


@dataclass(frozen=True)
class VideoPrediction:
    """The analysis of one video, together with the video's true labels."""

    video: Video
    truth: Columns
    tracks: Tracks
    report: Report
    # For cecum and ileum, if reached: the report of the video cut off just before the arrival.
    cut_off: Mapping[str, Report]

    def found(self, label: str) -> Mask:
        """The samples in the label's segments, whether those are reported or only suggested."""
        found = np.zeros_like(self.tracks.recorded)
        for segment in self.report.segments:
            if segment.label == label:
                found[self.tracks.nearest_rows(segment.span).rows] = True
        return found


@dataclass(frozen=True)
class PicturePredictions:
    """A bundle's predictions and the true labels, with one row for each picture."""

    truth: Columns
    probabilities: Columns
    predicted: Mapping[str, Mask]
    # Each picture's patient, numbered from 0. Confidence intervals resample whole patients.
    patients: NDArray[np.intp]

    @classmethod
    def at_thresholds(
        cls,
        truth: Columns,
        probabilities: Columns,
        thresholds: Mapping[str, float],
        patients: NDArray[np.intp],
    ) -> Self:
        predicted = {label: probabilities[label] > each for label, each in thresholds.items()}
        return cls(truth, probabilities, predicted, patients)

    @classmethod
    def from_frames(cls, predictions: Sequence[VideoPrediction]) -> Self:
        """The encoder's predictions, each made from a single sample."""
        lengths = [len(each.tracks.recorded) for each in predictions]
        return cls.at_thresholds(
            join_columns([each.truth for each in predictions]),
            join_columns([each.tracks.frame for each in predictions]),
            predictions[0].tracks.frame_thresholds,
            np.repeat(number_patients([each.video for each in predictions]), lengths),
        )

    @classmethod
    def from_reports(cls, predictions: Sequence[VideoPrediction]) -> Self:
        """The final temporal network's probabilities, and the reports' segments."""
        frames, temporal = (
            cls.from_frames(predictions),
            join_columns([o.tracks.temporal for o in predictions]),
        )
        found = {label: np.concatenate([o.found(label) for o in predictions]) for label in temporal}
        return cls(frames.truth, temporal, found, frames.patients)

    def targets(self, label: str) -> Floats:
        return scored_targets(label, self.truth)

    def scores(self, label: str, rows: Mask | slice = slice(None)) -> FrameScores | None:
        if label not in self.predicted:
            return None
        columns = self.targets(label), self.probabilities[label], self.predicted[label]
        return score(columns[0][rows], columns[1][rows], columns[2][rows])


class Predictor:
    def __init__(self, bundle: Bundle) -> None:
        settings = Settings()
        self._bundle, self._max_outside_seconds = bundle, settings.max_outside_seconds
        try:
            self._encoder = Encoder(bundle, settings.encoder_device)
        except ValueError as error:
            raise TrainingError(str(error)) from error

    def predict_stills(self, stills: Sequence[Still]) -> PicturePredictions:
        manifest = self._bundle.manifest
        side_px = manifest.encoder.preprocessing.side_px
        rows = [
            frame_probabilities(manifest, self._encoder.encode([still.read_picture(side_px)]))
            for still in with_progress(stills, "Scoring stills", len(stills))
        ]
        probabilities = join_columns(rows)
        truth = to_columns([still.truth for still in stills])
        return PicturePredictions.at_thresholds(
            truth, probabilities, manifest.thresholds, number_patients(stills)
        )

    def predict_video(
        self, video: Video, procedure: Procedure, samples: Iterable[Sample] | None = None
    ) -> VideoPrediction:
        """Pass `samples` if the video has already been decoded."""
        manifest, network = self._bundle.manifest, FinalNetwork(self._bundle, procedure)
        rate_hz, spec = manifest.sample_rate_hz, manifest.encoder
        samples = samples or video.frame_source.samples(rate_hz, spec.preprocessing.side_px)
        batches = list(encode_all_samples(samples, spec, self._encoder))
        if not any(each.recorded.any() for each in batches):
            raise TrainingError(f"{video.frame_source.path}: no frame could be decoded")
        observations = Observations.joined(batches)

        def analyse(stop: int) -> tuple[Tracks, Report]:
            # Cropping is causal, so these are the samples that a shorter video would give.
            first = Observations._make(each[:stop] for each in observations)
            tracks = final_pass(first, Span(0, round(stop / rate_hz, 3)), manifest, network)
            limit_seconds = self._max_outside_seconds
            return tracks, build_report(tracks, self._bundle, procedure, _ONE_EXAM, limit_seconds)

        truth = video.truth(observations.recorded, rate_hz, procedure)
        stops = {
            label: _count_rows_before_arrival(column(truth, label)) for label in ARRIVAL_LABELS
        }
        kinds = manifest.kinds(procedure)
        cut_off = {k: analyse(stop)[1] for k, stop in stops.items() if stop and k in kinds}
        return VideoPrediction(video, truth, *analyse(len(observations.recorded)), cut_off)


def _count_rows_before_arrival(targets: Floats) -> int:
    """The rows up to the last known negative before the first positive, or 0 with no positive."""
    before = np.flatnonzero(targets[: (targets == 1).argmax()] == 0)
    return int(before[-1]) + 1 if before.size else 0
