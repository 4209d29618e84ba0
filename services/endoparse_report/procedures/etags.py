"""The etag of a procedure, which covers its latest revision and its context.

A request that carries an etag is refused once either has changed, so that a person acts only on
what they saw.
"""

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_report.tables import ProcedureRow


def current_etag(row: ProcedureRow) -> str:
    """Return `r2` for revision 2, or such as `r2.c1` if the context has changed since then."""
    is_as_revised = row.context_number == row.revised_context_number
    return revision_etag(row.latest_revision or 0) + (
        "" if is_as_revised else f".{context_etag(row)}"
    )


def revision_etag(number: int) -> str:
    return f"r{number}"


def context_etag(row: ProcedureRow) -> str:
    return f"c{row.context_number}"


def require_current_etag(
    row: ProcedureRow, etag: str | None, *, or_context_etag: bool = False
) -> None:
    """Refuse an outdated etag. A missing one passes: calls that need an etag check that first."""
    if not etag:
        return
    # A proxy that compresses a response marks its ETag header as weak, with `W/`.
    given = etag.removeprefix("W/").strip('"')
    if given == current_etag(row) or (or_context_etag and given == context_etag(row)):
        return
    is_latest = given.partition(".")[0] == revision_etag(row.latest_revision or 0)
    if is_latest or given.startswith("c") or not row.latest_revision:
        what = "someone has changed the context meanwhile"
    else:
        what = f"revision {row.latest_revision} is the latest"
    raise ApiError(ErrorReason.STALE_REVISION, f"{what}; look at it and try again")
