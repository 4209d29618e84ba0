"""Things that happen in an endoscopy room, cut into a short exam, with what each must measure.

The exam lasts 28 s: the entry is at 6 s, the cecum at 9 s and the exit at 22 s.
"""

from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple

import cv2
import numpy as np

from endoparse import Procedure, Reason
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import draw_screen
from endoparse_training.data.still_folders import read_stills
from endoparse_training.simulation.plan import CLEAR, Plan, ShownStill
from tests.support.trial import film_plan
from tests.support.videos import write

RATE_HZ = 5
CECUM_SECONDS = 9


class Footage(NamedTuple):
    """Frames at `RATE_HZ`: 16 s inside, 6 s outside, and a picture of a rectal retroflexion."""

    inside: list
    outside: list
    landmark: np.ndarray


def phantom_footage():
    def filmed(*scenes):
        script = Script(Procedure.COLONOSCOPY, scenes, seed=11)
        count = round(script.duration_seconds * RATE_HZ)
        return [draw_screen(script, number / RATE_HZ, 180) for number in range(count)]

    inside = filmed(scene(3), scene(4, "cecum"), scene(9))
    return Footage(inside, filmed(scene(6, "outside")), filmed(scene(1, "rectal_retroflexion"))[0])


def simulated_footage(shared_data):
    """From real stills of the validation split."""
    stills = [s for s in read_stills(shared_data / "stills") if s.split == "val"]

    def filmed(label, count):
        chosen = [still for still in stills if still.label == label][:count]
        shots = [ShownStill(still, CLEAR, 2 * RATE_HZ, label, {}) for still in chosen]
        return list(film_plan(Plan(Procedure.COLONOSCOPY, shots), 224, np.random.default_rng(0)))

    return Footage(filmed("colon", 8), filmed("outside", 3), filmed("rectal_retroflexion", 1)[0])


def held(picture, seconds, inset=None):
    """A picture that stands still but for cable noise, a running clock and perhaps a live inset."""
    rng, (height_px, width_px, _) = np.random.default_rng(0), picture.shape
    frames = []
    for number in range(round(seconds * RATE_HZ)):
        frame = (picture + rng.normal(0, 2, (height_px, width_px, 1))).clip(0, 255).astype(np.uint8)
        corner, text = (width_px - 110, height_px - 14), f"10:42:{number / RATE_HZ:04.1f}"
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
        if inset:
            side_px = height_px // 3
            frame[:side_px, -side_px:] = cv2.resize(inset[number % len(inset)], (side_px, side_px))
        frames.append(frame)
    return frames


def card(like, colour, text=""):
    picture = np.full_like(like, colour)
    corner = (like.shape[1] // 2 - 40, like.shape[0] // 2)
    return cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 2)


def colour_bars(like):
    bits = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1)]
    return cv2.resize(191 * np.uint8([bits]), like.shape[1::-1], interpolation=cv2.INTER_NEAREST)


class Event(NamedTuple):
    # Gives the frames. None is a frame that the recorder did not write.
    film: Callable
    # By measure: the right value, or the reason why there must be none.
    expected: dict
    # The kinds of stretch with no live view, in order, and the number of photos.
    no_view: tuple = ()
    photos: int = 0


class _Cuts:
    def __init__(self, footage):
        self.inside, self.landmark, self._outside = (
            footage.inside,
            footage.landmark,
            footage.outside,
        )
        self.first = self.outside(6) + footage.inside[:43]
        self.second = footage.inside[43:]
        self.exam = self.first + self.second

    def outside(self, seconds):
        return list(islice(cycle(self._outside), seconds * RATE_HZ))

    def card(self, seconds, colour, text="NO SIGNAL"):
        return held(card(self.landmark, colour, text), seconds, self._outside)

    def midway(self, frames):
        return self.first + frames + self.second + self.outside(6)


_WHOLE = {"tool_episodes": 0, "reinsertions": 0, "rectal_retroflexion_seen": False}
_UNSEEN = dict.fromkeys(("withdrawal_seconds", "tool_episodes"), Reason.NO_LIVE_VIEW)
_TWO = dict.fromkeys(("withdrawal_seconds", "cecum_reached"), Reason.MULTIPLE_PROCEDURES)

EVENTS = {
    "photo": Event(
        lambda c: c.midway(held(c.first[-1], 4, c.inside)),
        _WHOLE | {"withdrawal_seconds": 17, "net_withdrawal_seconds": 17},
        photos=1,
    ),
    "freeze with no frames": Event(
        lambda c: c.midway([None] * 18), _WHOLE | {"net_withdrawal_seconds": 16.6}
    ),
    "brief darkness": Event(
        lambda c: c.midway([frame // 30 for frame in c.inside[:10]]),
        _WHOLE | {"net_withdrawal_seconds": 15},
        ("black",),
    ),
    "signal blip": Event(
        lambda c: c.midway(c.card(3, (0, 110, 0))),
        {"withdrawal_seconds": 16, "procedure_seconds": 19, "reinsertions": Reason.NO_LIVE_VIEW},
        ("card",),
    ),
    "long white-out": Event(
        lambda c: c.midway([235 + frame // 16 for frame in c.inside[:40]]),
        {"withdrawal_seconds": 21, "tool_episodes": Reason.NO_LIVE_VIEW},
        ("white",),
    ),
    "switched off after the exit": Event(
        lambda c: c.exam + c.outside(6) + c.card(10, (0, 0, 200)),
        _WHOLE | {"withdrawal_seconds": 13},
        ("card",),
    ),
    "still shown after the exit": Event(
        lambda c: c.exam + c.outside(6) + held(c.landmark, 4) + c.outside(2),
        _WHOLE | {"withdrawal_seconds": 13},
        ("frozen",),
    ),
    "signal lost to the end": Event(
        lambda c: c.first + c.card(10, (200, 60, 40)),
        _UNSEEN | {"insertion_seconds": 3},
        ("card",),
    ),
    "bars over the entry": Event(
        lambda c: held(colour_bars(c.landmark), 6) + c.inside + c.outside(6),
        {"procedure_seconds": Reason.NO_LIVE_VIEW, "withdrawal_seconds": 13},
        ("card",),
    ),
    "freeze over the exit": Event(
        lambda c: c.exam + held(c.exam[-1], 10, c.outside(6)) + c.outside(6), _UNSEEN, ("frozen",)
    ),
    "light off over the exit": Event(
        lambda c: c.exam + c.card(8, 0, "") + c.outside(6), _UNSEEN, ("black",)
    ),
    "a minute of black": Event(
        lambda c: c.midway(c.card(60, 0, "")),
        {"withdrawal_seconds": Reason.NO_LIVE_VIEW, "insertion_seconds": 3},
        ("black",),
    ),
    "paused between patients": Event(lambda c: c.exam + c.outside(6) + c.inside, _TWO),
    "room camera beside": Event(
        lambda c: [np.hstack(pair) for pair in zip(c.midway([]), _turned(c), strict=True)],
        {"procedure_seconds": Reason.SIDE_BY_SIDE},
        ("side_by_side",),
    ),
}


def _turned(cuts):
    """The room, as a second camera sees it."""
    return [frame[::-1, ::-1] for frame in cuts.outside(28)]


def write_event(path, name, footage):
    frames = EVENTS[name].film(_Cuts(footage))
    return write(
        path,
        lambda at_seconds: frames[round(at_seconds * RATE_HZ)],
        len(frames) / RATE_HZ,
        rate=RATE_HZ,
        keep=lambda index: frames[index] is not None,
        options={"preset": "ultrafast"},
    )
