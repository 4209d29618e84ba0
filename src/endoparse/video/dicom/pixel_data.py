"""The video within a DICOM file, read in place."""

import math
import struct
from collections.abc import Iterator
from itertools import accumulate, islice

from endoparse.errors import Cause, RefusedError
from endoparse.video.dicom.header import Header, damaged_error, read_header
from endoparse.video.dicom.matroska import as_matroska
from endoparse.video.dicom.splice import splice
from endoparse.video.files.container import bare_stream_error
from endoparse.video.files.recording import FrameTiming
from endoparse.video.files.source import Source, unreadable_error

_PIXEL_DATA, _ITEM, _END = b"\xe0\x7f\x10\x00", b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_JPEG_START = b"\xff\xd8"


def embedded_video(source: Source) -> Source | None:
    """The video as a source that FFmpeg can open, or None if the file is not DICOM."""
    header = read_header(source)
    if header is None:
        return None
    fragments = _fragments(source, header)
    try:
        if not header.is_jpeg:
            return splice(source, [byte_range for byte_range, _ in fragments])
        frames: list[list[range]] = []
        for byte_range, start in fragments:
            if start == _JPEG_START or not frames:
                frames.append([])
            frames[-1].append(byte_range)
    except OSError as error:
        raise unreadable_error(error) from error
    if len(frames) < 2:
        raise RefusedError(Cause.NOT_VIDEO, "this DICOM file is a still image, not a video")
    return splice(source, list(as_matroska(frames, _frame_times_seconds(header, len(frames)))))


def read_frame_timing(file: Source) -> FrameTiming:
    """The DICOM timing of bare H.264 or HEVC, whose own frame rate is often absent or wrong."""
    header = read_header(file)
    if header is None:
        raise bare_stream_error()
    if timing := _frame_timing(header):
        return timing
    message = "this DICOM file holds a bare video stream, and does not state its frame time"
    raise RefusedError(Cause.UNDECODABLE, message)


def without_pad_byte(video: Source) -> Source:
    """Remove the byte that DICOM adds to reach an even length, which changes an MP4's digest."""
    with video.open() as file:
        position = 0
        while len(box := file.read(16)) >= 8 and (position or box[4:8] == b"ftyp"):
            size_bytes = int.from_bytes(box[:4])
            size_bytes = int.from_bytes(box[8:]) if size_bytes == 1 else size_bytes
            if not 8 <= size_bytes <= video.size_bytes - position:
                break
            position = file.seek(position + size_bytes)
    return splice(video, [range(position)]) if 0 < position == video.size_bytes - 1 else video


def _fragments(source: Source, header: Header) -> Iterator[tuple[range, bytes]]:
    """The byte range of each fragment of the pixel data, and the fragment's first two bytes."""
    with source.open() as file:
        file.seek(header.end_bytes)
        if not file.read(12).startswith(_PIXEL_DATA):
            raise damaged_error()
        position, is_offset_table = file.tell(), True
        while True:
            file.seek(position)
            tag, length, start = struct.unpack("<4sL2s", file.read(10).ljust(10, b"\0"))
            if tag == _END:
                return
            if tag != _ITEM:
                raise damaged_error()
            position += 8 + length
            if length and not is_offset_table:
                yield range(position - length, position), start
            is_offset_table = False


def _frame_timing(header: Header) -> FrameTiming | None:
    try:
        # Some writers count a whole MPEG stream as one frame.
        count = int(header.text("NumberOfFrames") or 0)
        if vector := header.text("FrameTimeVector"):
            # Each value is the time since the previous frame, so the first is zero.
            steps_ms = [float(each) for each in vector.split("\\")[1:]]
            steps_ms += steps_ms[-1:]
            count = count if count > 1 else len(steps_ms)
            is_complete = len(steps_ms) == count
        else:
            steps_ms, is_complete = [float(header.text("FrameTime"))], True
    except ValueError:
        return None
    if not (is_complete and steps_ms and all(0 < step < math.inf for step in steps_ms)):
        return None
    return FrameTiming(tuple(ms / 1000 for ms in steps_ms), count if count > 1 else None)


def _frame_times_seconds(header: Header, count: int) -> list[float]:
    """When each frame starts, and then when the last one ends."""
    timing = _frame_timing(header)
    if timing is None:
        raise RefusedError(Cause.UNDECODABLE, "this DICOM file does not state its frame time")
    if timing.frame_count not in (None, count):
        # The header does not say which frames are missing, so any time could be wrong.
        raise damaged_error()
    return [0.0, *accumulate(islice(timing.each_length_seconds(), count))]
