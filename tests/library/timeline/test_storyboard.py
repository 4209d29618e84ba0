"""The storyboard, and which thumbnails may be shown."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from endoparse import Procedure, Request, Statements
from endoparse.report import build_report, find_safe_thumbnails
from endoparse.timeline.spans import Span
from endoparse.video.pixels.jpegs import thumbnail_jpeg
from endoparse.video.pixels.screen import Box, Orientation, Screen
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import COLOUR_SIGNALS
from tests.support.timelines import make_tracks

OUTSIDE = [(0, 10), (590, 600)]


@pytest.fixture
def make_report(phantom):
    def build(tracks, **statements):
        stated = Statements(**statements)
        return build_report(tracks, phantom.bundle, Procedure.COLONOSCOPY, stated, 60)

    return build


def times(report):
    return [frame.at_seconds for frame in report.storyboard]


def decode(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize(("seconds", "pictures"), [(60, 11), (400, 48), (1200, 120), (14400, 144)])
def test_a_storyboard_covers_the_exam_in_a_number_that_can_be_scanned(
    seconds, pictures, make_report
):
    shown = times(make_report(make_tracks(seconds, outside=[(0, 10), (seconds - 10, seconds)])))

    assert len(shown) == pytest.approx(pictures, abs=2)
    assert 12 <= shown[0] < shown[-1] < seconds - 12
    steps = [b - a for a, b in pairwise([12, *shown, seconds - 12])]
    assert max(steps) <= 2 * seconds / pictures


def test_every_photo_is_shown_once_however_short_or_close(make_report):
    starts = [100.2, 102, 103.8, 300.4]
    views = [(View.UNCHANGED, start + 0.2, start + 1.2) for start in starts]

    report = make_report(make_tracks(600, outside=OUTSIDE, views=views))

    assert [f.at_seconds for f in report.storyboard if f.label == "photo"] == [101, 102, 104, 301]


def test_a_slot_shows_a_sharp_picture_that_differs_from_the_one_before(make_report):
    tracks = make_tracks(600, outside=OUTSIDE)
    for name in COLOUR_SIGNALS:
        tracks.signals[name] = np.zeros(3000, np.float32)
    tracks.signals["sharpness"][[5 * 55, 5 * 105, 5 * 107, 5 * 108]] = 3, 3, 2, 9
    tracks.signals["redness"][5 * 107] = 20
    tracks.frame["uninformative"][5 * 108] = 0.9

    assert {55, 105, 107, 108} & set(times(make_report(tracks))) == {55, 107}


def test_hiding_some_frames_changes_only_the_pictures_there(make_report):
    tracks = make_tracks(600, outside=OUTSIDE)
    hidden = {"label": "outside", "start_seconds": 400, "end_seconds": 440}

    before, after = make_report(tracks), make_report(tracks, added=[hidden])

    assert not [at for at in times(after) if 398 <= at < 442]
    assert set(times(after)) ^ set(times(before)) <= set(range(398, 450))
    shown = find_safe_thumbnails(tracks, after, 60).strip(Span(395, 445), 300)
    assert [frame.at_seconds for frame in shown] == [395, 396, 397, 442, 443, 444]


@pytest.mark.parametrize(
    ("spans", "last_seconds"),
    [({"outside": [*OUTSIDE, (300, 320)]}, 0), ({"outside": OUTSIDE, "gaps": [(300, 380)]}, 297)],
    ids=["return", "long-gap"],
)
def test_nothing_is_pictured_across_what_may_be_two_patients(spans, last_seconds, make_report):
    tracks = make_tracks(600, **spans)
    unsure, joined = make_report(tracks), make_report(tracks, same_exam=True)

    safe = [find_safe_thumbnails(tracks, each, 60).at_seconds for each in (unsure, joined)]

    assert [max(each, default=0) for each in safe] == [last_seconds, 587]
    assert max(times(unsure), default=0) <= last_seconds < 570 < times(joined)[-1]


@pytest.mark.parametrize(("is_turned", "shape"), [(False, (112, 224)), (True, (224, 112))])
def test_a_thumbnail_has_the_true_shape_and_no_text_from_the_corners(is_turned, shape):
    stored = np.zeros((400, 400, 3), np.uint8)
    cv2.circle(stored, (200, 200), 200, (200, 90, 70), cv2.FILLED)
    cv2.putText(stored, "NAME", (2, 20), cv2.FONT_HERSHEY_PLAIN, 1.4, (255, 255, 255), 2)
    screen = Screen(tuple(cv2.split(stored)), (800, 400), orientation=Orientation(is_turned))

    picture = decode(thumbnail_jpeg(screen, Box()))

    assert picture.shape[:2] == shape
    assert picture[:12, :12].max() < 20 < picture[56, 56].min()


@pytest.mark.parametrize("from_seconds", [0, 2.5])
def test_thumbnails_made_while_decoding_equal_those_made_later(from_seconds, short, phantom):
    analysis = phantom.run([short.video], Request(Procedure.COLONOSCOPY, from_seconds))

    assert list(analysis.thumbnails) == list(range(6, 34))
    assert analysis.pictures().keys() >= set(times(analysis.report))
    assert analysis.pictures() == replace(analysis, thumbnails={}).pictures()
