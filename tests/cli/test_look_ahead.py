"""A folder's short videos are analysed before their turn."""

import threading
from contextlib import closing

import pytest

from endoparse.analysis import Request
from endoparse.timeline.labels import Procedure
from endoparse_cli.local.look_ahead import LookAhead

REQUEST = Request(Procedure.COLONOSCOPY)


@pytest.fixture
def videos(tmp_path):
    for name in "ab":
        (tmp_path / name).touch()
    return [tmp_path / "a"], [tmp_path / "b"]


def test_two_run_at_once_and_each_gets_its_own_result_or_error(videos):
    both = threading.Barrier(2, timeout=60)

    def analyze(parts, request, on_progress):
        both.wait()
        if parts == videos[0]:
            raise ValueError("the first is bad")
        return parts

    with closing(LookAhead(analyze)) as look_ahead:
        for parts in videos:
            look_ahead.start(parts, REQUEST)
        with pytest.raises(ValueError, match="the first is bad"):
            look_ahead.analyze(videos[0], REQUEST, lambda *_: None)
        assert look_ahead.analyze(videos[1], REQUEST, lambda *_: None) == videos[1]


def test_closing_stops_an_analysis_that_is_under_way(videos):
    started, stopped = threading.Event(), threading.Event()

    def analyze(parts, request, on_progress):
        started.set()
        try:
            while not stopped.wait(0.01):
                on_progress(0, None)
        finally:
            stopped.set()

    with closing(LookAhead(analyze)) as look_ahead:
        look_ahead.start(videos[0], REQUEST)
        assert started.wait(60)
    assert stopped.is_set()


def test_a_long_or_missing_video_waits_for_its_turn(videos, tmp_path):
    with videos[0][0].open("wb") as file:
        file.truncate(2**30)

    with closing(LookAhead(lambda *_: threading.current_thread())) as look_ahead:
        for parts in (videos[0], [tmp_path / "missing"]):
            look_ahead.start(parts, REQUEST)
            assert look_ahead.analyze(parts, REQUEST, print) is threading.current_thread()
