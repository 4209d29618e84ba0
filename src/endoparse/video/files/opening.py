"""Opening a recording of one or more files, and checking its headers against the limits."""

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
from endoparse.video.files.recording import BETWEEN_CLIPS, Recording, VideoInput
from endoparse.video.files.source import Source
from endoparse.video.files.stream_choice import find_endoscope_stream


class _Part(NamedTuple):
    video_input: VideoInput
    seconds: float
    # The codec and size of each video stream, or empty if there is only one stream.
    streams: tuple[tuple[str, int, int], ...]
    # Consecutive parts with an equal value here are one byte stream, and are read as one input.
    byte_stream: object


class Placement(NamedTuple):
    """Where a clip starts in a recording. The default leaves that to the file's timestamps."""

    start_seconds: float | None = None
    follows_unknown_gap: bool = False


@dataclass(frozen=True)
class Probe:
    """What the files' headers say. Choosing among video streams is a later, slower step."""

    # One for each input: parts that form one byte stream have been joined.
    _parts: tuple[_Part, ...]
    _settings: Settings

    def find_stream_ranks(self) -> list[int]:
        """The rank of the endoscope's stream in each input. With several streams, this decodes.

        Inputs with the same streams are judged together, as one may show only the room.
        """
        ranks: dict[object, int] = {(): 0}
        for part in self._parts:
            if part.streams not in ranks:
                alike = [each for each in self._parts if each.streams == part.streams]
                inputs = tuple(
                    replace(each.video_input, missing_before=(), start_seconds=None)
                    for each in alike
                )
                together = Recording(inputs, sum(each.seconds for each in alike), self._settings)
                ranks[part.streams] = find_endoscope_stream(together, len(part.streams))
        return [ranks[part.streams] for part in self._parts]

    def recording(self, stream_ranks: Sequence[int]) -> Recording:
        ranked = zip(self._parts, stream_ranks, strict=True)
        inputs = tuple(replace(part.video_input, stream_rank=rank) for part, rank in ranked)
        end_seconds = 0.0
        for part in self._parts:
            end_seconds = max(end_seconds, part.video_input.start_seconds or 0) + part.seconds
        return Recording(inputs, end_seconds or None, self._settings)


def open_recording(files: Sequence[Path | Source], settings: Settings) -> Recording:
    """Check that one recording's parts, given in order, are video within the limits."""
    paths = [file for file in files if isinstance(file, Path)]
    counters = find_counters(paths) if len(paths) == len(files) else [None] * len(files)
    probe = probe_recording(files, counters, settings)
    return probe.recording(probe.find_stream_ranks())


def probe_recording(
    files: Sequence[Path | Source],
    counters: Sequence[int | None],
    settings: Settings,
    placements: Sequence[Placement] = (),
) -> Probe:
    """Read the headers. `counters`, from `find_counters`, show whether a part is missing."""
    groups: list[list[_Part]] = []
    for number, (file, missing) in enumerate(zip(files, missing_before(counters), strict=False), 1):
        try:
            source = file if isinstance(file, Source) else Source.from_file(file)
            part = _probe(source, missing, settings)
        except RefusedError as refusal:
            if len(files) == 1:
                raise
            raise RefusedError(refusal.cause, f"part {number}: {refusal}") from refusal
        start_seconds, follows_unknown_gap = placements[number - 1] if placements else Placement()
        if start_seconds is not None:
            gap = (BETWEEN_CLIPS,) if follows_unknown_gap else ()
            placed = replace(part.video_input, start_seconds=start_seconds, missing_before=gap)
            groups.append([part._replace(video_input=placed)])
            continue
        if missing or not groups or groups[-1][0].byte_stream != part.byte_stream:
            groups.append([])
        groups[-1].append(part)
    parts = tuple(map(_joined, groups))
    check_size(sum(part.video_input.source.size_bytes for part in parts), settings)
    return Probe(parts, settings)


def _joined(parts: Sequence[_Part]) -> _Part:
    source = Source.joined([part.video_input.source for part in parts])
    video_input = replace(parts[0].video_input, source=source)
    return parts[0]._replace(video_input=video_input, seconds=sum(part.seconds for part in parts))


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
        video_input = VideoInput(source, missing_before=missing)
        # FFmpeg guesses a bare stream's length from a bit rate, which encoders leave at its limit.
        seconds = 0 if name in BARE_FORMATS else (container.duration or 0) / av.time_base
        if name in BYTE_STREAM_FORMATS:
            # FFmpeg guesses the length from the first and last timestamps; a reset spoils that.
            plausible = seconds <= settings.max_recording_seconds
            return _Part(
                video_input, seconds * plausible, streams, (name, stream.id, codec, streams)
            )
        if name in BARE_FORMATS:
            video_input = replace(video_input, frame_timing=(timing := read_frame_timing(file)))
            seconds = timing.mean_seconds * (timing.frame_count or 0)
        elif "matroska" in name or name in ("asf", "flv"):
            # These formats state when the video ends, and not how long it is.
            seconds = max(0, seconds - (container.start_time or 0) / av.time_base)
        check_length(seconds, settings)
        return _Part(video_input, seconds, streams, object())
