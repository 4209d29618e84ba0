"""Packs samples into messages of a bounded size."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from pydantic import TypeAdapter

from endoparse.video.samples.sampler import Sample, SamplerState
from endoparse.video.samples.signals import measure_signals, signals_by_name
from endoparse.video.samples.thumbnails import Thumbnail
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.v1.pipeline_pb2 import FrameBatch, FramesMessage, Run, Samples
from endoparse_runtime.messaging.serialization import pack_columns

SAMPLER_STATE = TypeAdapter(SamplerState)

_MAX_SAMPLES = 32
# Room in each message for the run, the sampler's state and the numbers about each picture.
_HEADER_BYTES = 4096


class Batch(NamedTuple):
    message: FramesMessage
    # Ingest stores the other fields, and does not send them.
    thumbnails: tuple[Thumbnail, ...] = ()
    # The review copy's frames, each with its sample's index.
    copied_frames: tuple[tuple[int, bytes], ...] = ()
    # The recording's index of keyframes, in the batches after which it is due to be stored.
    keyframes: bytes | None = None


def pack_samples(
    run: Run,
    samples: Iterable[tuple[Sample, SamplerState]],
    max_bytes: int,
    total_seconds: float | None = None,
) -> Iterator[Batch]:
    """The samples must be consecutive, and each is paired with the sampler's state after it."""
    size = min((max_bytes - _HEADER_BYTES) // (3 * run.side_px**2), _MAX_SAMPLES)
    if size < 1:
        message = f"one picture of {run.model} is larger than ENDOPARSE_MAX_MESSAGE_BYTES"
        raise ApiError(ErrorReason.MESSAGE_TOO_LARGE, message)
    remaining = iter(samples)
    while group := list(islice(remaining, size)):
        taken = [sample for sample, _ in group]
        signals = measure_signals([each.picture for each in taken])
        described = Samples(
            first_index=taken[0].index,
            recorded=[each.picture is not None for each in taken],
            signals=pack_columns(signals_by_name(signals)),
            crops=[side for each in taken for side in each.crop],
            views=bytes(each.view for each in taken),
            resume_state=SAMPLER_STATE.dump_json(group[-1][1]),
            total_seconds=total_seconds,
            taken_epoch_seconds=time.time(),
        )
        pictures = b"".join(each.picture.tobytes() for each in taken if each.picture is not None)
        yield Batch(
            FramesMessage(run=run, batch=FrameBatch(samples=described, pictures=pictures)),
            tuple(each.thumbnail for each in taken if each.thumbnail),
        )
