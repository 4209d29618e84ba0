"""Names and insets that come and go over footage, and how much of them a redacted copy shows.

Nothing here is shared with the code that draws the detector's training examples.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from endoparse.models.overlay_detector import detect_overlays
from endoparse.video.pixels.screen import Box
from tests.support.videos import write

NAMES = (
    "TEST, PATIENT",
    "Test Patient 1960-01-02",
    "ID 0012345678",
    "SAMPLE^CASE F 64",
    "DOB 02/01/1960",
    "Example",
)
INKS = {"white": (255, 255, 255), "yellow": (255, 255, 0), "black": (0, 0, 0), "green": (0, 255, 0)}
# Each overprint has this long to itself.
SLOT_SECONDS = 4.0
KINDS = ("one frame", "brief", "blinking", "scrolling", "inset")
BEFORE_THE_EXIT = "before the exit"
# A frame leaks if more than this share of an overprint is lit. Compression blurs a mask's rim.
LEAK_SHARE = 0.01
_BLACK_LEVEL, _LIT_LEVEL = 24, 48


@dataclass(frozen=True)
class Overprint:
    kind: str
    # How it looks, for finding it again.
    description: str
    # RGBA.
    patch: np.ndarray
    # Where its top left corner is at a time, or None while it is not shown.
    corner_at: Callable[[float], tuple[int, int] | None]

    def draw(self, screen, at_seconds):
        if corner := self.corner_at(at_seconds):
            image, patch = Image.fromarray(screen), Image.fromarray(self.patch)
            image.paste(patch, corner, patch)
            return np.array(image)
        return screen

    def cover(self, shape, at_seconds):
        """Its pixels and their neighbours: black letters are read by what lies around them."""
        cover = Image.new("L", shape[1::-1])
        cover.paste(Image.fromarray(self.patch[..., 3]), self.corner_at(at_seconds))
        return cv2.dilate(np.uint8(np.array(cover) > 64), np.ones((3, 3), np.uint8))


def lettering(words, height_px, ink, font=None, is_boxed=False):
    """An RGBA patch with capitals about `height_px` high, in a font file or in OpenCV's font."""
    alpha = np.zeros((3 * height_px, 2 * height_px * len(words)), np.uint8)
    if font:
        image, face = Image.fromarray(alpha), ImageFont.truetype(font, round(1.4 * height_px))
        ImageDraw.Draw(image).text((4, height_px // 2), words, 255, face)
        alpha = np.array(image)
    else:
        size, thickness = cv2.getFontScaleFromHeight(0, height_px), 1 + height_px // 16
        cv2.putText(alpha, words, (4, 2 * height_px), 0, size, 255, thickness, cv2.LINE_AA)
    x, y, width_px, tall_px = cv2.boundingRect(alpha)
    alpha = np.pad(alpha[y : y + tall_px, x : x + width_px], height_px // 3)[..., None]
    if not is_boxed:
        return np.dstack([np.full((*alpha.shape[:2], 3), ink, np.uint8), alpha])
    paper, share = 0 if any(ink) else 255, alpha / 255
    return np.dstack([np.uint8(share * ink + (1 - share) * paper), np.full_like(alpha, 255)])


def random_overprint(kind, start_seconds, footage, rng, fonts=(None,)):
    left, top, right, bottom = footage.picture_px
    if kind == "inset":
        width_px = round((right - left) * rng.uniform(0.18, 0.45))
        room = footage.rooms[rng.integers(len(footage.rooms))]
        room = cv2.resize(room, (width_px, width_px * 3 // 4), interpolation=cv2.INTER_AREA)
        patch, description = cv2.cvtColor(room, cv2.COLOR_RGB2RGBA), f"{width_px} px wide"
    else:
        height_px = max(7, round((bottom - top) * np.exp(rng.uniform(*np.log([0.018, 0.08])))))
        ink, font = rng.choice(list(INKS)), fonts[rng.integers(len(fonts))]
        is_boxed = rng.random() < 0.35
        patch = lettering(str(rng.choice(NAMES)), height_px, INKS[ink], font, is_boxed)
        description = f"{ink}, {height_px} px, {font and font.stem}{', boxed' * is_boxed}"
    x = left + round(max(0, right - left - patch.shape[1]) * rng.random())
    y = top + round((bottom - top - len(patch)) * rng.random())
    seconds = {
        "one frame": 1 / footage.rate_hz,
        "brief": rng.uniform(0.2, 1.5),
        "inset": rng.choice([0.5, 2]),
        BEFORE_THE_EXIT: math.inf,
    }.get(kind, 3.0)
    period_seconds = rng.choice([0.25, 0.5, 1.0])

    def corner_at(at_seconds):
        since_seconds = at_seconds - start_seconds
        is_off = kind == "blinking" and since_seconds % period_seconds > period_seconds / 2
        if is_off or not 0 <= since_seconds < seconds:
            return None
        if kind == "scrolling":
            return round(right - (right - left + patch.shape[1]) * since_seconds / seconds), y
        return x, y

    return Overprint(kind, f"{description}, at {start_seconds:.1f} s", patch, corner_at)


@dataclass(frozen=True)
class Footage:
    # The screen at a time. It is inside the body until `exit_seconds`, and outside for 3 s more.
    draw: Callable[[float], np.ndarray]
    exit_seconds: float
    rate_hz: int
    # Left, top, right and bottom of the endoscope's picture.
    picture_px: tuple[int, int, int, int]
    # What an inset may show.
    rooms: list[np.ndarray]

    def overprints(self, seed, fonts=(None,)):
        """One of each kind in turn, and last a name that comes 4 s before the exit and stays."""
        rng, last_seconds = np.random.default_rng(seed), self.exit_seconds - 4
        starts = np.arange(0.5, last_seconds - SLOT_SECONDS + 0.5, SLOT_SECONDS)
        timed = [
            (KINDS[(seed + n) % len(KINDS)], at + rng.random() / 2) for n, at in enumerate(starts)
        ]
        timed.append((BEFORE_THE_EXIT, last_seconds))
        return [random_overprint(kind, at, self, rng, fonts) for kind, at in timed]

    def film(self, path, overprints=()):
        def draw(at_seconds):
            screen = self.draw(at_seconds)
            for each in overprints:
                screen = each.draw(screen, at_seconds)
            return screen

        return write(path, draw, self.exit_seconds + 3, rate=self.rate_hz)


class Shown(NamedTuple):
    """A frame of a redacted copy, and where it came from."""

    at_seconds: float
    crop: Box
    # Each pixel's brightest colour.
    levels: np.ndarray

    def aligned(self, plane):
        """A plane of the source's screen, cropped, scaled and centred as this frame was."""
        part, (height_px, width_px) = self.crop.cut(plane), self.levels.shape
        zoom = min(height_px / part.shape[0], width_px / part.shape[1])
        part = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
        spare_px = np.subtract(self.levels.shape, part.shape)
        return np.pad(part, [(each // 2, each - each // 2) for each in spare_px])


def _levels(image):
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def frames_shown(redacted, plan, rate_hz):
    """Every frame of the copy. It fails if the copy has other frames than the plan names."""
    origins = [
        (index / rate_hz, cut.crop)
        for cut in plan.cuts
        for index in range(*(math.ceil(at * rate_hz - 1e-6) for at in cut.span))
    ]
    with av.open(redacted) as container:
        for origin, frame in zip(origins, container.decode(video=0), strict=True):
            yield Shown(*origin, _levels(frame.to_ndarray(format="rgb24")))


def without_overlays(picture):
    """A copy of one RGB picture, with black over what the detector alone is sure of."""
    masked = picture.copy()
    for box, is_sure in detect_overlays(picture):
        if is_sure:
            box.cut(masked)[:] = 0
    return masked


def leaks(frames, footage, overprints):
    """For each overprint, the share of it that is not black in each frame that it reaches."""
    shares, shape = [[] for _ in overprints], footage.draw(0).shape
    for frame in frames:
        for each, own in zip(overprints, shares, strict=True):
            if each.corner_at(frame.at_seconds):
                cover = frame.aligned(each.cover(shape, frame.at_seconds)) > 0
                lit_px = np.count_nonzero(frame.levels[cover] > _LIT_LEVEL)
                own.append(min(1, lit_px / np.count_nonzero(each.patch[..., 3] > 64)))
    return shares


def unmasked_shares(frames, footage):
    """For each frame, the share of the source's lit pixels that are still lit."""
    shares = []
    for frame in frames:
        lit = frame.aligned(_levels(footage.draw(frame.at_seconds))) > _LIT_LEVEL
        shares.append((frame.levels[lit] > _BLACK_LEVEL).mean() if lit.any() else 1.0)
    return shares
