import io
import struct
import zlib

import PIL.Image
import pytest

from endoparse import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.video.files.stills import read_still
from endoparse_api import ApiError
from endoparse_api.v1.recordings_pb2 import Frame
from endoparse_ingest.live.jpegs import read_packets

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")


def encoded(image_format, size_px):
    PIL.Image.new("RGB", size_px, (200, 90, 60)).save(file := io.BytesIO(), image_format)
    return file.getvalue()


def refusal_cause(path, settings=None):
    with pytest.raises(RefusedError) as refused:
        read_still(path, settings)
    return refused.value.cause


@pytest.mark.parametrize("image_format", FORMATS)
def test_a_still_may_have_four_times_the_pixels_of_a_frame(image_format, tmp_path):
    settings, path = Settings(max_width_px=100, max_height_px=50), tmp_path / "a"

    path.write_bytes(encoded(image_format, (200, 100)))
    assert read_still(path, settings).display_size_px == (200, 100)
    path.write_bytes(encoded(image_format, (200, 101)))
    assert refusal_cause(path, settings) is Cause.OVER_LIMIT


@pytest.mark.parametrize("side_px", [7000, 10000, 20000])
def test_a_huge_still_is_refused_by_its_header_alone(side_px, tmp_path):
    """Only the header is that of a huge picture, so a decoder would call the file damaged."""
    content = bytearray(encoded("PNG", (8, 8)))
    content[16:24] = struct.pack(">2I", side_px, side_px)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)

    assert refusal_cause(tmp_path / "a.png") is Cause.OVER_LIMIT


def test_a_huge_live_frame_is_over_the_limit():
    content = bytearray(encoded("JPEG", (8, 8)))
    size_at = content.index(b"\xff\xc0") + 5
    content[size_at : size_at + 4] = struct.pack(">2H", 20000, 20000)

    with pytest.raises(ApiError) as refused:
        list(read_packets([Frame(jpeg=bytes(content))], None, Settings()))
    assert refused.value.reason == "OVER_LIMIT"
