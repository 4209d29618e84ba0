"""Names and ids in the form that a search compares: without case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from endoparse_report.tables import OrderRow, ProcedureRow

# Unicode does not split these letters into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f'\u2019]")
_SEPARATORS = re.compile(r"[\s,.^-]+")
_MAX_GIVEN_NAMES = 3


def folded_id(text: str) -> str:
    return text.casefold()


def folded_name(text: str) -> str:
    """`Müller-O'Brien, Anna` becomes `muller obrien anna`."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return _SEPARATORS.sub(" ", _ACCENTS_AND_APOSTROPHES.sub("", letters)).strip()


def folded_columns(fields: Mapping[str, Any]) -> dict[str, str | None]:
    """The columns that a search reads, from a procedure's or an order's stored `fields`."""
    patient = fields.get("patient") or {}
    name = " ".join(filter(None, (patient.get("family_name"), patient.get("given_name"))))
    return {
        "folded_name": folded_name(name) or None,
        "folded_patient_id": folded_id(patient.get("id") or "") or None,
        "folded_order_id": folded_id(fields.get("order_id") or "") or None,
        "folded_accession_number": folded_id(fields.get("accession_number") or "") or None,
    }


def matches_text(table: type[ProcedureRow | OrderRow], text: str) -> sa.ColumnElement[bool]:
    """Match an id, a number or the start of a name.

    Names are stored with the family name first, so the typed words are also tried in rotated order.
    """
    words = folded_name(text).split()
    orders = [words[first:] + words[:first] for first in range(len(words))][: _MAX_GIVEN_NAMES + 1]
    ids = (table.folded_patient_id, table.folded_order_id, table.folded_accession_number)
    return sa.or_(
        *(each == folded_id(text) for each in ids),
        *(table.folded_name.startswith(" ".join(each), autoescape=True) for each in orders),
    )
