"""Pages, newest first, that neither skip nor repeat a row when others come and go."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from endoparse_api.resources import PageQuery

_DEFAULT_SIZE = 50


def page_of(
    connection: sa.Connection, query: sa.Select[Any], sequence: sa.Column[int], page: PageQuery
) -> tuple[Sequence[sa.Row[Any]], str | None]:
    """The rows, and the token of the next page."""
    size = page.page_size or _DEFAULT_SIZE
    if page.page_token:
        query = query.where(sequence < int(page.page_token))
    rows = connection.execute(query.order_by(sequence.desc()).limit(size + 1)).all()
    return rows[:size], str(rows[size - 1].sequence) if len(rows) > size else None
