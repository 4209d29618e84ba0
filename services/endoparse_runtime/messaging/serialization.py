"""Converts between the library's arrays and the bytes in internal protobuf messages."""

from collections.abc import Mapping

import numpy as np

from endoparse.arrays import Floats, Mask, Views
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse.video.files.recording import MissingPart
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SHARPNESS, SIGNALS, signals_by_name
from endoparse_api.errors import ApiError
from endoparse_api.v1 import internal_pb2, pipeline_pb2
from endoparse_api.v1.pipeline_pb2 import End, Samples
from endoparse_api.v1.procedures_pb2 import Failure

_FLOAT = np.dtype("<f4")


def pack_floats(numbers: Floats) -> bytes:
    return numbers.astype(_FLOAT).tobytes()


def unpack_floats(content: bytes, *shape: int) -> Floats:
    """Raises `ValueError` if the number of bytes does not fit the shape."""
    return np.frombuffer(content, _FLOAT).reshape(shape or -1).astype(np.float32)


def is_consistent(samples: Samples) -> bool:
    """Whether the batch has samples, a valid index, and one value for each sample in each field."""
    count = len(samples.recorded)
    columns = _packed_signals(samples).values()
    has_signals = all(len(column) == _FLOAT.itemsize * count for column in columns)
    has_all_columns = has_signals and len(samples.crops) == 4 * count
    has_views = len(samples.views) in (0, count) and max(samples.views, default=0) <= max(View)
    return has_all_columns and has_views and count > 0 and 0 <= samples.first_index < 2**30


def pack_columns(columns: Mapping[str, Floats]) -> dict[str, bytes]:
    return {name: pack_floats(column) for name, column in columns.items()}


def unpack_signals(message: Samples | internal_pb2.Tracks) -> Floats:
    """One column for each of `SIGNALS`. A signal that is newer than the message is all NaN."""
    columns, unknown = _packed_signals(message), np.full(len(message.recorded), np.nan, np.float32)
    return np.column_stack(
        [unpack_floats(columns[name]) if name in columns else unknown for name in SIGNALS]
    )


def _packed_signals(message: Samples | internal_pb2.Tracks) -> Mapping[str, bytes]:
    """Release 0.3.0 had only one signal, sharpness, and stored it in a field of its own."""
    if message.signals:
        return message.signals
    if isinstance(message, Samples):
        return {SHARPNESS: pack_floats(np.array(message.sharpness))}
    return {SHARPNESS: message.sharpness}


def unpack_views(content: bytes, recorded: Mask) -> Views:
    """Release 0.3.0 sent and stored no views, so its recorded samples count as live."""
    views = np.frombuffer(content, np.uint8) if content else View.LIVE
    return np.where(recorded, views, View.GAP).astype(np.uint8)


def unpack_missing_parts(message: End | internal_pb2.Tracks) -> tuple[MissingPart, ...]:
    return tuple(MissingPart(each.number, each.at_seconds) for each in message.missing_parts)


def failure_message(error: ApiError) -> Failure:
    return Failure(reason=error.reason, message=error.message)


def pack_tracks(tracks: Tracks) -> internal_pb2.Tracks:
    return internal_pb2.Tracks(
        start_seconds=tracks.analysed.start_seconds,
        end_seconds=tracks.analysed.end_seconds,
        sample_rate_hz=tracks.sample_rate_hz,
        recorded=tracks.recorded.tolist(),
        frame=pack_columns(tracks.frame),
        frame_thresholds=tracks.frame_thresholds,
        temporal=pack_columns(tracks.temporal),
        signals=pack_columns(tracks.signals),
        crops=pack_floats(tracks.crops),
        views=b"" if tracks.views is None else tracks.views.tobytes(),
        missing_parts=[pipeline_pb2.MissingPart(**each._asdict()) for each in tracks.missing_parts],
    )


def unpack_tracks(message: internal_pb2.Tracks) -> Tracks:
    recorded = np.array(message.recorded, bool)
    return Tracks(
        analysed=Span(message.start_seconds, message.end_seconds),
        sample_rate_hz=message.sample_rate_hz,
        recorded=recorded,
        frame={label: unpack_floats(track) for label, track in message.frame.items()},
        frame_thresholds=dict(message.frame_thresholds),
        temporal={label: unpack_floats(track) for label, track in message.temporal.items()},
        signals=signals_by_name(unpack_signals(message)),
        crops=unpack_floats(message.crops, -1, 4),
        views=unpack_views(message.views, recorded),
        missing_parts=unpack_missing_parts(message),
        assumes_same_exam=not message.views,
    )
