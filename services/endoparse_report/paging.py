"""Paging by sequence number, newest first. Inserts and deletes cannot shift a row between pages."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from endoparse_api.resources.common import PageQuery
from endoparse_runtime.persistence.rows import RowT, fetch_all

_DEFAULT_SIZE = 50


def fetch_page(
    connection: sa.Connection,
    query: sa.Select[RowT],
    sequence: InstrumentedAttribute[int],
    page: PageQuery,
) -> tuple[Sequence[RowT], str | None]:
    """Return the page's rows, and the token of the next page if there is one."""
    size = page.page_size or _DEFAULT_SIZE
    if page.page_token:
        query = query.where(sequence < int(page.page_token))
    rows = fetch_all(connection, query.order_by(sequence.desc()).limit(size + 1))
    return rows[:size], str(getattr(rows[size - 1], sequence.key)) if len(rows) > size else None
