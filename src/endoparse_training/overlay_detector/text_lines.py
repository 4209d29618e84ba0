"""Lines of random text, in many fonts and scripts."""

import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import ImageFont

from endoparse.arrays import Image
from endoparse_training.overlay_detector.choosing import choose

_CYRILLIC = "".join(map(chr, range(0x410, 0x450)))
_KANA_AND_HAN = "".join(map(chr, [*range(0x30A1, 0x30F7), *range(0x4E00, 0x5000)]))
_VOWELS, _CONSONANTS = "aeiou", "bcdfghjklmnprstvwyzlnrst"


def draw_line(fonts: Sequence[Path], cjk_font: Path, rng: Generator) -> Image:
    """The opacity of one line of text, from 0 to 255, cropped to the letters."""
    words = " ".join(_word(rng) for _ in range(rng.integers(1, 5)))
    chance = rng.random()
    if chance < 0.2:
        ink = _in_opencv_font(words, rng)
    elif chance < 0.28:
        ink = _in_font(_pick(_KANA_AND_HAN, rng.integers(2, 9), rng), cjk_font, rng)
    else:
        words = _pick(_CYRILLIC + "   ", rng.integers(4, 18), rng) if chance < 0.32 else words
        ink = _in_font(words, choose(fonts, rng), rng)
    x, y, width_px, height_px = cv2.boundingRect(ink)
    if min(width_px, height_px) < 5:
        return draw_line(fonts, cjk_font, rng)
    return ink[y : y + height_px, x : x + width_px].copy()


def _pick(characters: str, count: int | np.integer, rng: Generator) -> str:
    return "".join(characters[index] for index in rng.integers(len(characters), size=count))


def _word(rng: Generator) -> str:
    chance = rng.random()
    if chance < 0.15:
        groups = (_pick(string.digits, rng.choice([2, 2, 4]), rng) for _ in range(3))
        return _pick("-/.:", 1, rng).join(groups)
    if chance < 0.3:
        return _pick(string.digits + "0011", rng.integers(2, 10), rng)
    if chance < 0.4:
        return _pick(string.ascii_letters + string.digits + "#^_()", rng.integers(2, 9), rng)
    letters = (_VOWELS if rng.random() < 0.4 else _CONSONANTS for _ in range(rng.integers(2, 10)))
    name = "".join(_pick(each, 1, rng) for each in letters) + _pick(
        ",.:", rng.choice([0, 0, 1]), rng
    )
    return name.upper() if chance < 0.75 else name.title()


def _in_opencv_font(words: str, rng: Generator) -> Image:
    size, font = rng.choice([0.4, 0.5, 0.7, 1.0, 1.5]), int(rng.choice([0, 0, 0, 1, 2, 3, 4, 6]))
    canvas = np.zeros((80, 40 * len(words)), np.uint8)
    cv2.putText(canvas, words, (4, 56), font, size, 255, int(rng.integers(1, 4)))
    return canvas


def _in_font(words: str, path: Path, rng: Generator) -> Image:
    # Processors often print small bitmap letters, enlarged without smoothing.
    is_bitmap = rng.random() < 0.15
    font = ImageFont.truetype(path, int(rng.integers(10, 18) if is_bitmap else 40))
    mask = font.getmask(words, "L")
    ink: Image = np.array(mask, np.uint8).reshape(mask.size[::-1])
    return np.kron(ink > 90, np.full((3, 3), 255, np.uint8)) if is_bitmap else ink
