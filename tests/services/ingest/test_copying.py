"""Each part of a split stores its own time range, and no other frame."""

import io

import av
import pytest
import sqlalchemy as sa

from endoparse.settings import Settings
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings import recording_store
from endoparse_ingest.recordings.copying import copy_time_range
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.persistence.object_storage import open_storage
from endoparse_runtime.supervisor import Supervisor
from tests.support.videos import numbered, read_frame_number, write


@pytest.fixture(scope="module")
def decoders():
    return DecoderPool(Supervisor())


def add_recording(store, procedure_id, content):
    with store.lock(procedure_id) as (connection, _):
        row = {
            "procedure_id": procedure_id,
            "kind": RecordingKind.UPLOAD,
            "state": RecordingState.RECEIVING,
        }
        connection.execute(sa.insert(RecordingRow), row)
        writer, _ = recording_store.open_part(connection, procedure_id, 1)
    with store.appending(writer, content) as (connection, _):
        recording_store.update(connection, procedure_id, state=RecordingState.ACCEPTED)


def frames_under(folder):
    found = []
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        with av.open(io.BytesIO(path.read_bytes())) as container:
            found += [
                read_frame_number(each.to_ndarray(format="rgb24")) for each in container.decode()
            ]
    return sorted(found)


@pytest.mark.parametrize("holder", ["original", "part"], ids=["new", "split-by-0.3.0"])
def test_the_storage_holds_each_of_the_part_s_frames_and_no_other(
    holder, database, decoders, tmp_path
):
    store = RecordingStore(database, open_storage(str(tmp_path / "storage")))
    add_recording(store, holder, write(tmp_path / "a.mp4", numbered, 20, rate=10).read_bytes())
    run = Run(procedure_id="part", sample_rate_hz=5, from_seconds=7, to_seconds=16.1)

    # The caller may miss the answer and ask again.
    for _ in range(2):
        copy_time_range(store, decoders, "original", run, Settings())

    assert frames_under(tmp_path / "storage" / "part") == [n / 10 for n in range(70, 161)]
