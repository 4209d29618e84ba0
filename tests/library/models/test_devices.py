"""What can be checked of the GPU path on a machine that has none."""

import numpy as np
import pytest

from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoded, Encoder, encode_in_batches
from endoparse.models.onnx import CUDA, Network, installed_providers

BUNDLE = load_bundle("phantom")
SIDE_PX = BUNDLE.manifest.encoder.preprocessing.side_px
without_gpu = pytest.mark.skipif(CUDA in installed_providers(), reason="onnxruntime-gpu is here")


@pytest.mark.parametrize("count", [1, 16, 19])
def test_padded_batches_give_each_picture_its_own_answer(count):
    random = np.random.default_rng(0)
    pictures = [random.integers(0, 9 + 13 * n, (SIDE_PX, SIDE_PX, 3), "u1") for n in range(count)]
    network = Network(BUNDLE.read(BUNDLE.manifest.encoder.file))

    batched, singly = encode_in_batches(network, pictures, 16), Encoder(BUNDLE).encode(pictures)

    np.testing.assert_allclose(batched.embeddings, singly.embeddings, atol=1e-4, strict=True)


def test_a_device_with_other_answers_is_noticed():
    encoder = Encoder(BUNDLE)

    def encode(pictures):
        return encoder.encode(list(pictures))

    assert encoder.agrees_with(encode)
    assert not encoder.agrees_with(lambda pictures: encode(pictures[::-1]))
    assert not encoder.agrees_with(
        lambda pictures: Encoded(*(x * np.nan for x in encode(pictures)))
    )


@without_gpu
def test_auto_takes_the_cpu():
    assert Encoder(BUNDLE, "auto").agrees_with(lambda each: Encoder(BUNDLE).encode(list(each)))


@without_gpu
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_named_gpu_is_never_passed_over_in_silence(device):
    with pytest.raises(ValueError, match="needs onnxruntime-gpu"):
        Encoder(BUNDLE, device)
