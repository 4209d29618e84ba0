"""Videos for the redaction tests to print overlays on: phantoms, animated stills and real clips."""

import csv
from functools import cache

import av
import cv2
import numpy as np

from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, random_script, scene
from endoparse.timeline.labels import OUTSIDE
from endoparse.video.files.stills import read_encoder_picture
from endoparse.video.pixels.crop import find_still_crop
from endoparse.video.pixels.screen import Box, Screen
from endoparse_training.pictures.overlays import inset_to_lower_left
from tests.support.excursions import INSIDE_LABELS, read_frames
from tests.support.overprints import Footage
from tests.support.videos import on_screen


def _beside_a_panel(draw, side_px, exit_seconds, rate_hz, rooms):
    left, size_px = side_px // 4 * 2, (side_px // 4 * 2 + side_px + 8, side_px + 16)

    def screen(at_seconds):
        return on_screen(draw(at_seconds), size_px, (left, 8, side_px, side_px))

    return Footage(screen, exit_seconds, rate_hz, (left, 8, left + side_px, 8 + side_px), rooms)


def phantom_footage(procedure, seed, exit_seconds, side_px, rate_hz):
    """Scenes from across a thorough exam, each shown for the same time."""
    exam = random_script(procedure, seed, thorough=True).scenes
    looks = [each for each in exam if OUTSIDE not in each.labels]
    picked = np.linspace(0, len(looks) - 1, int(exit_seconds // 3)).astype(int)
    inside = [looks[index]._replace(seconds=exit_seconds / len(picked)) for index in picked]
    script = Script(procedure, (*inside, scene(3, OUTSIDE)), seed)
    rooms = [draw_picture(script, exit_seconds + at, 320)[40:-40, 40:-40] for at in (1, 4, 7)]
    return _beside_a_panel(
        lambda at: draw_picture(script, at, side_px), side_px, exit_seconds, rate_hz, rooms
    )


def list_stills(data, split, labels):
    """The paths of the split's stills with these labels, except those cut from figures."""
    with (data / "stills" / "stills.csv").open(encoding="utf-8-sig") as table:
        return [
            data / "stills" / row["path"]
            for row in csv.DictReader(table)
            if (row["split"], row["form"]) == (split, "original") and row["label"] in labels
        ]


@cache
def read_rooms(data, split):
    return [read_encoder_picture(path, 256) for path in list_stills(data, split, [OUTSIDE])]


def clean_part(path):
    """Crop away the left side and the corners, where most stills have their own text or inset."""
    picture, _ = inset_to_lower_left(read_encoder_picture(path, 320))
    return Box(0.4, 0.1, 0.92, 0.9).cut(picture)


def stills_footage(data, split, procedure, seed, exit_seconds, side_px, rate_hz):
    """A new still every 1.5 s, through a moving camera."""
    rng, rooms = np.random.default_rng(seed), read_rooms(data, split)
    paths = rng.choice(
        list_stills(data, split, INSIDE_LABELS[procedure]), int(exit_seconds / 1.5) + 1
    )
    stills = [clean_part(path) for path in paths]
    y, x = np.abs(np.meshgrid(*[np.linspace(-1, 1, side_px)] * 2))
    octagon = np.uint8(x + y < 1.6)

    def draw(at):
        still = stills[int(at / 1.5)] if at < exit_seconds else rooms[seed % len(rooms)]
        centre = np.divide(still.shape[1::-1], 2)
        turn = cv2.getRotationMatrix2D(tuple(centre), 9 * np.sin(1.1 * at), side_px / 240)
        turn[:, 2] += (
            side_px * (0.5 + 0.04 * np.array([np.sin(1.9 * at), np.cos(1.9 * at)])) - centre
        )
        moved = cv2.warpAffine(still, turn, (side_px,) * 2, borderMode=cv2.BORDER_REFLECT)
        return cv2.bitwise_and(moved, moved, mask=octagon)

    return _beside_a_panel(draw, side_px, exit_seconds, rate_hz, rooms)


def clip_footage(data, name):
    """A real clip, with a still of a room after it."""
    path, rooms = data / "clips" / name, read_rooms(data, "test")
    with av.open(path) as container:
        rate_hz = round(container.streams.video[0].average_rate)
    frames = read_frames(path)
    mean = np.uint8(np.mean(frames[::20], axis=0))
    crop, size_px = find_still_crop(Screen.from_rgb(mean)), mean.shape[1::-1]
    room = cv2.resize(rooms[0], size_px) * (mean.max(axis=2, keepdims=True) > 24)

    def draw(at_seconds):
        index = round(at_seconds * rate_hz)
        return frames[index] if index < len(frames) else room

    picture_px = tuple(np.rint(np.multiply(crop, size_px * 2)).astype(int).tolist())
    return Footage(draw, len(frames) / rate_hz, rate_hz, picture_px, rooms)
