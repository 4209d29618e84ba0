"""A part of a split holds its own stretch alone."""

import io

import av
import pytest
import sqlalchemy as sa

from endoparse.settings import Settings
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_ingest.recordings import recording_store as shelving
from endoparse_ingest.recordings.copying import copy_own_stretch
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_ingest.tables import RecordingKind, RecordingRow, RecordingState
from endoparse_runtime.persistence.object_storage import open_storage
from endoparse_runtime.supervisor import Supervisor
from tests.support.videos import number_of, numbered, write


@pytest.fixture(scope="module")
def decoders():
    return DecoderPool(Supervisor())


def store(shelf, procedure_id, content):
    with shelf.changing(procedure_id) as (connection, _):
        row = {
            "procedure_id": procedure_id,
            "kind": RecordingKind.UPLOAD,
            "state": RecordingState.RECEIVING,
        }
        connection.execute(sa.insert(RecordingRow), row)
        writer, _ = shelving.open_part(connection, procedure_id, 1)
    with shelf.appending(writer, content) as (connection, _):
        shelving.update(connection, procedure_id, state=RecordingState.ACCEPTED)


def frames_under(folder):
    found = []
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        with av.open(io.BytesIO(path.read_bytes())) as container:
            found += [number_of(each.to_ndarray(format="rgb24")) for each in container.decode()]
    return sorted(found)


@pytest.mark.parametrize("holder", ["original", "part"], ids=["new", "split-by-0.3.0"])
def test_the_storage_holds_each_of_the_part_s_frames_and_no_other(
    holder, database, decoders, tmp_path
):
    shelf = RecordingStore(database, open_storage(str(tmp_path / "storage")))
    store(shelf, holder, write(tmp_path / "a.mp4", numbered, 20, rate=10).read_bytes())
    run = Run(procedure_id="part", sample_rate_hz=5, from_seconds=7, to_seconds=16.1)

    # Whoever asks for the copy may not hear the answer, and asks again.
    for _ in range(2):
        copy_own_stretch(shelf, decoders, "original", run, Settings())

    assert frames_under(tmp_path / "storage" / "part") == [n / 10 for n in range(70, 161)]
