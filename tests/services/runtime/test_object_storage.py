"""A storage that fails raises an outage error. It must never look like an empty storage."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from endoparse_api import ApiError
from endoparse_runtime.persistence.object_storage import open_storage


class ReadOnlyS3(BaseHTTPRequestHandler):
    """Answers as Amazon's S3 does under a policy that denies deletes. Its one bucket is `kept`."""

    def do_GET(self):
        if not self.path.startswith("/kept"):
            self.answer(404, "<Error><Code>NoSuchBucket</Code></Error>")
        elif "list-type" in self.path:
            listed = "<Contents><Key>videos/id/1</Key><Size>1</Size></Contents>"
            self.answer(200, f"<ListBucketResult>{listed}</ListBucketResult>")
        else:
            self.answer(404, "<Error><Code>NoSuchKey</Code></Error>")

    def do_HEAD(self):
        self.answer(404, "")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        denied = "<Error><Key>videos/id/1</Key><Code>AccessDenied</Code></Error>"
        self.answer(200, f"<DeleteResult>{denied}</DeleteResult>")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def s3(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ReadOnlyS3) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "test")
        yield
        server.shutdown()


def outage_message(call, *arguments):
    with pytest.raises(ApiError) as raised:
        call(*arguments)
    assert raised.value.is_outage
    return raised.value.message


@pytest.mark.usefixtures("s3")
def test_a_delete_that_is_denied_for_each_key_is_an_outage():
    storage = open_storage("s3://kept/videos")

    assert "AccessDenied" in outage_message(storage.remove, "id")
    # The key `id/1` starts with this one, but is not under it.
    storage.remove("i")
    assert storage.get("id/2") is None


@pytest.mark.usefixtures("s3")
def test_a_missing_bucket_is_neither_lost_data_nor_an_erasure():
    storage = open_storage("s3://mistyped/videos")

    assert "bucket does not exist" in outage_message(storage.get, "id/1")
    assert "bucket does not exist" in outage_message(storage.remove, "id")


def test_a_missing_folder_is_neither_lost_data_nor_an_erasure(tmp_path):
    storage = open_storage(str(tmp_path / "volume"))
    shutil.rmtree(tmp_path / "volume")

    assert "folder does not exist" in outage_message(storage.get, "id/1")
    assert "folder does not exist" in outage_message(storage.remove, "id")
    assert "folder does not exist" in outage_message(storage.put, "id/1", b"video")
