"""The field types and base classes that several resources share."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from endoparse import dates
from endoparse.context import Text
from endoparse.record import Record
from endoparse.validation import explain_pattern
from endoparse_api.errors import ErrorReason


def _check_year(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 3000:
        raise ValueError("the year must be from 1900 to 2999")
    return moment


Moment = Annotated[dates.Moment, AfterValidator(_check_year)]
Seconds = Annotated[float, Field(ge=0, le=10**6)]
PageToken = Annotated[
    str,
    Field(pattern=r"^[0-9]{1,18}$"),
    explain_pattern("give the next_page_token of the page before"),
]


class RequestRecord(Record):
    """A request's fields. An unknown field is refused, because it is probably misspelled."""

    model_config = ConfigDict(extra="forbid")


class Failure(Record):
    # A later server may give a reason that this release does not know.
    reason: Annotated[ErrorReason, BeforeValidator(ErrorReason.from_text)]
    message: str


class PageQuery(RequestRecord):
    page_size: Annotated[int, Field(ge=1, le=500)] | None = None
    page_token: PageToken | None = None


class Seen(RequestRecord):
    """The etag of the procedure as the caller last saw it. A stale etag fails the request."""

    etag: Text


class Problem(Record):
    """An HTTP error, in the problem details format of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    reason: ErrorReason
