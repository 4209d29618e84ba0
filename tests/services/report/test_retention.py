import pytest

from endoparse_api import ApiError
from endoparse_ingest.recordings.expiry import expire
from endoparse_ingest.recordings.recording_store import RecordingStore
from endoparse_runtime.persistence.object_storage import open_storage
from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.systems import Serve


def test_old_video_goes_and_its_report_keeps_its_pictures(short, tmp_path):
    (folder := tmp_path / "Ward 3? 100%20").mkdir()
    # The retention begins only once the uploads are over, however long they take.
    with Serve(folder) as serve:
        procedure_id, abandoned = short.submit(serve), serve.submit(None)
        serve.break_off_upload(abandoned, short.video.read_bytes(), 30_000)
        serve.report(procedure_id)
    with Serve(folder, recording_retention_days=1e-9) as serve:
        url, recordings = f"/v1/procedures/{procedure_id}", serve.data_dir / "recordings"

        def stored():
            return {(f.parent.name, f.suffix) for f in recordings.rglob("*") if f.is_file()}

        eventually(lambda: stored() == {("pictures", ".jpg")})

        assert serve.client.get(procedure_id).is_recording_expired
        assert serve.client.report(procedure_id) == short.report
        assert serve.client.export(procedure_id, "html").count(b"data:image/jpeg") == 3
        reads = [
            serve.http.get(f"{url}/{path}") for path in ("clips/0", "features", "whole-features")
        ]
        for refused in (*reads, serve.http.post(f"{url}/analyses")):
            assert_problem(refused, 410, "RECORDING_EXPIRED")
        eventually(lambda: serve.rows("temporal_expiries"))
        assert not serve.rows("temporal_feature_chunks")
        assert serve.client.start_backfill(procedure_id).state == "expired"
        edit = {"etag": "r1", "statements": {"cecum_at_seconds": 6.5}}
        serve.http.post(f"{url}/revisions", json=edit).raise_for_status()
        assert b"At 0:07" in serve.client.export(procedure_id, "html")
        assert serve.http.get(f"/v1/procedures/{abandoned}/recording").json()["state"] == "none"


def test_video_that_is_made_while_its_recording_expires_is_not_kept(short, tmp_path):
    with Serve(tmp_path) as serve:
        serve.report(procedure_id := short.submit(serve))
    store = RecordingStore(serve.database, open_storage(str(serve.data_dir / "recordings")))
    expire(store, procedure_id)

    with pytest.raises(ApiError, match="for its age"):
        store.put_derived(key := f"{procedure_id}/clips/a.mp4", b"made before")

    assert store.storage.get(key) is None
