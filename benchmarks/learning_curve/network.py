"""The alternative to `adapt`'s linear head: a temporal network, trained on the same targets."""

import numpy as np
import torch

from endoparse.adaptation.gate import split_reviews
from endoparse.models.observations import frame_probabilities
from endoparse.timeline.labels import CECUM, OUTSIDE, get_label
from endoparse.timeline.segments.rule import SegmentRule
from endoparse_training.fitting.temporal import WindowSampler
from endoparse_training.networks.tcn import MultiLabelTcn
from endoparse_training.targets import LabelSpace

SPACE = LabelSpace.from_labels([CECUM])
STEPS, WINDOWS, WINDOW_SAMPLES = 400, 8, 256
SMOOTHED_SAMPLES = 41
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def train_network(reviews, rng):
    """An MS-TCN over the features, which sees 25 s at a time."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    reviews = split_reviews(reviews)[0]
    targets = [
        np.select([each.likely_cecum, each.elsewhere], [1, 0], np.nan).astype(np.float32)[:, None]
        for each in reviews
    ]
    size = reviews[0].encoded.features.shape[1]
    network = MultiLabelTcn(size, SPACE, causal=False, stages=2, layers=5, channels=32).train()
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1)
    sampler = WindowSampler(targets, SPACE)
    for _ in range(STEPS):
        picks = sampler.draw(WINDOWS, WINDOW_SAMPLES, rng)
        features = torch.tensor(np.stack([reviews[n].encoded.features[rows] for n, rows in picks]))
        wanted = torch.tensor(np.stack([targets[n][rows] for n, rows in picks]))
        stages = network(features + 0.3 * torch.randn_like(features))
        optimizer.zero_grad()
        sum(network.softmax.cross_entropy(logits, wanted).sum() for logits in stages).backward()
        optimizer.step()
    return network.eval()


@torch.no_grad()
def find_arrivals(network, encoded, base):
    """The arrival at each of `THRESHOLDS`, or None."""
    logits = network(torch.from_numpy(encoded.features)[None])[-1][0]
    probabilities = network.softmax(logits)[:, 0].numpy()
    # Like the head, the network must see the landmark inside the body, and for some seconds.
    probabilities *= 1 - frame_probabilities(base.manifest, encoded.observations)[OUTSIDE]
    probabilities = np.convolve(probabilities, np.ones(SMOOTHED_SAMPLES) / SMOOTHED_SAMPLES, "same")
    rule = SegmentRule.for_label(get_label(CECUM), encoded.sample_rate_hz)
    everywhere = np.ones(len(probabilities), bool)
    found = [rule.find_ranges(probabilities > t, everywhere, everywhere) for t in THRESHOLDS]
    return [each[0].start / encoded.sample_rate_hz if each else None for each in found]
