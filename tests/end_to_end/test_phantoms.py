"""Unseen phantoms through the whole pipeline: every event within 1 s and every measure right."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from endoparse import Procedure, Reason, Request, Statements
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import random_script, scene
from tests.support.forms import FORMS
from tests.support.phantoms import (
    SHORT_COLONOSCOPY,
    assert_claims_nothing,
    assert_matches_script,
    script_drawer,
    spans_in,
)
from tests.support.videos import cut_short, damage, on_screen, write

COLONOSCOPY = Request(Procedure.COLONOSCOPY)


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS, 100)), ids=list(FORMS))
def test_each_file_form(seed, form, phantom, tmp_path):
    """The procedure types take turns, because a file is read in the same way for both."""
    procedure = list(Procedure)[seed % 2]
    script = random_script(procedure, seed, thorough=seed % 3 == 0)
    parts = FORMS[form](tmp_path, script_drawer(script), script.duration_seconds)
    assert_matches_script(phantom.run(parts, Request(procedure)).report, script)


@pytest.mark.parametrize("procedure", Procedure)
def test_a_busy_screen_whose_layout_changes(procedure, phantom, tmp_path):
    script = random_script(procedure, 200, thorough=True)
    frozen_cecum = draw_picture(SHORT_COLONOSCOPY, 12, 100)

    def draw(at_seconds):
        box_px = [(240, 10, 390, 340), (10, 30, 330, 300), (300, 40, 300, 270)][
            int(at_seconds / 19) % 3
        ]
        picture = draw_picture(script, at_seconds, 256)
        return on_screen(picture, (640, 360), box_px, panel=(30, 45, 110), inset=frozen_cecum)

    video = write(tmp_path / "a.mp4", draw, script.duration_seconds, rate=10)
    assert_matches_script(phantom.run([video], Request(procedure)).report, script)


def test_key_pictures_are_the_right_frames_cropped_at_source_size(phantom, tmp_path):
    video = write(tmp_path / "a.mp4", script_drawer(SHORT_COLONOSCOPY, 360), 40, rate=10)
    analysis = phantom.run([video], COLONOSCOPY)
    frames, jpegs = analysis.report.key_frames, analysis.pictures()
    assert [frame.label for frame in frames] == ["cecum", "tool", "rectal_retroflexion"]
    for frame in frames:
        assert frame.label in SHORT_COLONOSCOPY.labels_at(frame.at_seconds)
        picture = cv2.imdecode(
            np.frombuffer(jpegs[frame.at_seconds], np.uint8), cv2.IMREAD_COLOR_RGB
        )
        assert picture.shape[:2] == pytest.approx((336, 336), abs=6)
        drawn = draw_picture(SHORT_COLONOSCOPY, frame.at_seconds, 336)
        assert cv2.absdiff(cv2.resize(picture, (336, 336)), drawn).mean() < 10


def test_a_file_that_decodes_only_partway(phantom, tmp_path):
    video = write(tmp_path / "a.mkv", script_drawer(SHORT_COLONOSCOPY), 40)
    report = phantom.run([cut_short(video, 0.55)], COLONOSCOPY).report
    (gap,) = report.gaps
    assert 16 < gap.start_seconds < 29
    assert gap.end_seconds == report.duration_seconds == pytest.approx(40, abs=0.2)
    assert report.measures["cecum_reached"].value is True
    assert report.measures["insertion_seconds"].value == pytest.approx(6, abs=1)
    for name in ("withdrawal_seconds", "procedure_seconds", "rectal_retroflexion_seen"):
        assert report.measures[name].reason is Reason.RECORDING_INCOMPLETE


def test_damage_midway_withholds_only_what_depends_on_it(phantom, tmp_path):
    video = write(tmp_path / "a.ts", script_drawer(SHORT_COLONOSCOPY), 40)
    report = phantom.run([damage(video, 0.5, 0.6)], COLONOSCOPY).report
    assert len(report.gaps) == 1
    assert report.measures["withdrawal_seconds"].value == pytest.approx(26, abs=1)
    assert report.measures["net_withdrawal_seconds"].reason is Reason.RECORDING_INCOMPLETE


@pytest.mark.parametrize("shown", Procedure)
def test_the_other_procedure(shown, phantom, tmp_path):
    script, asked = random_script(shown, 201), next(p for p in Procedure if p is not shown)
    video = write(tmp_path / "a.mp4", script_drawer(script), script.duration_seconds, rate=5)
    report = phantom.run([video], Request(asked)).report
    assert_claims_nothing(report, Reason.WRONG_PROCEDURE)
    assert [found.procedure for found in report.procedures_found] == [shown]


@pytest.mark.parametrize(
    ("second_procedure", "wait_seconds"), [(Procedure.COLONOSCOPY, 90), (Procedure.EGD, 1)]
)
def test_two_exams_each_of_which_can_be_analysed(second_procedure, wait_seconds, phantom, tmp_path):
    first = replace(
        SHORT_COLONOSCOPY, scenes=(*SHORT_COLONOSCOPY.scenes, scene(wait_seconds, "outside"))
    )
    second, second_seconds = random_script(second_procedure, 202), first.duration_seconds

    def draw(at_seconds):
        if at_seconds < second_seconds:
            return script_drawer(first)(at_seconds)
        return script_drawer(second)(at_seconds - second_seconds)

    video = write(tmp_path / "a.mp4", draw, second_seconds + second.duration_seconds, rate=5)
    report = phantom.run([video], COLONOSCOPY).report
    assert_claims_nothing(report, Reason.MULTIPLE_PROCEDURES)

    for found, script, offset_seconds in zip(
        report.procedures_found, (first, second), (0, second_seconds), strict=True
    ):
        alone = phantom.run([video], Request(found.procedure, *found.span)).report
        outside = script.spans("outside")
        assert found.procedure is script.procedure
        assert alone.events["entry"].value == pytest.approx(offset_seconds + outside[0][1], abs=1)
        assert alone.events["exit"].value == pytest.approx(offset_seconds + outside[-1][0], abs=1)


def test_a_stated_cecum_time_outranks_the_model(phantom, tmp_path):
    video = write(tmp_path / "a.mp4", script_drawer(SHORT_COLONOSCOPY), 40, rate=5)
    request = Request(Procedure.COLONOSCOPY, statements=Statements(cecum_at_seconds=13))
    report = phantom.run([video], request).report
    assert spans_in(report, "cecum") == [pytest.approx((13, 16), abs=0.3)]
    assert report.measures["withdrawal_seconds"].value == pytest.approx(23, abs=0.3)
