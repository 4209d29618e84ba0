"""An upload is sampled as `analyze` samples it, and keeps its rule for good."""

import base64
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

from endoparse import Procedure, Request
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import draw_screen
from tests.support.videos import write

REQUEST = Request(Procedure.COLONOSCOPY)


def test_a_recording_keeps_the_rule_that_it_was_accepted_with(serve, phantom, tmp_path):
    script = Script(Procedure.COLONOSCOPY, (scene(8),), seed=7)
    options = {"x264-params": "bframes=3:b-adapt=0"}
    video = write(
        tmp_path / "a.mp4", lambda at: draw_screen(script, at, 180), 8, rate=30, options=options
    )
    shifted = phantom.run([video], REQUEST)
    unshifted = phantom.run(replace(shifted.recording, max_shift_seconds=0), REQUEST)
    assert shifted.thumbnails != unshifted.thumbnails
    procedure_id = serve.submit(video)
    url, stored = f"/v1/procedures/{procedure_id}", serve.data_dir / "recordings" / procedure_id

    def thumbnails_made_again():
        shutil.rmtree(stored / "thumbnails")
        pictures = serve.http.get(f"{url}/thumbnails").raise_for_status().json()["pictures"]
        return {each["at_seconds"]: base64.b64decode(each["jpeg_base64"]) for each in pictures}

    assert serve.report(procedure_id).storyboard == shifted.report.storyboard
    assert thumbnails_made_again() == shifted.thumbnails

    # This is how release 0.4.0 left a recording.
    with closing(sqlite3.connect(serve.data_dir / "endoparse.db", 30)) as database, database:
        forget = "UPDATE ingest_recordings SET max_shift_seconds = NULL WHERE procedure_id = ?"
        assert database.execute(forget, [procedure_id]).rowcount == 1
    assert thumbnails_made_again() == unshifted.thumbnails
