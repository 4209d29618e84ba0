"""Procedures that leave the body for moments, and tracing a redacted copy back to their frames."""

import csv
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np

from endoparse import Request
from endoparse.phantom.script import Script, scene
from endoparse.redaction.redact import redact
from endoparse.timeline.labels import Procedure
from endoparse.timeline.tracks import OUTSIDE_MARGIN_SECONDS
from endoparse.video.files.stills import read_encoder_picture
from tests.support.videos import on_screen, write

RATE_HZ, SIDE_PX = 15, 240
INSIDE_LABELS = {
    Procedure.COLONOSCOPY: ("colon", "cecum", "rectal_retroflexion", "tool"),
    Procedure.EGD: ("esophagus", "z_line", "stomach_body", "stomach_retroflexion", "pylorus"),
}


def script_with_excursions(procedure, seed):
    """About 50 s. No excursion starts on a sample, but by chance."""
    rng, scenes = np.random.default_rng(seed), [scene(3, "outside")]
    for seconds in (0.5, 1.3, 0.5, 3):
        scenes += [scene(rng.uniform(9, 12)), scene(seconds, "outside")]
    return Script(procedure, tuple(scenes), seed)


def film_stills(data, split, script):
    """Draws the script with a new real still every second or two, through a moving camera."""
    with (data / "stills" / "stills.csv").open(encoding="utf-8-sig") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == split]
    rng, starts, shots, at = np.random.default_rng(script.seed), [], [], 0
    for each in script.scenes:
        labels = each.labels or INSIDE_LABELS[script.procedure]
        pool = [row["path"] for row in rows if row["label"] in labels]
        for offset in np.arange(0, each.seconds, 1.5):
            shot = read_encoder_picture(data / "stills" / rng.choice(pool), SIDE_PX)
            # An endoscope is focused on what is near, so the room is often a blur.
            is_blurred = each.labels and rng.random() < 0.4
            shots.append(cv2.GaussianBlur(shot, (0, 0), 3) if is_blurred else shot)
            starts.append(at + offset)
        at += each.seconds
    y, x = np.abs(np.meshgrid(*[np.linspace(-1, 1, SIDE_PX)] * 2))
    octagon = np.uint8(x + y < 1.6)

    def draw(t):
        turn = cv2.getRotationMatrix2D((SIDE_PX / 2,) * 2, 9 * np.sin(1.1 * t), 1.2)
        turn[:, 2] += 10 * np.sin(1.9 * t), 10 * np.cos(1.9 * t)
        shot = shots[np.searchsorted(starts, t, "right") - 1]
        moved = cv2.warpAffine(shot, turn, (SIDE_PX,) * 2, borderMode=cv2.BORDER_REFLECT)
        return cv2.bitwise_and(moved, moved, mask=octagon)

    return draw


def read_frames(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


class Outcome(NamedTuple):
    outside_frames: int
    # Of the frames inside the body and beyond the margin.
    kept_share: float


def trace_outcome(redacted, draw, script):
    """Judged by the pixels that were written: each frame is matched with the likest one drawn."""

    def thumbnails(images):
        small = [cv2.resize(each, (24, 24), interpolation=cv2.INTER_AREA) for each in images]
        return np.float32(small)[:, 4:-4, 4:-4].reshape(len(small), -1)

    times = np.arange(round(script.duration_seconds * RATE_HZ)) / RATE_HZ
    outside = np.array(["outside" in script.labels_at(at) for at in times])
    drawn, written = thumbnails(map(draw, times)), thumbnails(read_frames(redacted))
    origins = np.array([np.abs(drawn - each)[:, each > 0].sum(1).argmin() for each in written])
    beyond = np.abs(times[:, None] - times[outside]).min(axis=1) > OUTSIDE_MARGIN_SECONDS
    return Outcome(outside[origins].sum(), beyond[origins].sum() / beyond.sum())


def redacted(draw, script, analyzer, folder):
    draw = cache(draw)

    def screen(at_seconds):
        return on_screen(draw(at_seconds), (426, 256), (178, 8, SIDE_PX, SIDE_PX))

    video = write(folder / "exam.mp4", screen, script.duration_seconds, rate=RATE_HZ)
    redact([video], folder / "out.mp4", analyzer, Request(script.procedure))
    return trace_outcome(folder / "out.mp4", draw, script)
