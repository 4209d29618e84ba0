"""What the encoder made of a run of samples, and the final temporal pass over it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from endoparse.arrays import Floats, Image, Mask
from endoparse.models.encoder import Encoded
from endoparse.models.manifest import EncoderSpec, Manifest
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks, runs_of
from endoparse.video.sampler import Sample


class Observations(NamedTuple):
    """One row a sample. It is all that is kept of them, so memory does not grow with pictures."""

    recorded: Mask
    embeddings: Floats
    probabilities: Floats
    sharpness: Floats
    crops: Floats

    @classmethod
    def joined(cls, batches: Sequence["Observations"]) -> "Observations":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))


def observe(
    samples: Sequence[Sample], spec: EncoderSpec, encode: Callable[[Sequence[Image]], Encoded]
) -> Observations:
    recorded = np.array([sample.picture is not None for sample in samples])
    embeddings = np.zeros((len(samples), spec.embedding_size), np.float32)
    probabilities = np.zeros((len(samples), len(spec.labels)), np.float32)
    if pictures := [sample.picture for sample in samples if sample.picture is not None]:
        embeddings[recorded], probabilities[recorded] = encode(pictures)
    sharpness = np.array([sample.sharpness for sample in samples], np.float32)
    crops = np.array([sample.crop for sample in samples], np.float32)
    return Observations(recorded, embeddings, probabilities, sharpness, crops)


def final_pass(
    observations: Observations, analysed: Span, manifest: Manifest, network: FinalNetwork
) -> Tracks:
    temporal = np.zeros((len(observations.recorded), len(network.labels)), np.float32)
    # What lies either side of a gap is not adjacent, so each unbroken run is read alone.
    for run in runs_of(observations.recorded):
        temporal[run.rows] = network.run(observations.embeddings[run.rows])
    return Tracks(
        analysed=analysed,
        sample_rate_hz=manifest.sample_rate_hz,
        recorded=observations.recorded,
        frame=dict(zip(manifest.encoder.labels, observations.probabilities.T, strict=True)),
        frame_thresholds=manifest.thresholds,
        temporal=dict(zip(network.labels, temporal.T, strict=True)),
        sharpness=observations.sharpness,
        crops=observations.crops,
    )
