"""Preview clips, the review copy that they are made from, and the stored index of keyframes."""

import io
import json
import shutil

import av
import numpy as np
import pytest

from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import write_phantom
from endoparse.timeline.labels import Procedure
from endoparse.video.pixels.review_copy import copy_frame, open_frame
from endoparse.video.pixels.screen import Box, Orientation, Screen
from tests.support.processes import eventually
from tests.support.videos import numbered


@pytest.fixture(scope="module")
def large_video(tmp_path_factory):
    """Large enough to get a review copy. It is inside the body from 3 s on."""
    path = tmp_path_factory.mktemp("large") / "exam.mp4"
    script = Script(Procedure.COLONOSCOPY, (scene(3, "outside"), scene(17)), seed=7)
    write_phantom(script, path, height_px=540, rate_hz=5)
    return path


def frames(response):
    with av.open(io.BytesIO(response.raise_for_status().content)) as container:
        return {
            round(frame.time, 1): frame.to_ndarray(format="rgb24", width=64, height=64).astype(int)
            for frame in container.decode(video=0)
        }


def lit_seconds(response):
    return [at for at, picture in frames(response).items() if picture.max() > 30]


def test_a_preview_shows_what_the_clip_shows_without_reading_the_recording(serve, large_video):
    serve.report(procedure_id := serve.submit(large_video))
    url, stored = f"/v1/procedures/{procedure_id}", serve.data_dir / "recordings" / procedure_id
    clip = frames(serve.http.get(f"{url}/clips/0"))
    shutil.rmtree(stored / "parts")

    def get_preview(path):
        return serve.http.get(f"{url}/{path}", params={"is_preview": True})

    preview = frames(get_preview("clips/0"))
    assert preview.keys() == clip.keys()
    assert max(np.abs(preview[at] - clip[at]).mean() for at in clip) < 4
    assert lit_seconds(get_preview("clips/0"))[0] > 3
    assert lit_seconds(get_preview("whole-clips/0"))[0] == 0

    assert 5 in lit_seconds(get_preview("clips/1"))
    outside = {"label": "outside", "start_seconds": 14, "end_seconds": 16}
    edit = {"etag": "r1", "statements": {"added": [outside]}}
    serve.http.post(f"{url}/revisions", json=edit).raise_for_status()
    assert not [at for at in lit_seconds(get_preview("clips/1")) if 2 <= at < 8]

    serve.client.delete(procedure_id)
    eventually(lambda: not stored.exists())
    assert get_preview("clips/1").status_code == 404


def test_a_recording_with_no_index_or_copy_gets_them_when_it_is_read(serve, completed):
    stored = serve.data_dir / "recordings" / completed
    index = stored / "keyframes" / "index.json"
    *_, made_by_decoding = json.loads(index.read_bytes())
    index.unlink()

    preview = serve.http.get(f"/v1/procedures/{completed}/whole-clips/3?is_preview=true")

    assert len(lit_seconds(preview)) == 50
    assert json.loads(index.read_bytes())[-1] == made_by_decoding != []
    assert len(list((stored / "review-copy").iterdir())) == 1


def test_a_copied_frame_is_cropped_and_turned_like_its_screen():
    picture = (numbered(1.23) * np.array([1, 0.6, 0.3])).astype(np.uint8).repeat(5, 0).repeat(5, 1)
    whole = Screen.from_rgb(picture)
    screen = Screen(whole.planes, whole.display_size_px, orientation=Orientation(True, False, True))

    copied = open_frame(copy_frame(screen))

    crop = Box(0, 0, 0.5, 1)
    assert copied.display_size_px == (640, 160)
    assert np.abs(copied.rgb(crop, (32, 8)) - screen.rgb(crop, (32, 8)).astype(int)).mean() < 3
