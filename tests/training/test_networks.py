from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional

from endoparse.timeline.labels import SITES
from endoparse_training.bundles.onnx_export import export_encoder
from endoparse_training.fitting.temporal import multi_stage_loss, temporal_pair
from endoparse_training.networks.asformer import windowed_attention
from endoparse_training.networks.clip_lstm import ClipLstm
from endoparse_training.networks.encoder import FrameEncoder
from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.networks.label_graph import GraphClassifier, label_graph
from endoparse_training.networks.lstm import SiteLstm
from endoparse_training.networks.tcn import MultiLabelTcn
from endoparse_training.recipes import RECIPES
from endoparse_training.targets import LabelSpace

SPACE = LabelSpace.from_labels(["tool", "cecum", "ileum", "rectal_retroflexion"])
NAN = float("nan")


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def test_each_group_is_a_softmax_with_a_class_for_none():
    logits = torch.randn(5, 4)
    landmarks = functional.pad(logits[:, 1:], (0, 1))
    expected = torch.cat([logits[:, :1].sigmoid(), landmarks.softmax(1)[:, :3]], dim=1)
    torch.testing.assert_close(GroupSoftmax(SPACE)(logits), expected)

    targets = torch.tensor([[1.0, 0, 1, 0]] * 5)
    tool_loss = functional.binary_cross_entropy_with_logits(logits[:, 0], targets[:, 0])
    landmark_loss = functional.cross_entropy(landmarks, torch.ones(5, dtype=torch.long))
    torch.testing.assert_close(GroupSoftmax(SPACE).loss(logits, targets), tool_loss + landmark_loss)


def test_an_unlabelled_group_teaches_nothing():
    logits = torch.randn(1, 4, requires_grad=True)
    GroupSoftmax(SPACE).loss(logits, torch.tensor([[1, NAN, NAN, NAN]]), smoothing=0.1).backward()
    assert logits.grad[0, 0].abs() > 0.01
    assert logits.grad[0, 1:].abs().max() < 1e-6


def test_the_label_graph_joins_labels_that_occur_together():
    graph = label_graph(np.float32([[1, 1, 0], [1, 0, NAN], [1, 0, 0], [0, 0, 1]]))
    # Label 1 always comes with label 0, but label 0 only once in three with label 1.
    assert (graph > 0).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]
    classifier, features = GraphClassifier(graph, 16), torch.randn(3, 16)
    torch.testing.assert_close(classifier.folded()(features), classifier(features))


@pytest.mark.parametrize(
    "make",
    [
        lambda **how: MultiLabelTcn(6, SPACE, stages=2, layers=4, channels=64, **how),
        lambda **how: SiteLstm(6, SPACE, hidden_size=48, **how),
    ],
    ids=["tcn", "lstm"],
)
@torch.no_grad()
def test_stepping_a_causal_network_equals_running_it_whole(make):
    embeddings, network = torch.randn(1, 80, 6), make(causal=True).eval()
    state, stepped = torch.zeros(network.state_size), []
    for embedding in embeddings[0]:
        logits, state = network.step(embedding, state)
        stepped.append(logits)
    torch.testing.assert_close(torch.stack(stepped), network(embeddings)[-1][0])

    final = make(causal=False).eval()
    assert not torch.allclose(final(embeddings)[-1][:, :40], final(embeddings[:, :40])[-1])


