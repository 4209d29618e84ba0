"""Giving an exam that was split off a recording of its own, so that either can be erased."""

from endoparse_ingest.shelf import Shelf
from endoparse_ingest.tables import chunks, parts, recordings


def copy_recording(shelf: Shelf, source_id: str, procedure_id: str) -> None:
    """Does nothing if there is a copy, or no source. The job then reports what is missing."""
    if shelf.describe(procedure_id).kind:
        return
    with shelf.database.reading() as connection:
        rows = {
            table: [
                row._asdict() | {"procedure_id": procedure_id}
                for row in connection.execute(table.select().filter_by(procedure_id=source_id))
            ]
            for table in (recordings, parts, chunks)
        }
    for chunk in rows[chunks]:
        content = shelf.storage.get(chunk["key"])
        chunk["key"] = chunk["key"].replace(source_id, procedure_id)
        if content is not None:
            shelf.keep(chunk["key"], content)
    with shelf.changing(procedure_id) as (connection, copied):
        if copied is None and rows[chunks]:
            for table, values in rows.items():
                connection.execute(table.insert(), values)
