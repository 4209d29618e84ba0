"""Running the frame encoder in PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch

from endoparse.arrays import Floats, Image
from endoparse.models.encoder import Encoded
from endoparse_training.data.stills import Still, read_pictures
from endoparse_training.networks.encoder import FrameEncoder

_BATCH_PICTURES = 64


@torch.no_grad()
def encode(encoder: FrameEncoder, pictures: Image) -> Encoded:
    """Runs in full precision, as the exported encoder will."""
    outputs = []
    for start in range(0, len(pictures), _BATCH_PICTURES):
        # Copied, as the pictures may be a read-only map of a file.
        batch = torch.from_numpy(np.array(pictures[start : start + _BATCH_PICTURES]))
        outputs.append([each.cpu().numpy() for each in encoder(batch.to(encoder.mean.device))])
    return Encoded.from_outputs(*map(np.concatenate, zip(*outputs, strict=True)))


def encode_stills(encoder: FrameEncoder, stills: Sequence[Still]) -> Floats:
    """The stills' probabilities. Stills are read one batch at a time to bound memory."""
    batches = (stills[n : n + _BATCH_PICTURES] for n in range(0, len(stills), _BATCH_PICTURES))
    side_px = encoder.recipe.side_px
    return np.concatenate(
        [encode(encoder, read_pictures(b, side_px)).probabilities for b in batches]
    )
