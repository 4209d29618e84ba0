"""Stores each procedure's features: one copy for each recording, encoder and sample rate."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from endoparse_api.v1.pipeline_pb2 import End, Run
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_temporal.tables import FeatureChunkRow, FeaturesRow

# This is well below the 4 MB that a gRPC client accepts by default.
_CHUNK_BYTES = 2**20
_CHUNKS_AT_ONCE = 4


class NewFeatures(NamedTuple):
    encoder_sha256: str
    end: End
    # An `EncodedRecording`, as bytes.
    content: bytes


def find_features(
    connection: sa.Connection,
    procedure_id: str,
    recording_id: str,
    encoder_sha256: str | None,
    sample_rate_hz: float,
) -> FeaturesRow | None:
    """If no encoder is given, find the features that were stored most recently."""
    query = sa.select(FeaturesRow).filter_by(procedure_id=procedure_id)
    if encoder_sha256 is not None:
        query = query.filter_by(encoder_sha256=encoder_sha256, sample_rate_hz=sample_rate_hz)
    for row in fetch_all(connection, query.order_by(FeaturesRow.run_number.desc())):
        if (End.FromString(row.end_message).joined_recording_id or procedure_id) == recording_id:
            return row
    return None


def read_features(connection: sa.Connection, row: FeaturesRow) -> bytes:
    """Read a few chunks at a time. PostgreSQL's whole answer would be twice their size."""
    query = sa.select(FeatureChunkRow.content).filter_by(**_key(row))
    query = query.order_by(FeatureChunkRow.number).execution_options(yield_per=_CHUNKS_AT_ONCE)
    buffer = io.BytesIO()
    buffer.writelines(connection.scalars(query))
    return buffer.getvalue()


def write_features(connection: sa.Connection, run: Run, new: NewFeatures) -> None:
    """Store the run's features in place of any earlier ones from the same encoder."""
    ids = run.procedure_id, run_recording_id(run)
    if old := find_features(connection, *ids, new.encoder_sha256, run.sample_rate_hz):
        for table in (FeaturesRow, FeatureChunkRow):
            connection.execute(sa.delete(table).filter_by(**_key(old)))
    key = {"procedure_id": run.procedure_id, "run_number": run.number}
    row = {
        "encoder_sha256": new.encoder_sha256,
        "sample_rate_hz": run.sample_rate_hz,
        "end_message": new.end.SerializeToString(),
    }
    connection.execute(sa.insert(FeaturesRow), key | row)
    for number, chunk in enumerate(split_into_chunks(new.content)):
        connection.execute(sa.insert(FeatureChunkRow), key | {"number": number, "content": chunk})


def split_into_chunks(content: bytes) -> Iterator[bytes]:
    return (content[at : at + _CHUNK_BYTES] for at in range(0, len(content), _CHUNK_BYTES))


def _key(row: FeaturesRow) -> dict[str, object]:
    return {"procedure_id": row.procedure_id, "run_number": row.run_number}
