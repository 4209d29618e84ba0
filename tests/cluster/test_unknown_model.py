"""A model that Triton lacks must not slow down the live rooms that use other models."""

from types import SimpleNamespace

import numpy as np
import pytest

from endoparse_api import ApiError
from endoparse_embedding.triton import TritonEncoder


def test_a_model_that_has_just_failed_is_refused_without_retries(cluster, monkeypatch):
    pauses_seconds = []
    clock = SimpleNamespace(monotonic=lambda: 1000, sleep=pauses_seconds.append)
    monkeypatch.setattr("endoparse_embedding.triton.time", clock)
    encode = TritonEncoder(cluster.client_settings())

    def seconds_until_refused(model):
        pauses_seconds.clear()
        with pytest.raises(ApiError) as refusal:
            encode(model, np.zeros((1, 8, 8, 3), np.uint8))
        assert refusal.value.reason == "BAD_BUNDLE"
        return sum(pauses_seconds)

    assert seconds_until_refused("missing") == 3.5
    assert seconds_until_refused("missing") == 0
    assert seconds_until_refused("another") == 3.5
    # An operator may have added the model by now.
    clock.monotonic = lambda: 1011
    assert seconds_until_refused("missing") == 3.5
