"""The encoder's output for consecutive samples, and the final temporal pass over that output."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Image, Mask, Views
from endoparse.models.encoder import Encoded
from endoparse.models.manifest import EncoderSpec, Manifest
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.labels import CECUM
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks, true_ranges
from endoparse.video.files.recording import MissingPart
from endoparse.video.pixels.view import View
from endoparse.video.samples.sampler import Sample
from endoparse.video.samples.signals import measure_signals, signals_by_name


class Observations(NamedTuple):
    """A row for each sample. The pictures themselves are not kept, so that memory stays small."""

    recorded: Mask
    embeddings: Floats
    probabilities: Floats
    features: Floats
    # A column for each of `video.samples.signals.SIGNALS`.
    signals: Floats
    crops: Floats
    views: Views

    @classmethod
    def joined(cls, batches: Sequence["Observations"]) -> "Observations":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))


def encode_samples(
    samples: Sequence[Sample], spec: EncoderSpec, encode: Callable[[Sequence[Image]], Encoded]
) -> Observations:
    recorded = np.array([sample.picture is not None for sample in samples])
    embeddings = np.zeros((len(samples), spec.embedding_size), np.float32)
    probabilities = np.zeros((len(samples), len(spec.labels)), np.float32)
    features = np.zeros((len(samples), spec.feature_size), np.float32)
    if pictures := [sample.picture for sample in samples if sample.picture is not None]:
        embeddings[recorded], probabilities[recorded], features[recorded] = encode(pictures)
    signals = measure_signals([sample.picture for sample in samples])
    crops = np.array([sample.crop for sample in samples], np.float32)
    views = np.where(recorded, [sample.view for sample in samples], View.GAP).astype(np.uint8)
    return Observations(recorded, embeddings, probabilities, features, signals, crops, views)


def frame_probabilities(manifest: Manifest, encoded: Encoded | Observations) -> dict[str, Floats]:
    """By label: the bundle's probability for each picture alone."""
    frame = dict(zip(manifest.encoder.labels, encoded.probabilities.T, strict=True))
    if head := manifest.cecum_head:
        frame[CECUM] = head.frame_probabilities(encoded.features, frame)
    return frame


def final_pass(
    observations: Observations,
    analysed: Span,
    manifest: Manifest,
    network: FinalNetwork,
    missing_parts: Sequence[MissingPart] = (),
) -> Tracks:
    frame, head = frame_probabilities(manifest, observations), manifest.head_for(network.procedure)
    temporal = {
        label: np.zeros(len(observations.recorded), np.float32)
        for label in manifest.kinds(network.procedure)
    }
    tracks = Tracks(
        analysed=analysed,
        sample_rate_hz=manifest.sample_rate_hz,
        recorded=observations.recorded,
        frame={label: track * observations.recorded for label, track in frame.items()},
        frame_thresholds=manifest.thresholds,
        # These arrays are filled in below.
        temporal=temporal,
        signals=signals_by_name(observations.signals),
        crops=observations.crops,
        views=observations.views,
        missing_parts=tuple(missing_parts),
    )
    # The network reads only live samples, and restarts after each long unseen span.
    for row_range in true_ranges(~tracks.long_unseen):
        rows = row_range.start + np.flatnonzero(tracks.live[row_range.rows])
        if not rows.size:
            continue
        answers = network.run(observations.embeddings[rows])
        for label, column in zip(network.labels, answers.T, strict=True):
            temporal[label][rows] = column
        if head:
            rate_hz = manifest.sample_rate_hz
            temporal[CECUM][rows] = head.final_probabilities(frame[CECUM][rows], rate_hz)
    return tracks
