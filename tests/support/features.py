"""Made-up features, and comparing two `EncodedRecording`s."""

from dataclasses import replace

import numpy as np

from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.observations import Observations
from endoparse.timeline.spans import Span
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SIGNALS


def made_up_features(bundle, samples, embedding_size=None):
    manifest, random = bundle.manifest, np.random.default_rng(0)
    spec = manifest.encoder

    def floats(columns):
        return random.uniform(0.1, 1, (samples, columns)).astype(np.float16).astype(np.float32)

    observations = Observations(
        recorded=np.ones(samples, bool),
        embeddings=floats(embedding_size or spec.embedding_size),
        probabilities=floats(len(spec.labels)),
        features=floats(spec.feature_size),
        signals=floats(len(SIGNALS)),
        crops=floats(4),
        views=np.full(samples, View.LIVE, np.uint8),
    )
    analysed = Span(0, samples / manifest.sample_rate_hz)
    return EncodedRecording.from_batches([observations], analysed, manifest)


def assert_same_features(one, other):
    assert replace(one, observations=None) == replace(other, observations=None)
    for name, first, second in zip(
        Observations._fields, one.observations, other.observations, strict=True
    ):
        np.testing.assert_array_equal(first, second, name, strict=True)
