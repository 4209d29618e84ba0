"""A small file can describe huge frames. They are refused without being held in memory."""

from pathlib import Path

import av
import numpy as np
import pytest

from endoparse_api import ApiError
from tests.support.videos import concatenate, numbered, write

SIDE_PX = 12_000
# One such frame takes 216 MB, and a decoder holds several.
MAX_GROWTH_MB = 200


def huge(path, codec):
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, options, width=SIDE_PX, height=SIDE_PX)
        stream.pix_fmt, stream.thread_count = "yuv420p", 1
        planes = np.zeros((SIDE_PX * 3 // 2, SIDE_PX), np.uint8)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def huge_h264(tmp_path_factory):
    return huge(tmp_path_factory.mktemp("huge") / "a.ts", "libx264")


@pytest.fixture
def growth_mb(serve):
    """How far the server's memory has been above where it is now."""
    Path(f"/proc/{serve.pid}/clear_refs").write_text("5")
    before_bytes = serve.peak_bytes
    return lambda: (serve.peak_bytes - before_bytes) / 1e6


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_huge_frames_are_refused_at_upload(serve, huge_h264, growth_mb, tmp_path, codec):
    video = huge_h264 if codec == "libx264" else huge(tmp_path / "a.ts", codec)

    with pytest.raises(ApiError, match="12000x12000 are over the limit"):
        serve.submit(video)

    assert growth_mb() < MAX_GROWTH_MB


def test_frames_that_turn_huge_midway_fail_their_procedure(serve, huge_h264, growth_mb, tmp_path):
    small = write(tmp_path / "small.ts", numbered, 20)
    video = concatenate(tmp_path / "a.ts", small, huge_h264, huge_h264, small)

    error = serve.finished(serve.submit(video)).error

    assert (error.reason, "12000x12000" in error.message) == ("OVER_LIMIT", True)
    assert growth_mb() < MAX_GROWTH_MB
