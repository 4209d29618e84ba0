"""A phantom as a video file: its picture on a processor's screen, beside a panel of text."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script

_PANEL_LINES = ("ENDOPARSE", "PHANTOM", "", "Drawn test video", "Not a patient")


def draw_screen(script: Script, at_seconds: float, height_px: int) -> Image:
    """One 16:9 RGB frame."""
    width_px, margin_px = 2 * round(height_px * 8 / 9), height_px // 30
    screen = np.zeros((height_px, width_px, 3), np.uint8)
    side_px = height_px - 2 * margin_px
    picture = draw_picture(script, at_seconds, side_px)
    screen[margin_px:-margin_px, -side_px - margin_px : -margin_px] = picture
    size = height_px / 720
    for row, text in enumerate((*_PANEL_LINES, f"{at_seconds:.1f} s"), 2):
        corner = (2 * margin_px, round(44 * size * row))
        cv2.putText(screen, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, (220, 220, 220))
    return screen


def write_phantom(script: Script, path: Path, height_px: int = 360, rate_hz: int = 15) -> None:
    indices = range(round(script.duration_seconds * rate_hz))
    write_video((draw_screen(script, n / rate_hz, height_px) for n in indices), path, rate_hz)


def write_video(images: Iterable[Image], path: Path, rate_hz: int) -> None:
    """Write RGB frames as H.264 in MP4."""
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate_hz, {"preset": "veryfast", "crf": "23"})
        for index, image in enumerate(images):
            if not index:
                stream.height, stream.width, _ = image.shape
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, rate_hz)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
