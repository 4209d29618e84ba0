"""Image operations that imitate a camera and a recorder, and leave the picture informative."""

import cv2
import numpy as np
from numpy.random import Generator

from endoparse.arrays import Image
from endoparse.video.pixels.screen import scale


def crop_and_rotate(
    image: Image, side_px: int, zoom: float, degrees: float, shift: tuple[float, float]
) -> Image:
    """A square crop that shows the share `zoom` of the image's width.

    `shift` moves the crop along x and y. At -1 and 1, the crop touches the image's edges.
    """
    source_px = round(side_px / max(zoom, 0.5))
    source = scale(image, source_px, source_px)
    centre = source_px / 2 * (1 + (1 - zoom) * np.array(shift))
    matrix = cv2.getRotationMatrix2D(tuple(centre), degrees, side_px / (zoom * source_px))
    matrix[:, 2] += side_px / 2 - centre
    return cv2.warpAffine(source, matrix, (side_px, side_px), borderMode=cv2.BORDER_REFLECT)


def turn(image: Image, rng: Generator) -> Image:
    """A random quarter turn and mirroring. Do not use it if the label names a stomach wall."""
    return np.ascontiguousarray(np.rot90(image, int(rng.integers(4)))[:, :: rng.choice([1, -1])])


def recolour(image: Image, rng: Generator, strength: float = 1.0) -> Image:
    """Randomly change exposure, gamma, saturation, white balance and hue."""

    def factor(spread: float) -> float:
        return float(np.exp(rng.normal(0, spread * strength)))

    grey = np.tile([0.3, 0.59, 0.11], (3, 1))
    matrix = grey + factor(0.22) * (np.eye(3) - grey)
    matrix += rng.normal(0, 0.06 * strength) * np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    matrix *= factor(0.16) * np.array([[factor(0.05)] for _ in range(3)])
    curve = 255 * np.linspace(0, 1, 256) ** factor(0.18)
    return cv2.LUT(cv2.transform(image, matrix), curve.astype(np.uint8))


def compress(image: Image, rng: Generator, min_side_px: int) -> Image:
    """Shrink, save as JPEG and enlarge again, to imitate thumbnails and small videos."""
    side_px = int(rng.integers(min_side_px, len(image) + 1))
    options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 96))]
    _, content = cv2.imencode(".jpg", scale(image, side_px, side_px), options)
    small = cv2.imdecode(content, cv2.IMREAD_COLOR)
    assert small is not None
    return scale(small, len(image), len(image))


def sharpen(image: Image, rng: Generator) -> Image:
    amount = rng.uniform(0.3, 1.5)
    soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2))
    return cv2.addWeighted(image, 1 + amount, soft, -amount, 0)


def add_noise(image: Image, rng: Generator) -> Image:
    level = int(rng.integers(2, 9))
    noise = rng.integers(-level, level + 1, image.shape, np.int16)
    return cv2.add(image, noise, dtype=cv2.CV_8U)


def smear(image: Image, rng: Generator, length_px: float) -> Image:
    """Motion blur in a random direction."""
    radius_px, angle = max(1, round(length_px / 2)), rng.uniform(0, np.pi)
    dx, dy = round(radius_px * np.cos(angle)), round(radius_px * np.sin(angle))
    kernel = np.zeros((2 * radius_px + 1,) * 2, np.float32)
    cv2.line(kernel, (radius_px - dx, radius_px - dy), (radius_px + dx, radius_px + dy), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def blend(image: Image, over: Image, alpha: Image) -> Image:
    """`over` laid on `image`, with an opacity from 0 to 1 for each pixel."""
    weight = alpha.astype(np.float32)
    return cv2.blendLinear(over, image, weight, 1 - weight)


def cloud(rng: Generator, side_px: int, cells: int) -> Image:
    """A smooth random field from 0 to 1."""
    coarse = rng.random((cells, cells), np.float32)
    return cv2.resize(coarse, (side_px, side_px), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def add_reflections(image: Image, rng: Generator) -> Image:
    """Add reflections of the endoscope's light, so that the model does not take them for a tool."""
    side_px = len(image)
    alpha = np.zeros((side_px, side_px), np.float32)
    cluster, degrees = rng.uniform(0, side_px, 2), rng.uniform(0, 180)
    for _ in range(rng.integers(1, 12)):
        x, y = rng.normal(cluster, side_px / 6).astype(int).tolist()
        width_px = 1 + rng.exponential(side_px / 110)
        axes = (round(width_px * rng.uniform(1, 4)), round(width_px))
        cv2.ellipse(alpha, (x, y), axes, degrees + rng.normal(0, 20), 0, 360, 1, cv2.FILLED)
    soft = cv2.GaussianBlur(alpha, (0, 0), rng.uniform(0.6, 3))
    return blend(image, np.full_like(image, 250), soft)
