import numpy as np
import pytest
import torch
from torch.nn import functional

from endoparse_training.networks.groups import GroupSoftmax
from endoparse_training.networks.label_graph import GraphClassifier, label_graph
from endoparse_training.networks.lstm import SiteLstm
from endoparse_training.networks.tcn import MultiLabelTcn
from endoparse_training.targets import LabelSpace

SPACE = LabelSpace.of(["tool", "cecum", "ileum", "rectal_retroflexion"])
NAN = float("nan")


@pytest.fixture(autouse=True)
def seeded():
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
        lambda **how: MultiLabelTcn(6, SPACE, layers=4, **how),
        lambda **how: SiteLstm(6, SPACE, **how),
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
