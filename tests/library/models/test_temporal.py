from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endoparse import Procedure
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse.models.temporal import CausalNetwork
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script
from endoparse.video.pixels.screen import scale


@pytest.mark.parametrize("procedure", Procedure)
@pytest.mark.parametrize("name", ["starter", "phantom"])
def test_causal_output_is_the_same_however_samples_are_batched(name, procedure):
    bundle = load_bundle(name)
    network = CausalNetwork(bundle, procedure)
    shape = (150, bundle.manifest.encoder.embedding_size)
    embeddings = np.random.default_rng(0).normal(0, 1, shape).astype(np.float32)
    end_state, whole = network.advance(network.initial_state(), embeddings)
    # The state must matter, or any batching would pass.
    assert not np.allclose(network.advance(network.initial_state(), embeddings[75:])[1], whole[75:])

    @settings(max_examples=10)
    @given(st.lists(st.integers(0, 150), max_size=8))
    def check(cuts):
        state, outputs = network.initial_state(), []
        for start, stop in pairwise([0, *sorted(cuts), 150]):
            saved = np.frombuffer(state.tobytes(), np.float32)
            state, probabilities = network.advance(saved, embeddings[start:stop])
            outputs.append(probabilities)
        np.testing.assert_array_equal(np.concatenate(outputs), whole)
        np.testing.assert_array_equal(state, end_state)

    check()


@pytest.mark.parametrize("procedure", Procedure)
def test_causal_output_follows_a_phantom(procedure):
    bundle, script = load_bundle("phantom"), random_script(procedure, 300, thorough=True)
    times = np.arange(0, script.duration_seconds, 0.2)
    side_px = bundle.manifest.encoder.preprocessing.side_px
    pictures = [scale(draw_picture(script, at, 256), side_px, side_px) for at in times]
    network = CausalNetwork(bundle, procedure)
    _, found = network.advance(network.initial_state(), Encoder(bundle).encode(pictures).embeddings)
    true = np.array([[label in script.labels_at(at) for label in network.labels] for at in times])
    assert ((found > 0.5) == true).all(axis=1).mean() > 0.95
