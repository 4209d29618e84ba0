"""A recording: one video file or several parts, checked against the limits before any decoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import av

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.dicom.pixel_data import embedded_video, read_frame_timing
from endoparse.video.files.container import (
    BARE_FORMATS,
    BYTE_STREAM_FORMATS,
    open_video,
    stated_size_px,
    video_streams,
)
from endoparse.video.files.limits import check_frame_size, check_length, check_size
from endoparse.video.files.part_names import find_counters, missing_before
from endoparse.video.files.recording import MissingPart, Piece, Recording
from endoparse.video.files.source import Source
from endoparse.video.files.stream_choice import find_endoscope_stream

__all__ = ["MissingPart", "Probe", "Recording", "open_recording", "probe_recording"]


class _Part(NamedTuple):
    piece: Piece
    seconds: float
    # The codec and size of each video stream, if there are several. Parts of one recorder agree.
    streams: tuple[tuple[str, int, int], ...]
    # Neighbours with the same value here are one byte stream.
    byte_stream: object


@dataclass(frozen=True)
class Probe:
    """What the files' headers say. Choosing among video streams takes longer, and comes after."""

    # One for each piece.
    _parts: tuple[_Part, ...]
    _settings: Settings

    @property
    def has_several_streams(self) -> bool:
        return any(part.streams for part in self._parts)

    def find_stream_ranks(self) -> list[int]:
        """Which stream of each piece is the endoscope's. With several, this reads the files.

        Pieces with the same streams are judged together: one may lie wholly outside the body.
        """
        ranks: dict[object, int] = {(): 0}
        for part in self._parts:
            if part.streams not in ranks:
                alike = [each for each in self._parts if each.streams == part.streams]
                pieces = tuple(replace(each.piece, missing_before=()) for each in alike)
                together = Recording(pieces, sum(each.seconds for each in alike), self._settings)
                ranks[part.streams] = find_endoscope_stream(together, len(part.streams))
        return [ranks[part.streams] for part in self._parts]

    def recording(self, stream_ranks: Sequence[int]) -> Recording:
        ranked = zip(self._parts, stream_ranks, strict=True)
        pieces = tuple(replace(part.piece, stream_rank=rank) for part, rank in ranked)
        return Recording(pieces, sum(part.seconds for part in self._parts) or None, self._settings)


def open_recording(files: Sequence[Path | Source], settings: Settings) -> Recording:
    """Check that the files, parts of one recording in order, are video within the limits."""
    paths = [file for file in files if isinstance(file, Path)]
    counters = find_counters(paths) if len(paths) == len(files) else [None] * len(files)
    probe = probe_recording(files, counters, settings)
    return probe.recording(probe.find_stream_ranks())


def probe_recording(
    files: Sequence[Path | Source], counters: Sequence[int | None], settings: Settings
) -> Probe:
    """`counters` are those in the files' names, which show whether a part is missing."""
    groups: list[list[_Part]] = []
    for number, (file, missing) in enumerate(zip(files, missing_before(counters), strict=False), 1):
        try:
            source = file if isinstance(file, Source) else Source.of_file(file)
            part = _probe(source, missing, settings)
        except RefusedError as refusal:
            if len(files) == 1:
                raise
            raise RefusedError(refusal.cause, f"part {number}: {refusal}") from refusal
        if missing or not groups or groups[-1][0].byte_stream != part.byte_stream:
            groups.append([])
        groups[-1].append(part)
    parts = tuple(map(_joined, groups))
    check_size(sum(part.piece.source.size_bytes for part in parts), settings)
    return Probe(parts, settings)


def _joined(parts: Sequence[_Part]) -> _Part:
    source = Source.joined([part.piece.source for part in parts])
    piece = replace(parts[0].piece, source=source)
    return parts[0]._replace(piece=piece, seconds=sum(part.seconds for part in parts))


def _probe(file: Source, missing: tuple[int, ...], settings: Settings) -> _Part:
    if not file.size_bytes:
        raise RefusedError(Cause.EMPTY_FILE, "the file is empty")
    check_size(file.size_bytes, settings)
    source = embedded_video(file) or file
    with open_video(source, settings) as (container, stream):
        size_px = (stream.width, stream.height) if stream.width else stated_size_px(source)
        check_frame_size(*size_px, settings)
        name, codec = container.format.name, stream.codec_context.name
        videos = video_streams(container)
        streams = tuple((v.codec_context.name, v.width, v.height) for v in videos if videos[1:])
        piece = Piece(source, missing_before=missing)
        # FFmpeg guesses a bare stream's length from a bit rate, which encoders leave at its limit.
        seconds = 0 if name in BARE_FORMATS else (container.duration or 0) / av.time_base
        if name in BYTE_STREAM_FORMATS:
            # Its length is guessed from the first and last timestamps, which a reset makes absurd.
            plausible = seconds <= settings.max_recording_seconds
            return _Part(piece, seconds * plausible, streams, (name, stream.id, codec, streams))
        if name in BARE_FORMATS:
            piece = replace(piece, frame_timing=(timing := read_frame_timing(file)))
            seconds = timing.mean_seconds * (timing.frame_count or 0)
        elif "matroska" in name or name in ("asf", "flv"):
            # These state where they end, not how long they are.
            seconds = max(0, seconds - (container.start_time or 0) / av.time_base)
        check_length(seconds, settings)
        return _Part(piece, seconds, streams, object())
