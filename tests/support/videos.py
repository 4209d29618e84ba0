"""Writing test videos in the forms that recorders and editors leave them in."""

from contextlib import ExitStack
from fractions import Fraction

import av
import cv2
import numpy as np
from av.stream import Disposition

_OPTIONS = {
    "libx264": {"preset": "superfast", "crf": "24", "g": "50"},
    "libx265": {"preset": "ultrafast", "crf": "24", "x265-params": "log-level=none"},
    "mpeg2video": {"qmax": "4", "b": "2M", "bf": "2"},
}
_OTHER_OPTIONS = {"qmax": "4", "b": "2M"}


def write(
    path,
    draw,
    seconds,
    *,
    codec="libx264",
    rate=Fraction(15),
    start_seconds=0,
    stamp_offset_seconds=0,
    pixel_format="yuv420p",
    keep=lambda index: True,
    configure=lambda stream: None,
    options=None,
    container_format=None,
    container_options=None,
    sound_seconds=0,
    cover_art=False,
):
    """Write `draw(t)`, an RGB image, for `seconds` from t = `start_seconds`."""
    tick = 1 / Fraction(rate)
    with (
        path.open("wb") as file,
        av.open(file, "w", container_format, container_options=container_options) as container,
    ):
        cover = _add_cover(container) if cover_art else None
        sound = container.add_stream("aac", 8000, layout="mono") if sound_seconds else None
        stream = container.add_stream(
            codec, rate, _OPTIONS.get(codec, _OTHER_OPTIONS) | (options or {})
        )
        stream.height, stream.width, _ = draw(start_seconds).shape
        stream.pix_fmt = pixel_format
        configure(stream)
        if cover:
            art = av.VideoFrame.from_ndarray(np.full((600, 600, 3), 200, np.uint8), "rgb24")
            container.mux(cover.encode(art) + cover.encode())
        for index in filter(keep, range(round(seconds * rate))):
            image = np.ascontiguousarray(draw(start_seconds + float(index * tick)))
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = index + round(stamp_offset_seconds * rate), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = np.zeros((1, int(8000 * sound_seconds)), np.float32)
            frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux(sound.encode(frame) + sound.encode())
    return path


def _add_cover(container):
    cover = container.add_stream("png")
    cover.width = cover.height = 600
    cover.pix_fmt, cover.disposition = "rgb24", Disposition.attached_pic
    return cover


def concatenate(path, *files):
    path.write_bytes(b"".join(file.read_bytes() for file in files))
    return path


def damage(path, start_share, end_share):
    content = bytearray(path.read_bytes())
    start, end = int(len(content) * start_share), int(len(content) * end_share)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    return path


def cut_short(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


def on_screen(picture, size_px, box_px, *, panel=(0, 0, 0), inset=None):
    """The picture on a processor's screen: in `box_px` (x, y, width, height), with patient text."""
    (width_px, height_px), (x, y, box_width_px, box_height_px) = size_px, box_px
    screen = np.zeros((height_px, width_px, 3), np.uint8)
    panel_x = 0 if x > width_px - x - box_width_px else x + box_width_px
    panel_end = x if panel_x == 0 else width_px
    cv2.rectangle(screen, (panel_x, 0), (panel_end, height_px), panel, cv2.FILLED)
    size = height_px / 900
    lines = ("NAME: TEST, PATIENT", "ID 0012345678", "DOB 1960-01-01 F", "SCOPE CF-0000", "ROOM 3")
    for row, text in enumerate(lines, 1):
        corner = (panel_x + width_px // 60, round(50 * size * row))
        cv2.putText(screen, text, corner, 0, size, (255, 255, 255), max(1, round(2 * size)))
    if inset is not None:
        side_px = height_px // 3
        inset_x = panel_end - side_px if panel_x == 0 else panel_x
        screen[-side_px:, inset_x : inset_x + side_px] = cv2.resize(inset, (side_px, side_px))
    scaled = cv2.resize(picture, (box_width_px, box_height_px))
    screen[y : y + box_height_px, x : x + box_width_px] = scaled
    return screen


def numbered(at_seconds):
    """A frame that shows its own time, in 1/100 s, as sixteen black or white bars."""
    bits = (round(at_seconds * 100) >> np.arange(16)) & 1
    bars = np.repeat(40 + 180 * bits, 16).astype(np.uint8)
    return np.tile(bars[None, :, None], (64, 1, 3))


def read_frame_number(image):
    bars = cv2.resize(image[..., 1], (16, 1), interpolation=cv2.INTER_AREA)[0] > 128
    return int(bars @ (1 << np.arange(16))) / 100


def encode_jpegs(draw, times_seconds):
    images = (cv2.cvtColor(draw(at), cv2.COLOR_RGB2BGR) for at in times_seconds)
    return [cv2.imencode(".jpg", image)[1].tobytes() for image in images]


def count_frames(folder):
    """In all the video files under a recording's folder, each of which must be whole."""
    count = 0
    for path in folder.rglob("*"):
        # The index of keyframes is JSON, and thumbnails are in zip files.
        if not path.is_file() or path.suffix in (".json", ".zip"):
            continue
        with av.open(path) as container:
            count += sum(1 for _ in container.decode(video=0))
    return count


def with_streams(path, *videos):
    """One file that holds the video of each of the others as a stream of its own."""
    with ExitStack() as stack:
        target = stack.enter_context(av.open(path, "w"))
        sources = [stack.enter_context(av.open(video)) for video in videos]
        streams = [target.add_stream_from_template(each.streams.video[0]) for each in sources]
        for source, stream in zip(sources, streams, strict=True):
            for packet in source.demux(video=0):
                if packet.size:
                    packet.stream = stream
                    target.mux(packet)
    return path
