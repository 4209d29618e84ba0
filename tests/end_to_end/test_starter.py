"""The starter on real footage, on simulated procedures, and on videos that it must turn down."""

from functools import cache

import av
import cv2
import numpy as np
import pytest

from endoparse import Procedure, Reason, Request, Statements
from endoparse.phantom.video import write_video
from endoparse.report import build_report
from endoparse.timeline.labels import Kind
from endoparse_training.data.starter_listing import read_starter_stills
from endoparse_training.simulation.plan import Plan, Planner
from endoparse_training.simulation.timings import ColonTimings
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_claims_nothing, script_drawer
from tests.support.trial import film_plan, run_trial
from tests.support.videos import on_screen, write

# One worker analyses the clip and reads the stills once.
pytestmark = pytest.mark.xdist_group("starter")

COLONOSCOPY = Request(Procedure.COLONOSCOPY)


@pytest.fixture(scope="module")
def clip(shared_data):
    return shared_data / "clips" / "colon_72s.mp4"


@pytest.fixture(scope="module")
def clip_analysis(clip, starter):
    return starter.run([clip], COLONOSCOPY)


def assert_is_the_clip(report):
    assert report.duration_seconds == pytest.approx(72.4, abs=0.1)
    assert report.problem is None
    assert not {"outside", "tool", "rectal_retroflexion"} & {s.label for s in report.segments}
    assert report.measures["withdrawal_seconds"].reason is Reason.EXIT_NOT_RECORDED
    assert report.measures["cecum_reached"].reason is Reason.NEEDS_CONFIRMATION


def test_the_real_clip(clip_analysis):
    report = clip_analysis.report
    assert_is_the_clip(report)
    assert "no real whole procedure" in report.model.validation
    # Its first half-minute is largely red-out, and the next is clear.
    uninformative = clip_analysis.tracks.temporal["uninformative"] > 0.5
    assert uninformative[:150].mean() > 0.2
    assert uninformative[175:325].mean() < 0.1


def test_a_stated_cecum_cannot_make_up_for_a_missing_exit(clip, starter):
    request = Request(Procedure.COLONOSCOPY, statements=Statements(cecum_at_seconds=30))
    measures = starter.run([clip], request).report.measures
    assert measures["cecum_reached"].value is True
    assert measures["withdrawal_seconds"].reason is Reason.EXIT_NOT_RECORDED


def test_the_end_of_the_clip_can_be_stated_as_the_exit_in_whole_seconds(clip_analysis, starter):
    stated = Statements(cecum_at_seconds=30, exit_seconds=72)
    report = build_report(clip_analysis.tracks, starter.bundle, Procedure.COLONOSCOPY, stated, 60)
    assert report.measures["withdrawal_seconds"].value == 42


def test_neither_real_colon_has_a_freeze_or_a_blank(clip_analysis, shared_data, starter):
    short = starter.run([shared_data / "clips" / "colon_16s.mp4"], COLONOSCOPY).report
    for report in (clip_analysis.report, short):
        assert (report.no_view, report.photos) == ((), ())


RESAVED = {
    "re-encoded": ("a.mpg", lambda image: image, {"codec": "mpeg2video", "rate": 25}),
    "in-1080p-screen": (
        "a.mp4",
        lambda image: on_screen(image, (1920, 1080), (560, 80, 1342, 920), panel=(25, 35, 80)),
        {"rate": 5, "options": {"preset": "ultrafast", "crf": "20"}},
    ),
}


@pytest.mark.parametrize("form", RESAVED)
def test_the_clip_resaved_gives_close_probabilities(form, clip, clip_analysis, starter, tmp_path):
    name, transform, how = RESAVED[form]
    with av.open(str(clip)) as container:
        frames = list(container.decode(video=0))
    times = [frame.time for frame in frames]

    def draw(at_seconds):
        shown = frames[np.searchsorted(times, at_seconds + 0.008) - 1]
        return transform(shown.to_ndarray(format="rgb24"))

    resaved = starter.run([write(tmp_path / name, draw, 72.4, **how)], COLONOSCOPY)
    assert_is_the_clip(resaved.report)
    for label in clip_analysis.tracks.temporal:
        difference = np.abs(resaved.tracks.frame[label] - clip_analysis.tracks.frame[label])
        assert difference.mean() < 0.04, label
        assert np.quantile(difference, 0.95) < 0.2, label


