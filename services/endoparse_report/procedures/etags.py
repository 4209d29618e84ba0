"""One etag over a procedure's latest revision and its context.

A person acts only on what they saw: a change that carries an etag is refused once either has moved.
"""

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_report.tables import ProcedureRow


def etag_of(row: ProcedureRow) -> str:
    """`r2` until the context changes after revision 2 was made, and then such as `r2.c1`."""
    is_as_revised = row.context_number == row.revised_context_number
    return revision_etag(row.latest_revision or 0) + (
        "" if is_as_revised else f".{context_etag(row)}"
    )


def revision_etag(number: int) -> str:
    return f"r{number}"


def context_etag(row: ProcedureRow) -> str:
    return f"c{row.context_number}"


def require_seen(row: ProcedureRow, etag: str | None, *, or_context_etag: bool = False) -> None:
    """Passes if there is no etag. A call that needs one has checked for it before."""
    if not etag:
        return
    # A proxy that compresses an answer marks its ETag header as weak.
    given = etag.removeprefix("W/").strip('"')
    if given == etag_of(row) or (or_context_etag and given == context_etag(row)):
        return
    is_latest = given.partition(".")[0] == revision_etag(row.latest_revision or 0)
    if is_latest or given.startswith("c") or not row.latest_revision:
        what = "someone has changed the context meanwhile"
    else:
        what = f"revision {row.latest_revision} is the latest"
    raise ApiError(ErrorReason.STALE_REVISION, f"{what}; look at it and try again")
