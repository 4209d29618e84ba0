"""What comes and goes over the picture is black in every frame, and the rest is left alone."""

from fractions import Fraction

import cv2
import numpy as np
import pytest

from endoparse import Procedure, Request
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.redaction.overlays import OverlayFinder
from endoparse.redaction.redact import redact
from endoparse.video.pixels.screen import Box
from tests.support.excursions import read_frames
from tests.support.footage import clip_footage, phantom_footage
from tests.support.overprints import (
    BEFORE_THE_EXIT,
    INKS,
    KINDS,
    LEAK_SHARE,
    Overprint,
    Shown,
    frames_shown,
    leaks,
    lettering,
    random_overprint,
    unmasked_shares,
    without_overlays,
)

COLON = Script(Procedure.COLONOSCOPY, (scene(20),), seed=3)


def redacted_frames(footage, overprints, analyzer, folder):
    video, out = footage.film(folder / "exam.mp4", overprints), folder / "out.mp4"
    plan = redact([video], out, analyzer, Request(Procedure.COLONOSCOPY))
    return list(frames_shown(out, plan, footage.rate_hz))


def name_at(corner_at, ink="white", is_boxed=False):
    return Overprint(
        "name", "", lettering("TEST, PATIENT", 12, INKS[ink], None, is_boxed), corner_at
    )


def test_no_frame_of_a_phantom_shows_a_name_or_an_inset(phantom, tmp_path):
    footage = phantom_footage(Procedure.COLONOSCOPY, 1, 25, 240, Fraction(25, 2))
    overprints = footage.overprints(seed=1)
    assert {each.kind for each in overprints} == {*KINDS, BEFORE_THE_EXIT}
    frames = redacted_frames(footage, overprints, phantom, tmp_path)
    for each, shares in zip(overprints, leaks(frames, footage, overprints), strict=True):
        assert max(shares, default=0) <= LEAK_SHARE, each.description
        # The analysis may take an inset for the room, and drop its frames.
        assert shares or each.kind == "inset"
    assert len(frames) > 16 * footage.rate_hz
    assert np.mean(unmasked_shares(frames, footage)) > 0.8


def test_no_frame_of_a_real_colon_shows_a_name_or_an_inset(shared_data, starter, tmp_path):
    footage, rng = clip_footage(shared_data, "colon_16s.mp4"), np.random.default_rng(0)
    starts = zip((*KINDS, BEFORE_THE_EXIT), (0.3, 2.1, 4.1, 7.5, 10.7, 12.5), strict=True)
    overprints = [random_overprint(kind, at, footage, rng) for kind, at in starts]
    frames = redacted_frames(footage, overprints, starter, tmp_path)
    for each, shares in zip(overprints, leaks(frames, footage, overprints), strict=True):
        assert max(shares, default=0) <= LEAK_SHARE, each.description
    assert len(frames) > 8 * footage.rate_hz
    assert np.mean(unmasked_shares(frames, footage)) > 0.7


def test_the_check_itself_notices_each_frame_that_is_left_unmasked():
    footage = phantom_footage(Procedure.COLONOSCOPY, 1, 6, 240, 10)
    name = name_at(lambda at: (150, 60) if 1 <= at < 1.3 else None, "black")
    screens = ((at, name.draw(footage.draw(at), at)) for at in np.arange(20) / 10)
    frames = [Shown(at, Box(), screen.max(axis=2)) for at, screen in screens]
    assert leaks(frames, footage, [name]) == [[1, 1, 1]]


def test_the_glints_of_a_real_colon_are_not_taken_for_text(shared_data):
    frames = read_frames(shared_data / "clips" / "colon_16s.mp4")[::5]
    assert np.mean([(without_overlays(each) != each).mean() for each in frames]) < 0.01


@pytest.mark.parametrize("is_boxed", [False, True])
@pytest.mark.parametrize("ink", INKS)
def test_a_single_picture_loses_its_text_and_little_else(ink, is_boxed):
    clean, name = draw_picture(COLON, 2, 360), name_at(lambda _: (90, 250), ink, is_boxed)
    masked = without_overlays(name.draw(clean, 0))
    assert masked[name.cover(clean.shape, 0) > 0].max() == 0
    assert (masked == clean).mean() > 0.9


def found_in(draw, seconds):
    finder = OverlayFinder()
    for at_seconds in np.arange(5 * seconds) / 5:
        finder.add(draw(at_seconds), at_seconds)
    return finder.overlays()


def test_a_name_stays_masked_while_glare_hides_part_of_it():
    name = name_at(lambda _: (100, 170))

    def draw(at_seconds):
        picture = draw_picture(COLON, at_seconds, 360)
        if at_seconds > 0.5:
            cv2.circle(picture, (150, 180), 90, (255, 255, 255), cv2.FILLED)
        return name.draw(picture, at_seconds)

    masked = found_in(draw, 1.4).masked(draw(1.2), 1.2)
    assert masked[name.cover(masked.shape, 0) > 0].max() == 0


def test_a_photograph_loses_its_caption_and_keeps_its_tissue():
    caption = name_at(lambda at: (100, 300) if 2 <= at < 6 else None)

    def draw(at_seconds):
        frozen_seconds = np.clip(at_seconds - 2, 0, 4)
        return caption.draw(draw_picture(COLON, at_seconds - frozen_seconds, 360), at_seconds)

    masked = found_in(draw, 8).masked(draw(4), 4)
    assert masked[caption.cover(masked.shape, 4) > 0].max() == 0
    assert (masked == draw(4)).mean() > 0.8
