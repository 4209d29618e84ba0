"""Each form that a recording can come in. Every one is `make(folder, draw, seconds) -> parts`."""

import os
from fractions import Fraction

import cv2
import numpy as np

from tests.support.videos import concatenate, write


def plain(name, **how):
    return lambda folder, draw, seconds: [write(folder / name, draw, seconds, **how)]


def interlaced(folder, draw, seconds):
    def woven(at_seconds):
        frame = draw(at_seconds).copy()
        frame[1::2] = draw(at_seconds + 1 / 50)[1::2]
        return frame

    how = {"codec": "libx264", "rate": 25, "options": {"x264-params": "tff=1"}}
    return [write(folder / "exam.ts", woven, seconds, **how)]


def rotated(degrees, mirrored=False):
    def make(folder, draw, seconds):
        def stored(at_seconds):
            return np.rot90(draw(at_seconds)[:, :: -1 if mirrored else 1], -degrees // 90)

        def flag(stream):
            stream.set_display_rotation(degrees, hflip=mirrored)

        return [write(folder / "exam.mp4", stored, seconds, configure=flag)]

    return make


def non_square_pixels(folder, draw, seconds):
    def flag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    def squeezed(at_seconds):
        return cv2.resize(draw(at_seconds), None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)

    return [write(folder / "exam.mkv", squeezed, seconds, configure=flag)]


def sound_and_cover_art(folder, draw, seconds):
    return [write(folder / "exam.mp4", draw, seconds, sound_seconds=seconds + 3, cover_art=True)]


def longer_sound(folder, draw, seconds):
    return [write(folder / "exam.mkv", draw, seconds, sound_seconds=seconds + 3)]


def size_change_and_clock_reset(folder, draw, seconds):
    half = seconds // 2

    def larger(at_seconds):
        return cv2.resize(draw(at_seconds), None, fx=1.5, fy=2)

    first = write(folder / "first.ts", draw, half)
    second = write(folder / "second.ts", larger, seconds - half, start_seconds=half)
    return [concatenate(folder / "exam.ts", first, second)]


def parts(suffix, *, clock_runs_on):
    def make(folder, draw, seconds):
        third = seconds // 3
        lengths = (third, third, seconds - 2 * third)
        return [
            write(
                folder / f"part{index}{suffix}",
                draw,
                length,
                start_seconds=index * third,
                stamp_offset_seconds=index * third * clock_runs_on,
            )
            for index, length in enumerate(lengths)
        ]

    return make


def split_at_any_byte(folder, draw, seconds):
    content = write(folder / "whole.ts", draw, seconds).read_bytes()
    middle = len(content) // 2 + 7
    (folder / "00001.MTS").write_bytes(content[:middle])
    (folder / "00002.MTS").write_bytes(content[middle:])
    return [folder / "00001.MTS", folder / "00002.MTS"]


def odd_name(folder, draw, seconds):
    name = "-concat:a|b %03d [ü] 検査 'x'\n" + os.fsdecode(b"\xe9.AVI")
    return [write(folder / "exam.mp4", draw, seconds).rename(folder / name)]


FORMS = {
    "mp4-h264": plain("exam.mp4"),
    "mov-29.97": plain("exam.mov", rate=Fraction(30000, 1001)),
    "mkv-hevc-10-bit": plain("exam.mkv", codec="libx265", pixel_format="yuv420p10le"),
    "avi-h264-b-frames": plain("exam.avi"),
    "avi-mjpeg": plain("exam.avi", codec="mjpeg", pixel_format="yuvj422p"),
    "wmv": plain("exam.wmv", codec="wmv2"),
    "ts-h264": plain("exam.ts"),
    "ps-mpeg2": plain("exam.mpg", codec="mpeg2video", rate=25),
    "interlaced": interlaced,
    "variable-rate": plain("exam.mp4", rate=30, keep=lambda n: n % (1, 5, 2)[n // 90 % 3] == 0),
    "late-start-mp4": plain("exam.mp4", stamp_offset_seconds=1000),
    "late-start-mkv": plain("exam.mkv", stamp_offset_seconds=36000),
    "timestamp-wrap": plain("exam.ts", stamp_offset_seconds=2**33 // 90000 - 7),
    "rotated-90": rotated(90),
    "rotated-180": rotated(180),
    "rotated-270-mirrored": rotated(270, mirrored=True),
    "non-square-pixels": non_square_pixels,
    "size-change-and-clock-reset": size_change_and_clock_reset,
    "sound-and-cover-art": sound_and_cover_art,
    "longer-sound": longer_sound,
    "parts": parts(".mp4", clock_runs_on=False),
    "parts-on-one-clock": parts(".mkv", clock_runs_on=True),
    "parts-split-at-any-byte": split_at_any_byte,
    "odd-name": odd_name,
}
