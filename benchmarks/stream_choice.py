"""How often the endoscope's stream is told from a room camera's, on streams made of real stills.

python -m benchmarks.stream_choice
"""

from collections import Counter
from itertools import product

import cv2
import numpy as np

from endoparse.arrays import Image
from endoparse.video.files.stills import read_encoder_picture
from endoparse.video.files.stream_choice import StreamAppearance, choose_stream
from endoparse.video.pixels.appearance import SIDE_PX, looks_like_mucosa
from endoparse.video.pixels.screen import Box
from endoparse_training.data.still_folders import read_stills
from tests.support.checkout import SHARED_DATA

_LOOKS = 64
_Y, _X = np.abs(np.meshgrid(*[np.linspace(-1, 1, SIDE_PX)] * 2))
_OCTAGON = (_X + _Y < 1.6)[..., None]


def main() -> None:
    stills = [still for still in read_stills(SHARED_DATA / "stills") if still.split != "test"]
    inside: list[Image] = []
    outside: list[Image] = []
    for still in stills:
        is_outside = still.path.parent.name == "outside"
        (outside if is_outside else inside).append(read_encoder_picture(still.path, SIDE_PX))
    for name, pictures in (("inside", inside), ("outside", outside)):
        print(
            f"{name}: {sum(map(looks_like_mucosa, pictures))} of {len(pictures)} look like mucosa"
        )

    rng = np.random.default_rng(0)

    def some(pictures: list[Image], count: int) -> list[Image]:
        return [pictures[index] for index in rng.choice(len(pictures), count)]

    def moved(picture: Image) -> Image:
        left, top = rng.uniform(0, 0.2, 2)
        return _cut(picture, Box(left, top, left + 0.8, top + 0.8))

    # Every tenth still, and all of the hard ones.
    scenes = [each for n, each in enumerate(outside) if n % 10 == 0 or looks_like_mucosa(each)]
    rooms = {
        "fixed": lambda still: [still] * _LOOKS,
        "swaying": lambda still: [moved(still) for _ in range(_LOOKS)],
        "changing": lambda _: some(outside, _LOOKS),
    }
    for (room, film), share, is_masked in product(rooms.items(), (0.9, 0.15), (True, False)):
        outcomes: Counter[str] = Counter()
        for still in scenes:
            count = round(share * _LOOKS)
            own = [each * _OCTAGON for each in some(outside, _LOOKS - count)] + some(inside, count)
            own = own if is_masked else [_cut(each, Box(0.15, 0.15, 0.85, 0.85)) for each in own]
            chosen = choose_stream(
                [[StreamAppearance(p, p) for p in stream] for stream in (film(still), own)]
            )
            outcomes[{None: "refused", 0: "wrong", 1: "right"}[chosen]] += 1
        print(f"{room} room, {share:.0%} inside, masked {is_masked}: {dict(outcomes)}")


def _cut(picture: Image, box: Box) -> Image:
    return cv2.resize(box.cut(picture), (SIDE_PX, SIDE_PX))


if __name__ == "__main__":
    main()
