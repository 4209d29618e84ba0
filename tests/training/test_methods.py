"""The papers' training methods, and resuming interrupted training."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from endoparse import Procedure
from endoparse.models.bundle import load_bundle
from endoparse.models.encoder import Encoder
from endoparse.phantom.drawing import draw_picture
from endoparse.timeline.spans import Span
from endoparse_training.bundles.onnx_export import export_final
from endoparse_training.bundles.restore import copy_parent_weights, restore_encoder
from endoparse_training.data.frames import CachedFrames, DecodedVideo
from endoparse_training.data.stills import Still, infer_truth
from endoparse_training.data.videos import Video
from endoparse_training.errors import TrainingError
from endoparse_training.evaluation.activation_maps import activation_map
from endoparse_training.fitting import loop
from endoparse_training.fitting.encoder import fit_encoder
from endoparse_training.fitting.encoding import encode
from endoparse_training.fitting.pseudo_labels import pseudo_labels, smooth
from endoparse_training.networks.encoder import LOGIT_LIMIT, LOGIT_SCALE, FrameEncoder
from endoparse_training.networks.per_frame import PerFrame, SingleFrameFallback
from endoparse_training.pictures.sampler import ExampleSampler
from endoparse_training.recipes import CPU
from endoparse_training.targets import LabelSpace
from endoparse_training.trainers.trainer import ValidationPredictions
from endoparse_training.workspace import Workspace, weights_checksum
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.training import TINY

SPACE = LabelSpace.from_labels(["outside", "upper_tract", "uninformative", "tool", "cecum"])
RECIPE = CPU.with_settings([*TINY, "encoder.batch_size=4"]).encoder
NAN = float("nan")


def new_encoder(recipe=RECIPE):
    torch.manual_seed(0)
    return FrameEncoder(recipe, SPACE, np.zeros((0, len(SPACE.labels))))


def noise(rng):
    return rng.integers(0, 256, (32, 32, 3), np.uint8), {"tool": rng.random() < 0.5}


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    undisturbed, resumed, steps_taken = new_encoder(), new_encoder(), []
    fit_encoder(undisturbed, noise, 8, Workspace(tmp_path / "undisturbed"), seed=1)

    def count_step(*_):
        steps_taken.append(1)
        if len(steps_taken) == 6:
            raise KeyboardInterrupt

    stopped = new_encoder()
    for encoder in (stopped, resumed):
        encoder.heads.register_forward_hook(count_step)
    with pytest.raises(KeyboardInterrupt):
        fit_encoder(stopped, noise, 8, Workspace(tmp_path / "stopped"), seed=1)
    fit_encoder(resumed, noise, 8, Workspace(tmp_path / "stopped"), seed=1)
    assert len(steps_taken) == 6 + 3
    assert weights_checksum(resumed) == weights_checksum(undisturbed)
    assert weights_checksum(resumed) != weights_checksum(new_encoder())


def test_a_run_stopped_while_saving_its_weights_is_not_trained_again(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    # Nothing can be written under this name.
    (tmp_path / "unfinished-weights.pt").mkdir()
    with pytest.raises((OSError, RuntimeError), match="directory"):
        fit_encoder(new_encoder(), noise, 2, Workspace(tmp_path), seed=1)
    (tmp_path / "unfinished-weights.pt").rmdir()

    resumed, steps_taken = new_encoder(), []
    resumed.heads.register_forward_hook(lambda *_: steps_taken.append(1))
    fit_encoder(resumed, noise, 2, Workspace(tmp_path), seed=1)
    assert not steps_taken
    assert [each.name for each in tmp_path.iterdir()] == ["weights.pt"]


def test_the_order_of_changes_to_different_settings_does_not_matter():
    changes = ["steps=7", "epochs=3", 'frozen=["conv1"]', "backbone=resnet18"]
    for ordered in (changes, changes[::-1]):
        encoder = CPU.with_settings(f"encoder.{each}" for each in ordered).encoder
        assert (encoder.steps, encoder.epochs, encoder.frozen) == (7, 3, ("conv1",))
    alone = CPU.with_settings(["encoder.epochs=3", "encoder.backbone=resnet18"]).encoder
    assert (alone.steps, alone.frozen) == (None, ())


@pytest.mark.parametrize("logits", [(-14, -8.5), (8.5, 14)])
def test_a_label_from_single_frames_can_both_hold_and_not_hold(logits):
    truth = {"outside": np.float32([0, 0]), "tool": np.float32([0, 1])}
    validation = ValidationPredictions(truth, {"tool": torch.tensor(logits).sigmoid().numpy()})
    threshold = validation.threshold("tool", uses_fallback=True)
    fallback = SingleFrameFallback(LabelSpace.from_labels(["tool"]), [0], {"tool": threshold})
    extremes = torch.tensor([[-LOGIT_LIMIT], [LOGIT_LIMIT]]) / LOGIT_SCALE
    assert (fallback(torch.zeros(2, 1), extremes) > 0.5).flatten().tolist() == [False, True]


def test_an_imagenet_only_encoder_trains_its_heads_alone(tmp_path):
    encoder, before = (new_encoder(replace(RECIPE, fine_tune=False)) for _ in range(2))
    fit_encoder(encoder, noise, 3, Workspace(tmp_path), seed=0)
    torch.testing.assert_close(
        encoder.backbone.state_dict(), before.backbone.state_dict(), rtol=1e-3, atol=1e-6
    )
    assert not torch.allclose(encoder.heads.weight, before.heads.weight, atol=1e-3)


@pytest.mark.parametrize(
    ("frames", "stills_used", "cecum", "tool"),
    [
        ("random", 0, [1, 1, 0, 0], [0, 0, 1, 1]),
        ("clear", 12, [1, NAN, 0, 0], [0, 0, NAN, 1]),
        ("key", 12, [NAN, NAN, 0, 0], [0, 0, NAN, 1]),
    ],
)
def test_which_frames_teach_a_label(frames, stills_used, cecum, tool, tmp_path):
    """Two samples of cecum and two of a tool, one of each blurred; and snapshots of the cecum."""
    video = Video("v", None, {"cecum": [Span(0, 2)], "tool": [Span(2, 4)], "outside": []})
    recorded = np.ones(4, bool)
    samples = CachedFrames(tmp_path, 32, recorded, np.float32([9, 7, 1, 2]), np.zeros(4, np.uint8))
    decoded = DecodedVideo(video, samples, video.truth(recorded, 1, Procedure.COLONOSCOPY))
    stills = [Still(tmp_path, "cecum", infer_truth("cecum"))] * 12
    targets = ExampleSampler(replace(RECIPE, frames=frames), SPACE, stills, [decoded]).targets
    assert len(targets) == stills_used + 4
    columns = SPACE.columns(targets[-4:])
    np.testing.assert_array_equal(columns["cecum"], cecum)
    np.testing.assert_array_equal(columns["tool"], tool)
    np.testing.assert_array_equal(columns["uninformative"], [0, NAN, NAN, 0])


def test_smoothing_is_a_gaussian_of_sigma_5_over_21_samples():
    kernel = np.exp(-(np.arange(-10, 11) ** 2) / 50)
    impulse = np.float32(np.arange(41) == 20)
    np.testing.assert_allclose(smooth(impulse), np.pad(kernel / kernel.sum(), 10), atol=1e-7)


@pytest.mark.parametrize(
    ("outside", "tool", "is_kept"),
    [
        ("10001", "00100", True),
        ("00001", "00000", False),
        ("10000", "00000", False),
        ("10101", "00000", False),
        ("10001", "00001", False),
    ],
)
def test_the_consistency_filters(outside, tool, is_kept):
    columns = {"outside": outside, "tool": tool, "cecum": "00100"}
    probabilities = {k: np.float32(list(each)).repeat(30) for k, each in columns.items()}
    # An error on a single frame is smoothed away.
    probabilities["tool"][3] = 1
    soft = pseudo_labels(probabilities)
    assert (set(soft) if soft else None) == ({"outside", "tool"} if is_kept else None)


def test_training_can_start_from_the_starter():
    bundle = load_bundle("starter")
    pictures = np.stack([draw_picture(SHORT_COLONOSCOPY, at, 192) for at in range(0, 40, 4)])
    parent = restore_encoder(bundle, pictures[::2])
    child = FrameEncoder(
        parent.recipe, LabelSpace.from_labels(["polyp", "tool"]), np.zeros((0, 2))
    ).eval()
    copy_parent_weights(child, parent)
    expected = Encoder(bundle).encode(list(pictures)).embeddings
    tool = bundle.manifest.encoder.labels.index("tool")
    assert expected[:, tool].std() > 0.1
    np.testing.assert_allclose(
        encode(child, pictures).embeddings[:, 1], expected[:, tool], atol=1e-3
    )


@pytest.mark.parametrize("pooling", ["default", "max"])
def test_an_activation_map_is_the_head_s_weighted_sum_of_feature_maps(pooling):
    encoder = new_encoder(replace(RECIPE, pooling=pooling, side_px=128)).eval()
    picture = draw_picture(SHORT_COLONOSCOPY, 22, 128)
    features = encoder.backbone.forward_features(encoder.pixels(torch.from_numpy(picture[None])))
    expected = torch.einsum("c,chw->hw", encoder.heads.weight[3], features[0]).detach()
    np.testing.assert_allclose(activation_map(encoder, picture, "tool"), expected, atol=1e-5)


def test_an_export_that_differs_from_pytorch_is_refused():
    class LengthFrozenByTracing(PerFrame):
        def forward(self, embeddings):
            return [embeddings / int(embeddings.shape[1])]

    fallback = SingleFrameFallback(SPACE, list(range(5)), {})
    with pytest.raises(TrainingError, match="differ from PyTorch"):
        export_final(LengthFrozenByTracing(SPACE, []), fallback, torch.full((9, 5), 3.0))
