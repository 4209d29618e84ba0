"""Reviewed exams with made-up features, and a bundle that knows no cecum, to adapt."""

from functools import cache

import numpy as np

from endoparse.adaptation.reviews import Review
from endoparse.models.bundle import load_bundle
from endoparse.models.bundle_writer import save_bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.encoder import Encoder
from endoparse.models.manifest import Manifest
from endoparse.models.observations import Observations
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SIGNALS

PHANTOM = load_bundle("phantom")


def save_bundle_without_cecum(repository):
    """The phantom, with its cecum renamed to a custom label that no measure uses."""
    text = PHANTOM.manifest.model_dump_json().replace('"cecum"', '"pouch"')
    manifest = Manifest.model_validate_json(text).model_copy(
        update={"name": "base", "supersedes": ()}
    )
    return save_bundle(manifest, {f.path: PHANTOM.read(f) for f in manifest.files}, repository)


@cache
def _encoded_views():
    """What the phantom's encoder gives for plain colon, and for the outside."""
    scripts = [Script(Procedure.COLONOSCOPY, (each,)) for each in (scene(1), scene(1, "outside"))]
    return Encoder(PHANTOM).encode([draw_picture(script, 0, 96) for script in scripts])


def made_up_exam(seed, *visits, seconds=100, outside=(0, 0)):
    """Plain colon to the encoder. Its features are noise, but for a few during the `visits`."""
    times = np.arange(5 * seconds) / 5
    is_midway_outside = (outside[0] <= times) & (times < outside[1])
    views = ((times < 3) | (times >= seconds - 3) | is_midway_outside).astype(int)
    features = np.random.default_rng(seed).normal(size=(len(times), 128)).astype(np.float32)
    for start, end in visits:
        features[(start <= times) & (times < end), :8] += 2
    observations = Observations(
        recorded=np.ones(len(times), bool),
        embeddings=_encoded_views().embeddings[views],
        probabilities=_encoded_views().probabilities[views],
        features=features,
        signals=np.ones((len(times), len(SIGNALS)), np.float32),
        crops=np.tile(np.float32([0, 0, 1, 1]), (len(times), 1)),
        views=np.full(len(times), View.LIVE, np.uint8),
    )
    return EncodedRecording.from_batches([observations], Span(0, seconds), PHANTOM.manifest)


def made_up_reviews(count):
    """Each reaches the cecum at 30 s for 15 s, and its reviewer is up to 8 s off."""
    return [
        Review(made_up_exam(seed, (30, 45)), f"patient {seed}", 22 + seed % 17)
        for seed in range(count)
    ]
