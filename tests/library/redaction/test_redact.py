"""No outside frame is left, and nearly all that is safe is kept."""

from functools import partial

import av
import numpy as np
import pytest

from endoparse import Analyzer, Cause, Procedure, RefusedError
from endoparse.phantom.drawing import draw_picture
from endoparse.phantom.script import Script, scene
from endoparse.redaction.redact import redact
from tests.support.excursions import (
    SIDE_PX,
    film_stills,
    read_frames,
    redacted,
    script_with_excursions,
    trace_outcome,
)
from tests.support.phantoms import script_drawer
from tests.support.videos import write


@pytest.mark.parametrize("procedure", Procedure)
def test_phantoms(procedure, phantom, tmp_path):
    script = script_with_excursions(procedure, 1)
    outcome = redacted(partial(draw_picture, script, side_px=SIDE_PX), script, phantom, tmp_path)
    assert outcome.outside_frames == 0
    assert 0.9 <= outcome.kept_share <= 1.01


@pytest.mark.parametrize(("procedure", "seed"), [(Procedure.COLONOSCOPY, 1), (Procedure.EGD, 2)])
def test_procedures_simulated_from_test_stills(procedure, seed, shared_data, starter, tmp_path):
    script = script_with_excursions(procedure, seed)
    outcome = redacted(film_stills(shared_data, "test", script), script, starter, tmp_path)
    assert outcome.outside_frames == 0
    assert 0.9 <= outcome.kept_share <= 1.01


def test_an_egd_is_recognised_without_being_named(phantom, tmp_path):
    video = write(tmp_path / "a.mp4", script_drawer(Script(Procedure.EGD, (scene(4),))), 4, rate=5)
    asked = []

    class Watched(Analyzer):
        def run(self, parts, request, on_progress=None):
            asked.append(request.procedure)
            return super().run(parts, request, on_progress)

    assert redact([video], tmp_path / "out.mp4", Watched(phantom.bundle)).kept_seconds > 3
    assert asked == [Procedure.COLONOSCOPY, Procedure.EGD]


def test_the_check_itself_notices_an_outside_frame_that_is_left(tmp_path):
    script = Script(Procedure.COLONOSCOPY, (scene(4), scene(0.4, "outside"), scene(4)))
    draw = partial(draw_picture, script, side_px=SIDE_PX)
    assert trace_outcome(write(tmp_path / "a.mp4", draw, 8.4), draw, script).outside_frames == 6


def test_the_real_clip_loses_its_watermark_sound_and_metadata(shared_data, starter, tmp_path):
    def lettering_px(frames):
        """The watermark is green, and nothing in a colon is."""
        red, green, _ = np.moveaxis(np.int16(frames), -1, 0)
        return (green > red + 50).sum(axis=(1, 2)).max()

    clip, out = shared_data / "clips" / "colon_72s.mp4", tmp_path / "out.mp4"
    plan = redact([clip], out, starter)
    frames = read_frames(out)[::10]
    assert plan.kept_seconds > 60
    assert lettering_px(read_frames(clip)[::100]) > 300
    assert lettering_px(frames) == 0
    assert (np.max(frames, axis=-1) > 16).mean() > 0.7
    with av.open(out) as container:
        assert [stream.type for stream in container.streams] == ["video"]
        assert set(container.metadata) == {"major_brand", "minor_version", "compatible_brands"}
        assert "creation_time" not in container.streams[0].metadata


def test_a_refusal_leaves_no_file_and_replaces_none(phantom, tmp_path):
    room = Script(Procedure.COLONOSCOPY, (scene(4, "outside"),))
    video = write(tmp_path / "room.mp4", script_drawer(room), 4, rate=5)
    content = video.read_bytes()
    for out, cause in (
        (tmp_path / "out.mp4", Cause.NOTHING_INSIDE),
        (video, Cause.UNWRITABLE_VIDEO),
        (tmp_path / "missing" / "out.mp4", Cause.UNWRITABLE_VIDEO),
    ):
        with pytest.raises(RefusedError) as refused:
            redact([video], out, phantom)
        assert refused.value.cause is cause
    assert list(tmp_path.iterdir()) == [video]
    assert video.read_bytes() == content
