"""Joins the recordings of clips into one. Its rows name their objects, so nothing is copied."""

import sqlalchemy as sa

from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.recordings.recording_store import RecordingStore, fetch_parts
from endoparse_ingest.recordings.sampling_rule import accepted_upload
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingKind, RecordingRow
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.persistence.rows import fetch_all


def join_clips(store: RecordingStore, run: Run) -> None:
    """Make the run's recording, with one part for each clip. A repeated call does nothing.

    If a clip is not one stored file, the run's job later reports that there is no recording.
    """
    owner = {"procedure_id": run_recording_id(run)}
    with store.lock(owner["procedure_id"]) as (connection, row):
        parts = [fetch_parts(connection, clip.id) for clip in run.clips]
        if row or any(len(each) != 1 or each[0].excerpt for each in parts):
            return
        joined = {"kind": RecordingKind.UPLOAD, **accepted_upload(run)}
        connection.execute(
            sa.insert(RecordingRow), owner | joined | {"run": run.SerializeToString()}
        )
        for number, (part,) in enumerate(parts, 1):
            place = {"number": number, "counter": None}
            connection.execute(sa.insert(PartRow), part.as_dict() | owner | place)
            own = sa.select(ChunkRow).filter_by(procedure_id=part.procedure_id)
            chunks = [c.as_dict() | owner | {"part": number} for c in fetch_all(connection, own)]
            connection.execute(sa.insert(ChunkRow), chunks)