def test_the_colon_clip_is_not_an_egd(clip, starter):
    assert_claims_nothing(
        starter.run([clip], Request(Procedure.EGD)).report, Reason.WRONG_PROCEDURE
    )


def test_the_antrum_clip_is_an_egd_and_not_a_colonoscopy(shared_data, starter):
    clip = shared_data / "clips" / "egd_antrum_2s.gif"
    assert starter.run([clip], Request(Procedure.EGD)).report.problem is None
    assert_claims_nothing(starter.run([clip], COLONOSCOPY).report, Reason.WRONG_PROCEDURE)


@pytest.mark.parametrize(
    "source",
    ["testsrc2", "smptehdbars", "mandelbrot", "life", "color=black", "color=red", "color=white"],
)
def test_a_video_that_is_not_endoscopy(source, starter, tmp_path):
    with av.open(
        f"{source}{':' if '=' in source else '='}size=320x240:rate=5", format="lavfi"
    ) as generator:
        frames = (frame.to_ndarray(format="rgb24") for frame in generator.decode(video=0))
        video = write(tmp_path / "a.mp4", lambda _: next(frames), 20, rate=5)
    assert_claims_nothing(starter.run([video], COLONOSCOPY).report, Reason.NOT_ENDOSCOPY)


def test_a_phantom_is_not_endoscopy_to_the_starter(starter, tmp_path):
    video = write(tmp_path / "a.mp4", script_drawer(SHORT_COLONOSCOPY), 40, rate=5)
    assert_claims_nothing(starter.run([video], COLONOSCOPY).report, Reason.NOT_ENDOSCOPY)


@cache
def unseen_stills(data):
    return [still for still in read_starter_stills(data / "stills") if still.split == "test"]


def planner(data):
    return Planner(unseen_stills(data), ColonTimings.load(data / "timelines"), speedup=10)


def test_photographs_of_everyday_things_are_not_endoscopy(shared_data, starter, tmp_path):
    photographs = [
        still.picture for still in unseen_stills(shared_data) if still.label == "outside"
    ]
    video = write(
        tmp_path / "a.mp4", lambda t: cv2.resize(photographs[int(t)], (320, 240)), 80, rate=5
    )
    assert_claims_nothing(starter.run([video], COLONOSCOPY).report, Reason.NOT_ENDOSCOPY)


@pytest.mark.parametrize("procedure", Procedure)
def test_procedures_simulated_from_test_stills(procedure, shared_data, starter, tmp_path):
    tool_errors_seconds = []
    for seed in range(2):
        rng = np.random.default_rng(seed)
        plan = planner(shared_data).plan(procedure, rng, thorough=True)
        trial = run_trial(starter, plan, tmp_path / "a.mp4", rng)
        errors_seconds = trial.errors_seconds
        assert max(errors_seconds["entry"] + errors_seconds["exit"]) <= 2
        assert max(errors_seconds["retroflexion"], default=0) <= 2
        assert not any(trial.false_events.values())
        if procedure is Procedure.COLONOSCOPY:
            assert errors_seconds["withdrawal time"][0] <= 4
        tool_errors_seconds += errors_seconds["tool episode"]
    # The goal is every episode within 2 s, and the starter falls short of it: it misses about one
    # tool still in ten, which moves an episode's edge.
    # docs/reference/results.md has the measured share.
    assert np.mean(np.array(tool_errors_seconds) <= 2) >= 0.8


def test_an_egd_and_then_a_colonoscopy_are_two_exams(shared_data, starter, tmp_path):
    rng = np.random.default_rng(0)
    egd, colonoscopy = (planner(shared_data).plan(each, rng) for each in reversed(Procedure))
    both = Plan(Procedure.EGD, egd.shown_stills + colonoscopy.shown_stills)
    write_video(film_plan(both, 224, rng), tmp_path / "a.mp4", 5)
    # The colonoscopy has a re-insertion, which would otherwise start a third exam.
    request = Request(Procedure.COLONOSCOPY, statements=Statements(same_exam=True))
    report = starter.run([tmp_path / "a.mp4"], request).report
    assert_claims_nothing(report, Reason.MULTIPLE_PROCEDURES)
    assert [found.procedure for found in report.procedures_found] == ["egd", "colonoscopy"]


def test_cecum_is_only_ever_suggested(starter):
    kinds = starter.bundle.manifest.kinds(Procedure.COLONOSCOPY)
    assert kinds["cecum"] is Kind.SUGGESTED
    assert "ileum" not in kinds
