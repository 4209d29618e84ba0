"""Pictures and clips."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from endoparse.record import Record
from endoparse.timeline.spans import Span
from endoparse_api.resources.common import RequestRecord

CLIP_SECONDS = 10
DEFAULT_THUMBNAIL_COUNT = 48


class Picture(Record):
    at_seconds: float
    jpeg_base64: str


class Pictures(Record):
    pictures: tuple[Picture, ...]


class ThumbnailQuery(RequestRecord):
    revision: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    from_seconds: float | None = None
    to_seconds: float | None = None
    count: Annotated[int, Field(ge=1, le=300)] | None = None

    @property
    def span(self) -> Span:
        end_seconds = math.inf if self.to_seconds is None else self.to_seconds
        return Span(self.from_seconds or 0.0, end_seconds)

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.span.seconds <= 0:
            raise ValueError("to_seconds must come after from_seconds")
        return self
