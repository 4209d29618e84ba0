"""The library's arrays as the bytes of internal messages."""

import numpy as np

from endoparse.arrays import Floats
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse_api.errors import ApiError
from endoparse_api.v1 import internal_pb2
from endoparse_api.v1.pipeline_pb2 import Samples
from endoparse_api.v1.procedures_pb2 import Failure

_FLOAT = np.dtype("<f4")


def packed(numbers: Floats) -> bytes:
    return numbers.astype(_FLOAT).tobytes()


def unpacked(content: bytes, *shape: int) -> Floats:
    """Raises `ValueError` unless the bytes have that shape."""
    return np.frombuffer(content, _FLOAT).reshape(shape or -1).astype(np.float32)


def is_consistent(samples: Samples) -> bool:
    count = len(samples.recorded)
    is_whole = len(samples.sharpness) == count and len(samples.crops) == 4 * count
    return is_whole and count > 0 and 0 <= samples.first_index < 2**30


def failure_of(error: ApiError) -> Failure:
    return Failure(reason=error.reason, message=error.message)


def tracks_message(tracks: Tracks) -> internal_pb2.Tracks:
    return internal_pb2.Tracks(
        start_seconds=tracks.analysed.start_seconds,
        end_seconds=tracks.analysed.end_seconds,
        sample_rate_hz=tracks.sample_rate_hz,
        recorded=tracks.recorded.tolist(),
        frame={label: packed(track) for label, track in tracks.frame.items()},
        frame_thresholds=tracks.frame_thresholds,
        temporal={label: packed(track) for label, track in tracks.temporal.items()},
        sharpness=packed(tracks.sharpness),
        crops=packed(tracks.crops),
    )


def tracks_from(message: internal_pb2.Tracks) -> Tracks:
    return Tracks(
        analysed=Span(message.start_seconds, message.end_seconds),
        sample_rate_hz=message.sample_rate_hz,
        recorded=np.array(message.recorded, bool),
        frame={label: unpacked(track) for label, track in message.frame.items()},
        frame_thresholds=dict(message.frame_thresholds),
        temporal={label: unpacked(track) for label, track in message.temporal.items()},
        sharpness=unpacked(message.sharpness),
        crops=unpacked(message.crops, -1, 4),
    )
