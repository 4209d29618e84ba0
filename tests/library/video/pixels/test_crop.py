import cv2
import numpy as np
import pytest

from endoparse.phantom.drawing import draw_picture
from endoparse.video.pixels.crop import CropState, find_still_crop, track_crop
from endoparse.video.pixels.picture_area import masked_picture
from endoparse.video.pixels.screen import Screen
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.videos import on_screen

SIZE_PX = (1280, 720)
RIGHT, LEFT, SMALL = (480, 20, 780, 680), (20, 40, 720, 640), (700, 150, 460, 400)
PICTURE = draw_picture(SHORT_COLONOSCOPY, 6, 400)
OTHER_PICTURE = np.full((50, 50, 3), (200, 110, 90), np.uint8)


def screen(box_px, picture=PICTURE, **how):
    return Screen.from_rgb(on_screen(picture, SIZE_PX, box_px, **how))


def approx_box(box_px, tolerance=0.012):
    x, y, width, height = box_px
    return pytest.approx(np.array([x, y, x + width, y + height]) / (SIZE_PX * 2), abs=tolerance)


def follow(*screens):
    state, boxes = CropState(), []
    for each in screens:
        state = track_crop(state, each)
        boxes.append(np.array(state.box))
    return boxes


@pytest.mark.parametrize("box_px", [RIGHT, LEFT, SMALL])
@pytest.mark.parametrize("panel", [(0, 0, 0), (70, 70, 70), (20, 40, 130), (240, 240, 240)])
@pytest.mark.parametrize("inset", [None, OTHER_PICTURE], ids=["no-inset", "inset"])
def test_finds_the_picture_beside_a_panel(box_px, panel, inset):
    if inset is not None and box_px == SMALL:
        box_px = (700, 40, 460, 400)
    assert np.array(find_still_crop(screen(box_px, panel=panel, inset=inset))) == approx_box(box_px)


def test_a_picture_that_fills_the_frame_is_kept_whole():
    assert tuple(find_still_crop(Screen.from_rgb(PICTURE[80:-80, 80:-80]))) == (0, 0, 1, 1)


@pytest.mark.parametrize("inset", [None, OTHER_PICTURE], ids=["no-inset", "inset"])
def test_holds_through_darkness(inset):
    fading = (PICTURE * np.linspace(-0.6, 1, 400).clip(0)[None, :, None]).astype(np.uint8)
    pictures = [PICTURE, *[fading] * 10, *[PICTURE // 20] * 10, PICTURE]
    boxes = follow(*(screen(RIGHT, picture, inset=inset) for picture in pictures))
    assert all(box == approx_box(RIGHT) for box in boxes)


def test_a_dark_start_does_not_fix_the_crop_on_an_inset():
    dark, lit = (screen(RIGHT, each, inset=OTHER_PICTURE) for each in (PICTURE // 20, PICTURE))
    assert follow(dark, dark, lit)[-1] == approx_box(RIGHT)


@pytest.mark.parametrize(
    ("before", "after"), [(RIGHT, LEFT), (LEFT, RIGHT), (RIGHT, SMALL), (SMALL, RIGHT)]
)
def test_follows_a_change_of_layout_within_three_samples(before, after):
    assert follow(screen(before), *[screen(after)] * 3)[-1] == approx_box(after)


def test_follows_a_round_picture_as_it_shrinks():
    round_picture = PICTURE * cv2.circle(np.zeros((400, 400, 1), np.uint8), (200, 200), 200, 1, -1)
    boxes = follow(screen(RIGHT, round_picture), *[screen(SMALL, round_picture)] * 3)
    assert boxes[-1] == approx_box(SMALL, tolerance=0.035)


def test_a_report_picture_leaves_out_text_in_the_corners():
    marked = PICTURE.copy()
    cv2.putText(marked, "ID 7", (2, 20), 0, 0.6, (255, 255, 255))
    shown = screen(RIGHT, marked)
    crop = find_still_crop(shown)
    assert shown.rgb(crop)[:40, :80].max() > 200
    picture = masked_picture(shown, crop)
    assert picture[:40, :80].max() == 0
    assert picture.shape[:2] == pytest.approx((680, 780), abs=10)
    assert (picture.max(axis=2) > 0).mean() > 0.88
