"""Turning a decoded frame into a `Screen`, without copying its pixels."""

from functools import cache

import av
import numpy as np
from av.video.reformatter import ColorRange

from endoparse.arrays import Floats, Image
from endoparse.video.pixels.screen import Orientation, Screen

_PLANAR_8_BIT = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (411, 420, 422, 440, 444)}
# Red and blue luma weights by FFmpeg's colour space number. Like FFmpeg, assume BT.601 otherwise.
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
_BT_601 = (0.299, 0.114)


def frame_to_screen(frame: av.VideoFrame, pixel_aspect: float, orientation: Orientation) -> Screen:
    # Stretch one side instead of shrinking the other, so that no detail is lost.
    width_px = round(frame.width * max(pixel_aspect, 1))
    size_px = (width_px, round(frame.height / min(pixel_aspect, 1)))
    # The two fields of an interlaced frame show different moments, so only one field is used.
    rows = slice(None, None, 2 if frame.interlaced_frame else 1)
    if not frame.format.name.startswith("yuv"):
        planes = Screen.from_rgb(frame.to_ndarray(format="rgb24")).planes
        return Screen(tuple(plane[rows] for plane in planes), size_px, orientation=orientation)
    is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    to_rgb = _yuv_to_rgb(_LUMA_WEIGHTS.get(frame.colorspace, _BT_601), is_full_range)
    if frame.format.name not in _PLANAR_8_BIT:
        frame = frame.reformat(format="yuv420p")
    return Screen(tuple(_view(plane)[rows] for plane in frame.planes), size_px, to_rgb, orientation)


def read_orientation(frame: av.VideoFrame) -> Orientation:
    """Read the rotation flag, once a file: reading it keeps the frame until garbage collection."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _view(plane: av.video.plane.VideoPlane) -> Image:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return rows[:: 1 if plane.line_size > 0 else -1, : plane.width]


@cache
def _yuv_to_rgb(luma_weights: tuple[float, float], is_full_range: bool) -> Floats:
    red, blue = luma_weights
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    gains, black = ([1, 1, 1], 0) if is_full_range else (255 / np.array([219, 224, 224]), 16)
    matrix = np.linalg.inv(to_yuv) * gains
    return np.column_stack([matrix, -matrix @ [black, 128, 128]]).astype(np.float32)
