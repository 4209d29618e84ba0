"""GL-Net's classifier: a graph network that computes the classifier weights of each label."""

import numpy as np
import torch
from torch import Tensor, nn

from endoparse.arrays import Floats

_MIN_SHARE = 0.4
_NEIGHBOUR_WEIGHT = 0.2


def label_graph(targets: Floats) -> Floats:
    """The normalised adjacency matrix of labels, from how often they occur together.

    The GL-Net paper gives no construction, so this follows ML-GCN (Chen et al.), which it cites.
    Label i is joined to label j if j is true in at least `_MIN_SHARE` of i's frames. Each label
    keeps most of its own weight.
    """
    present = (targets == 1).astype(np.float32)
    together = present.T @ present
    identity = np.eye(len(together))
    edges = (together >= _MIN_SHARE * np.maximum(together.diagonal(), 1)[:, None]) * (1 - identity)
    adjacency = _NEIGHBOUR_WEIGHT * edges / np.maximum(edges.sum(axis=1, keepdims=True), 1)
    adjacency += (1 - _NEIGHBOUR_WEIGHT) * identity
    scale = adjacency.sum(axis=1) ** -0.5
    return np.asarray(scale[:, None] * adjacency * scale, np.float32)


class GraphClassifier(nn.Module):
    """Two graph convolutions over one-hot labels; their output multiplies the image features."""

    adjacency: Tensor

    def __init__(self, adjacency: Floats, feature_size: int) -> None:
        super().__init__()
        self.register_buffer("adjacency", torch.from_numpy(adjacency))
        self.first = nn.Linear(len(adjacency), feature_size // 2, bias=False)
        self.second = nn.Linear(feature_size // 2, feature_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(adjacency)))

    def weights(self) -> Tensor:
        # One-hot labels are the identity matrix, so the first layer's input is the graph itself.
        hidden = nn.functional.leaky_relu(self.first(self.adjacency), 0.2)
        weights: Tensor = self.second(self.adjacency @ hidden)
        return weights

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.weights(), self.bias)

    def folded(self) -> nn.Linear:
        """The equivalent linear layer, for export once training is over."""
        linear = nn.Linear(self.second.out_features, len(self.bias), device=self.bias.device)
        linear.load_state_dict({"weight": self.weights(), "bias": self.bias})
        return linear
