"""Pictures and clips."""

from endoparse.record import Record

CLIP_SECONDS = 10


class Picture(Record):
    at_seconds: float
    jpeg_base64: str


class Pictures(Record):
    pictures: tuple[Picture, ...]