def test_the_loss_is_the_paper_s_equations_2_and_3():
    stages, steps = [torch.randn(1, 7, 4) for _ in range(2)], 7
    tool, place = torch.randint(2, (steps,)), torch.randint(4, (steps,))
    targets = torch.cat([1 - tool[:, None], functional.one_hot(place, 4)[:, :3]], dim=1).float()
    expected = 0
    for logits in stages:
        for columns, classes, weight in ((slice(1), tool, 3), (slice(1, 4), place, 1)):
            group = functional.pad(logits[0, :, columns], (0, 1))
            change = group.softmax(1).diff(dim=0).square().sum() / (steps * group.shape[1])
            expected += weight * (functional.cross_entropy(group, classes) + 0.15 * change)
    recipe = replace(RECIPES["resnet50-mstcn"].temporal, label_weights={"tool": 3})
    network = MultiLabelTcn(6, SPACE, causal=False, stages=2, layers=1, channels=8)
    loss = multi_stage_loss(network, stages, targets[None], recipe, SPACE)
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize(("samples", "block"), [(1, 4), (9, 1), (13, 4), (16, 8), (5, 32)])
def test_windowed_attention_is_full_attention_under_a_mask(samples, block):
    queries, keys, values = torch.randn(3, 2, samples, 6)
    at = torch.arange(samples)
    first = (at // block * block - block // 2)[:, None]
    allowed = (first <= at) & (at < first + block + block // 2 * 2)
    expected = functional.scaled_dot_product_attention(queries, keys, values, allowed)
    torch.testing.assert_close(windowed_attention(queries, keys, values, block), expected)


@torch.no_grad()
def test_a_clip_lstm_answers_from_just_the_last_ten_samples():
    network = ClipLstm(6, SPACE, [2, 3, 4, 5], hidden_size=8, clip_samples=10).eval()
    for parameter in network.parameters():
        parameter.normal_()
    embeddings, state = torch.randn(1, 25, 6), torch.zeros(network.state_size)
    whole = network(embeddings)[-1][0]
    for end, embedding in enumerate(embeddings[0], 1):
        stepped, state = network.step(embedding, state)
        as_trained = network.clip_logits(embeddings[:, max(0, end - 10) : end])[0, -1]
        torch.testing.assert_close(whole[end - 1], as_trained, atol=1e-4, rtol=0)
        torch.testing.assert_close(stepped, as_trained, atol=1e-4, rtol=0)
    assert not torch.allclose(network.clip_logits(embeddings)[0, -1], whole[-1], atol=1e-3)


def count_parameters(network):
    return sum(each.numel() for each in network.parameters())


@pytest.mark.parametrize(
    ("name", "backbone_millions", "temporal_size"),
    [
        ("resnet50-mstcn", 24, 561_482),
        ("convnext-mstcn", 88, 495_946),
        ("resnet50-asformer", 24, 579_722),
        ("convnext-asformer", 88, 514_186),
    ],
)
def test_sizes_are_those_that_the_manual_sets_beside_the_paper_s(
    name, backbone_millions, temporal_size
):
    recipe, space = RECIPES[name], LabelSpace.from_labels(["outside", *SPACE.labels])
    with torch.device("meta"):
        encoder = FrameEncoder(replace(recipe.encoder, pretrained=False), space, np.zeros((0, 5)))
        final, _ = temporal_pair(recipe.temporal.architecture, recipe.temporal, encoder, space)
    assert round(count_parameters(encoder.backbone) / 1e6) == backbone_millions
    assert count_parameters(final) == temporal_size


def test_gl_net_has_the_paper_s_shapes_and_rates():
    recipe, space = RECIPES["gl-net"], LabelSpace.from_labels(["outside", *SITES])
    with torch.device("meta"):
        encoder = FrameEncoder(replace(recipe.encoder, pretrained=False), space, np.eye(26))
    assert encoder.sites.first.weight.shape == (1024, 25)
    assert encoder.sites.second.weight.shape == (2048, 1024)
    assert encoder.backbone.global_pool.pool_type == "max"

    def rates(schedule, *epochs):
        steps = schedule.total_steps(batches_per_epoch=7)
        return [schedule.learning_rate * schedule.rate_factor(7 * n, steps) for n in epochs]

    assert rates(recipe.encoder, 0, 9, 10, 39) == pytest.approx([1e-2, 1e-2, 1e-3, 1e-5])
    assert rates(recipe.temporal, 0, 4, 5, 10) == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5])


def test_an_exported_encoder_casts_its_pictures_before_anything_else():
    """TensorRT's parser rejects uint8 as the input of any other operator."""
    small = {"backbone": "test_efficientnet", "pretrained": False, "frozen": (), "side_px": 32}
    encoder = FrameEncoder(replace(RECIPES["gl-net"].encoder, **small), SPACE, np.zeros((0, 4)))
    pictures = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8)

    graph = onnx.load_from_string(export_encoder(encoder, pictures)).graph

    assert [node.op_type for node in graph.node if "pictures" in node.input] == ["Cast"]
