"""Softmax and cross-entropy taken within each group of labels."""

import torch
from torch import Tensor, nn

from endoparse_training.targets import LabelSpace


class GroupSoftmax(nn.Module):
    """Turns logits into probabilities along the last axis.

    Each group has an extra class, "none of these", whose logit is fixed at zero. A group of one
    label is then a sigmoid, so one module covers the outputs of both papers.
    """

    membership: Tensor

    def __init__(self, space: LabelSpace) -> None:
        super().__init__()
        members = [[label in group for group in space.groups] for label in space.labels]
        self.register_buffer("membership", torch.tensor(members).float(), persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        odds = _odds(logits)
        return odds / (1 + odds @ self.membership @ self.membership.T)

    def loss(self, logits: Tensor, targets: Tensor, smoothing: float = 0.0) -> Tensor:
        """Cross-entropy summed over groups, with label smoothing."""
        # A small penalty on confidence keeps logits finite, and thus comparable between encoders.
        penalty = nn.functional.softplus(torch.where(targets == 1, logits, -logits).float())
        mean_penalty = (penalty * ~targets.isnan()).sum(-1).mean()
        return self.cross_entropy(logits, targets).sum() + smoothing * mean_penalty

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each group's cross-entropy, averaged over rows. NaN targets are unknown.

        The loss is minus the log of the total probability of the classes that the targets allow, so
        a group with no known target adds exactly zero.
        """
        odds = _odds(logits.float())
        positive = (targets == 1).float()
        has_positive = (positive @ self.membership) > 0
        unlabelled = targets.isnan().float()
        allowed = torch.where(
            has_positive,
            (odds * positive) @ self.membership,
            1 + (odds * unlabelled) @ self.membership,
        )
        return (torch.log1p(odds @ self.membership) - allowed.log()).flatten(0, -2).mean(0)

    def smoothness_loss(self, logits: Tensor) -> Tensor:
        """For each group, the mean squared change in its classes' probabilities along time."""
        change = self.forward(logits).diff(dim=-2)
        # "None of these" changes by as much as the rest together.
        squares = change.square() @ self.membership + (change @ self.membership).square()
        classes = self.membership.sum(0) + 1
        return squares.flatten(0, -2).sum(0) / (classes * logits[..., 0].numel())


def _odds(logits: Tensor) -> Tensor:
    return logits.clamp(-60, 60).exp()
