"""A recording: one video file or several parts, checked against the limits before any decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import av

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.timecode import format_seconds
from endoparse.video.container import file_size_bytes, open_video

# These have no index, and recorders split them at any byte, even within a frame.
BYTE_STREAM_FORMATS = ("mpegts", "mpeg")


@dataclass(frozen=True)
class Recording:
    # In order. Each piece is one container, whose bytes may be spread over several files.
    pieces: tuple[tuple[Path, ...], ...]
    # From the headers, which can be wrong or silent. Good for a progress bar and no more.
    estimated_seconds: float | None
    settings: Settings


class _Part(NamedTuple):
    path: Path
    seconds: float
    # Neighbours with the same value here are one byte stream.
    stream: object


def open_recording(paths: Sequence[Path], settings: Settings) -> Recording:
    """Check that the files, parts of one recording in order, are video within the limits."""
    parts = []
    for number, path in enumerate(paths, 1):
        try:
            parts.append(_probe(path, settings))
        except RefusedError as refusal:
            if len(paths) == 1:
                raise
            raise RefusedError(refusal.cause, f"part {number}: {refusal}") from refusal
    _check_size(sum(map(file_size_bytes, paths)), settings)
    pieces = groupby(parts, key=lambda part: part.stream)
    return Recording(
        tuple(tuple(part.path for part in piece) for _, piece in pieces),
        sum(part.seconds for part in parts) or None,
        settings,
    )


def check_frame_size(width_px: int, height_px: int, settings: Settings) -> None:
    limit_px = (settings.max_width_px, settings.max_height_px)
    if max(width_px, height_px) > max(limit_px) or min(width_px, height_px) > min(limit_px):
        raise RefusedError(
            Cause.OVER_LIMIT,
            f"frames of {width_px}x{height_px} are over the limit of {limit_px[0]}x{limit_px[1]} "
            "(ENDOPARSE_MAX_WIDTH_PX, ENDOPARSE_MAX_HEIGHT_PX)",
        )


def check_length(seconds: float, settings: Settings) -> None:
    if seconds > settings.max_recording_seconds:
        raise RefusedError(
            Cause.OVER_LIMIT,
            "the recording is longer than the limit of "
            f"{format_seconds(settings.max_recording_seconds)} (ENDOPARSE_MAX_RECORDING_SECONDS)",
        )


def _check_size(size_bytes: int, settings: Settings) -> None:
    if size_bytes > settings.max_recording_bytes:
        raise RefusedError(
            Cause.OVER_LIMIT,
            f"{size_bytes:,} bytes is over the limit of {settings.max_recording_bytes:,} "
            "(ENDOPARSE_MAX_RECORDING_BYTES)",
        )


def _probe(path: Path, settings: Settings) -> _Part:
    _check_size(file_size_bytes(path), settings)
    with open_video([path]) as (container, stream):
        check_frame_size(stream.width, stream.height, settings)
        name = container.format.name
        seconds = (container.duration or 0) / av.time_base
        if name in BYTE_STREAM_FORMATS:
            # Its length is guessed from the first and last timestamps, which a reset makes absurd.
            plausible = seconds <= settings.max_recording_seconds
            return _Part(path, seconds * plausible, (name, stream.id, stream.codec_context.name))
        if "matroska" in name or name in ("asf", "flv"):
            # These state where they end, not how long they are.
            seconds = max(0, seconds - (container.start_time or 0) / av.time_base)
        check_length(seconds, settings)
        return _Part(path, seconds, object())
