"""Describes a watched file as a possible clip of a longer exam. The server decides if it is one."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import av

from endoparse.settings import Settings
from endoparse.video.dicom.header import read_header
from endoparse.video.files.container import open_video
from endoparse.video.files.part_names import split_counter
from endoparse.video.files.source import Source
from endoparse_api.resources.clips import ClipDescription, ClipSource
from endoparse_connectors.dicom.instance import Instance


def describe_file(original: Path, copy: Path) -> ClipDescription | None:
    """A DICOM file belongs to its study. Any other file needs a counter in its name."""
    source = Source.from_file(copy)
    if read_header(source):
        return Instance(copy).as_clip()
    if (split := split_counter(original)) is None:
        return None
    pattern, counter = split
    return ClipDescription(
        source=ClipSource.NUMBERED_FILES,
        series_sha256=hashlib.sha256(os.fsencode(f"{original.parent}\0{pattern}")).hexdigest(),
        number=counter,
        clock_seconds=_first_timestamp_seconds(source),
    )


def _first_timestamp_seconds(source: Source) -> float | None:
    """That of the first keyframe, where the analysis of a file starts."""
    with open_video(source, Settings()) as (container, stream), suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if packet.is_keyframe and packet.pts is not None and packet.time_base:
                return float(packet.pts * packet.time_base)
    return None
