import io
from dataclasses import replace

import numpy as np
import pytest

from endoparse import Procedure, RefusedError, Request
from endoparse.models.bundle import load_bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.observations import Observations
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.spans import Span
from endoparse.video.files.recording import MissingPart
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SHARPNESS, SIGNALS
from tests.support.features import assert_same_features, made_up_features

PHANTOM, STARTER = load_bundle("phantom"), load_bundle("starter")


def test_bytes_keep_everything():
    encoded = replace(made_up_features(PHANTOM, 20), missing_parts=(MissingPart(2, 1.5),))

    assert_same_features(EncodedRecording.from_bytes(encoded.to_bytes()), encoded)


def test_stored_features_give_the_report_of_the_video(short, phantom):
    request = Request(Procedure.COLONOSCOPY)
    encoded = phantom.run([short.video], request).encoded

    stored = EncodedRecording.from_bytes(encoded.to_bytes())

    assert stored.features.shape == (200, PHANTOM.manifest.encoder.feature_size)
    assert_same_features(stored, encoded)
    tracks = stored.tracks(PHANTOM.manifest, FinalNetwork(PHANTOM, request.procedure))
    assert tracks.temporal["cecum"][[25, 65]].round().tolist() == [0, 1]


@pytest.mark.parametrize("bundle", [STARTER, PHANTOM], ids=lambda each: each.manifest.name)
def test_half_an_hour_takes_about_5_mb(bundle):
    assert len(made_up_features(bundle, 30 * 60 * 5).to_bytes()) < 5.5e6


def test_a_signal_that_the_file_lacks_is_unknown():
    with np.load(io.BytesIO(made_up_features(PHANTOM, 20).to_bytes())) as arrays:
        kept = {name: arrays[name] for name in arrays if name != f"signal_{SHARPNESS}"}
    np.savez(older := io.BytesIO(), **kept)

    signals = EncodedRecording.from_bytes(older.getvalue()).observations.signals

    assert np.isnan(signals).all(axis=0).tolist() == [name == SHARPNESS for name in SIGNALS]


@pytest.mark.parametrize(
    "encoded",
    [made_up_features(STARTER, 20), replace(made_up_features(PHANTOM, 20), sample_rate_hz=2)],
    ids=["encoder", "rate"],
)
def test_another_encoder_or_rate_needs_the_video(encoded):
    assert not encoded.fits(PHANTOM.manifest)
    with pytest.raises(RefusedError, match="needs the video"):
        encoded.tracks(PHANTOM.manifest, FinalNetwork(PHANTOM, Procedure.COLONOSCOPY))


def test_blanking_keeps_only_the_samples_in_the_spans():
    whole = replace(made_up_features(PHANTOM, 20), analysed=Span(10.2, 14.2))

    blanked = whole.blank_except([Span(10.6, 11.0), Span(13.9, 14.2)])
    blanked = EncodedRecording.from_bytes(blanked.to_bytes())

    shown = blanked.observations.recorded
    assert blanked.times_seconds[shown].tolist() == [10.6, 10.8, 14.0]
    assert (whole.is_whole, blanked.is_whole) == (True, False)
    for name in Observations._fields:
        before, after = (getattr(each.observations, name) for each in (whole, blanked))
        assert np.array_equal(after[shown], before[shown])
        assert np.all(after[~shown] == (View.GAP if name == "views" else 0))
    assert whole.features.all()
