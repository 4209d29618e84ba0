"""The cecum that `endoparse adapt` learns: a linear classifier of features, summed over time.

Each sample adds evidence if it looks like the cecum, and takes some away if not. A stretch is the
cecum once its evidence reaches `needed_seconds`. Its place in the exam plays no part.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from endoparse.arrays import Floats
from endoparse.record import Record
from endoparse.timeline.labels import OUTSIDE, UNINFORMATIVE

# The log-odds of a stretch with no evidence are minus this, which is too low for a candidate.
_LOGIT_RANGE = 4.0
# Live evidence stops growing at this multiple of what is needed, so that it soon falls again.
_LIVE_CEILING = 1.25


class CecumHead(Record):
    weights: tuple[float, ...]
    bias: float
    # The probability at which a sample neither adds evidence nor takes it away.
    neutral_probability: Annotated[float, Field(gt=0, lt=1)]
    # A second of samples that surely show the cecum adds one second of evidence.
    needed_seconds: PositiveFloat

    def frame_probabilities(self, features: Floats, encoder: Mapping[str, Floats]) -> Floats:
        """Each sample judged alone. `encoder` holds the encoder's probabilities, by label."""
        # `einsum` adds in one order, so the answers do not depend on the number of rows.
        logits = np.einsum("sf,f->s", features, np.array(self.weights, np.float32)) + self.bias
        return (sigmoid(logits) * clear_share(encoder)).astype(np.float32)

    def evidence_seconds(self, frame: Floats, rate_hz: float) -> Floats:
        """What each sample adds or, if negative, takes away."""
        share = (frame - self.neutral_probability) / (1 - self.neutral_probability)
        return (share / rate_hz).astype(np.float32)

    def final_probabilities(self, frame: Floats, rate_hz: float) -> Floats:
        """Judges consecutive samples by those before and after them.

        This is the most likely path through two states, the cecum and elsewhere. It starts and ends
        elsewhere, and each change of state costs half of the needed evidence.
        """
        evidence, cost = self.evidence_seconds(frame, rate_hz), self.needed_seconds / 2

        def carried(samples: Floats) -> Floats:
            totals = accumulate(
                samples[:-1].tolist(),
                lambda total, each: min(max(total + each, -cost), cost),
                initial=-cost,
            )
            return np.fromiter(totals, np.float32)

        return self._probability(carried(evidence) + evidence + carried(evidence[::-1])[::-1])

    def advance(self, total_seconds: float, frame: float, rate_hz: float) -> tuple[float, float]:
        """Judges a live sample by those before it. Returns the new total, and the probability."""
        total_seconds += self.evidence_seconds(np.array([frame]), rate_hz).item()
        total_seconds = min(max(total_seconds, 0), _LIVE_CEILING * self.needed_seconds)
        margin_seconds = np.array([total_seconds - self.needed_seconds])
        return total_seconds, self._probability(margin_seconds).item()

    def _probability(self, margin_seconds: Floats) -> Floats:
        return sigmoid(_LOGIT_RANGE * margin_seconds / self.needed_seconds)


def clear_share(encoder: Mapping[str, Floats]) -> Floats:
    """The probability that a sample shows tissue clearly. The head knows no other samples."""
    return (1 - encoder[OUTSIDE]) * (1 - encoder[UNINFORMATIVE])


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float32)
