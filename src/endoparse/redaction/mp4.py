"""Writing pictures as an MP4 that browsers can play, with no metadata about its source."""

from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import av
import cv2
from av.video.reformatter import ColorRange

from endoparse.arrays import Image

# FFmpeg's number for the BT.601 matrix, which OpenCV uses. Untagged HD is shown as BT.709.
_BT_601 = 6
# The index of a frame takes at most 40 bytes.
_INDEX_BYTES, _INDEX_BYTES_A_FRAME = 4096, 40


class Encoding(NamedTuple):
    max_height_px: int
    max_rate_hz: int
    # x264's settings.
    preset: str
    crf: int


def write_mp4(
    pictures: Iterable[Image],
    max_frames: int,
    size_px: tuple[int, int],
    rate_hz: Fraction,
    encoding: Encoding,
    file: BinaryIO,
) -> None:
    """`pictures` are RGB and of `size_px`, whose sides must be even. `file` must be seekable."""
    options = {
        # Reserve room for the index at the front. FFmpeg's faststart would reopen the file by name.
        "moov_size": str(_INDEX_BYTES + _INDEX_BYTES_A_FRAME * max_frames),
        # This leaves out all metadata, even the muxer's name.
        "fflags": "+bitexact",
    }
    with av.open(file, "w", "mp4", container_options=options) as container:
        # A keyframe every second or so makes seeking quick.
        x264 = {"preset": encoding.preset, "crf": str(encoding.crf), "g": str(int(rate_hz) + 1)}
        stream = container.add_stream("libx264", rate_hz, x264)
        stream.width, stream.height = size_px
        stream.codec_context.colorspace = _BT_601
        stream.codec_context.color_range = ColorRange.MPEG
        for index, picture in enumerate(pictures):
            planes: Image = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = index, 1 / rate_hz
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
