"""Per-frame signals between the services, and in what they have stored."""

from dataclasses import replace

import numpy as np
import pytest

from endoparse.video.samples.signals import SIGNALS
from endoparse_api.v1.pipeline_pb2 import Samples
from endoparse_runtime.messaging import serialization
from tests.support.timelines import make_tracks


@pytest.fixture
def with_brightness(monkeypatch):
    monkeypatch.setitem(SIGNALS, "brightness", np.mean)


def test_a_new_signal_travels_with_no_change_to_the_messages(with_brightness):
    signals = {"sharpness": np.ones(5, np.float32), "brightness": np.arange(5, dtype=np.float32)}
    message = serialization.pack_tracks(replace(make_tracks(1), signals=signals))
    assert serialization.unpack_tracks(message).signals["brightness"].tolist() == [0, 1, 2, 3, 4]


def test_a_new_signal_is_unknown_in_tracks_that_were_stored_before_it(with_brightness):
    signals = serialization.unpack_tracks(serialization.pack_tracks(make_tracks(1))).signals
    assert np.isnan(signals["brightness"]).all()
    assert signals["sharpness"].tolist() == [1] * 5


def test_a_batch_from_release_0_3_0_keeps_its_sharpness():
    samples = Samples(recorded=[True, True], sharpness=[2, 3], crops=[0, 0, 1, 1] * 2)
    assert serialization.is_consistent(samples)
    sharpness, *newer = serialization.unpack_signals(samples).T
    assert sharpness.tolist() == [2, 3]
    assert np.isnan(newer).all()


def test_a_signal_of_the_wrong_length_makes_a_batch_inconsistent():
    signals = serialization.pack_columns({"sharpness": np.ones(3, np.float32)})
    samples = Samples(recorded=[True, True], signals=signals, crops=[0, 0, 1, 1] * 2)
    assert not serialization.is_consistent(samples)
