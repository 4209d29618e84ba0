"""A recording: one video file or several parts, checked against the limits before any decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import av

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.container import bare_stream, open_video, stated_size_px
from endoparse.video.dicom.pixel_data import video_within
from endoparse.video.limits import check_frame_size, check_length, check_size
from endoparse.video.source import Source

# These have no index, and recorders split them at any byte, even within a frame.
BYTE_STREAM_FORMATS = ("mpegts", "mpeg", "mpegvideo")


@dataclass(frozen=True)
class Recording:
    # In order. Each piece is one container, whose bytes may be spread over several files.
    pieces: tuple[tuple[Source, ...], ...]
    # From the headers, which can be wrong or silent. Good for a progress bar and no more.
    estimated_seconds: float | None
    settings: Settings


class _Part(NamedTuple):
    source: Source
    seconds: float
    # Neighbours with the same value here are one byte stream.
    stream: object


def open_recording(files: Sequence[Path | Source], settings: Settings) -> Recording:
    """Check that the files, parts of one recording in order, are video within the limits."""
    parts = []
    for number, file in enumerate(files, 1):
        try:
            source = file if isinstance(file, Source) else Source.of_file(file)
            parts.append(_probe(source, settings))
        except RefusedError as refusal:
            if len(files) == 1:
                raise
            raise RefusedError(refusal.cause, f"part {number}: {refusal}") from refusal
    check_size(sum(part.source.size_bytes for part in parts), settings)
    pieces = groupby(parts, key=lambda part: part.stream)
    return Recording(
        tuple(tuple(part.source for part in piece) for _, piece in pieces),
        sum(part.seconds for part in parts) or None,
        settings,
    )


def _probe(source: Source, settings: Settings) -> _Part:
    if not source.size_bytes:
        raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
    check_size(source.size_bytes, settings)
    unwrapped = video_within(source)
    source = unwrapped or source
    with open_video(source, settings) as (container, stream):
        size_px = (stream.width, stream.height) if stream.width else stated_size_px(source)
        check_frame_size(*size_px, settings)
        name = container.format.name
        if name == "mpegvideo" and not unwrapped:
            # Its times are counted in frames, and only DICOM vouches that none is missing.
            raise bare_stream()
        seconds = (container.duration or 0) / av.time_base
        if name in BYTE_STREAM_FORMATS:
            # Its length is guessed from the first and last timestamps, which a reset makes absurd.
            plausible = seconds <= settings.max_recording_seconds
            return _Part(source, seconds * plausible, (name, stream.id, stream.codec_context.name))
        if "matroska" in name or name in ("asf", "flv"):
            # These state where they end, not how long they are.
            seconds = max(0, seconds - (container.start_time or 0) / av.time_base)
        check_length(seconds, settings)
        return _Part(source, seconds, object())
