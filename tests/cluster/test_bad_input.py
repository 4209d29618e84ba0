"""A bad procedure ends as docs/reference/failures.md says, and its neighbour finishes."""

import signal

import pytest

from endoparse_api import ApiError
from endoparse_api.v1.pipeline_pb2 import EmbeddingsMessage, FindingsMessage, FramesMessage
from tests.support.processes import eventually

TOPICS = ("frames.bulk", "embeddings.bulk", "findings.bulk")


@pytest.fixture(autouse=True)
def neighbour(cluster, short):
    procedure_id = short.submit(cluster)
    yield procedure_id
    assert cluster.report(procedure_id) == short.report


def start_analysis(cluster, case):
    procedure_id = case.submit(cluster)
    eventually(lambda: cluster.client.get(procedure_id).progress.done_seconds)
    return procedure_id


def repeat_everything(cluster, procedure_id):
    for topic in TOPICS:
        values = [record.value for record in cluster.topics.read(topic, procedure_id)]
        assert values
        cluster.topics.write(topic, procedure_id, values)


def drain(cluster):
    eventually(lambda: not any(cluster.topics.lag(topic) for topic in TOPICS))


def test_repeated_messages_are_dropped(cluster, colonoscopy):
    procedure_id = start_analysis(cluster, colonoscopy)

    repeat_everything(cluster, procedure_id)
    assert cluster.report(procedure_id) == colonoscopy.report
    events = list(cluster.events(procedure_id))
    repeat_everything(cluster, procedure_id)
    drain(cluster)

    assert len(cluster.rows("report_revisions", procedure_id=procedure_id)) == 1
    assert list(cluster.events(procedure_id)) == events


@pytest.mark.parametrize("cause", ["hole", "stall"])
def test_missing_messages_are_sent_again(cluster, short, neighbour, cause):
    """Four messages fill the window. With some left there is a hole; with none, only silence."""
    cluster.report(neighbour)
    replays = cluster["ingest"].count("endoparse_replays", cause=cause)
    cluster["embedding"].kill()
    procedure_id = short.submit(cluster)
    eventually(lambda: len(cluster.topics.read(TOPICS[0], procedure_id)) >= 4)
    # Freeze ingest, or it might detect a stall and resend before temporal has noticed the hole.
    cluster["ingest"].signal(signal.SIGSTOP)
    sent = cluster.topics.read(TOPICS[0], procedure_id)
    firsts = [r for r in sent if not FramesMessage.FromString(r.value).batch.samples.first_index]

    cluster.topics.expire(firsts[-1] if cause == "hole" else sent[-1])
    cluster["embedding"].start()
    if cause == "hole":
        eventually(lambda: cluster.rows("temporal_checkpoints", procedure_id=procedure_id))
    cluster.restore_processes()

    assert cluster.report(procedure_id) == short.report
    assert cluster["ingest"].count("endoparse_replays", cause=cause) > replays


def test_undecodable_and_oversized_messages_are_set_aside(cluster, colonoscopy):
    procedure_id = start_analysis(cluster, colonoscopy)
    cluster["ingest"].signal(signal.SIGSTOP)
    frames = FramesMessage.FromString(cluster.topics.read(TOPICS[0], procedure_id)[0].value)
    embedded = cluster.topics.read(TOPICS[1], procedure_id)[0].value
    cut = EmbeddingsMessage.FromString(embedded)
    cut.batch.samples.first_index, cut.batch.embeddings = 400, b"too few"
    oversized = FramesMessage(run=frames.run)
    oversized.batch.samples.recorded.extend([True] * 5000)
    stray_end = FindingsMessage(run=frames.run, end={"stop_index": 1})
    services = [cluster[name] for name in ("embedding", "temporal", "report")]
    before = [each.count("endoparse_dropped_messages") for each in services]

    junk = [b"\xff not protobuf", b"", None, frames.SerializeToString()[:1000]]
    for topic, odd in zip(TOPICS, (oversized, cut, stray_end), strict=True):
        cluster.topics.write(topic, procedure_id, [*junk, odd.SerializeToString()])
    cluster["ingest"].signal(signal.SIGCONT)

    assert cluster.report(procedure_id) == colonoscopy.report
    drain(cluster)
    after = [each.count("endoparse_dropped_messages") for each in services]
    assert [now - then for now, then in zip(after, before, strict=True)] == [5, 5, 4]


def test_a_batch_that_the_broker_refuses_fails_its_procedure(cluster, short, neighbour):
    """The topic takes 250 kB. A replica that is set to send more cannot."""
    cluster.report(neighbour)
    with cluster.replica("ingest", max_message_bytes=900_000) as other:
        other.signal(signal.SIGSTOP)
        cluster["temporal"].signal(signal.SIGSTOP)
        try:
            procedure_id = short.submit(cluster)
            cluster["ingest"].kill()
        finally:
            cluster["temporal"].signal(signal.SIGCONT)
            other.signal(signal.SIGCONT)
        failed = cluster.finished(procedure_id)
    assert (failed.state, failed.error.reason) == ("failed", "MESSAGE_TOO_LARGE")

    cluster.restore_processes()
    eventually(lambda: cluster.http.post(f"/v1/procedures/{procedure_id}/analyses").is_success)
    assert cluster.report(procedure_id) == short.report


def test_an_unknown_bundle_fails_its_procedure(cluster, short, neighbour):
    cluster.report(neighbour)
    cluster["embedding"].signal(signal.SIGSTOP)
    try:
        procedure_id = short.submit(cluster)
        first = eventually(lambda: cluster.topics.read(TOPICS[0], procedure_id))[0]
        unknown = FramesMessage.FromString(first.value)
        unknown.run.model = "phantom-000000000000"
        cluster.topics.write(TOPICS[0], procedure_id, [unknown.SerializeToString()])
    finally:
        cluster["embedding"].signal(signal.SIGCONT)

    error = cluster.finished(procedure_id).error
    assert error.reason == "BAD_BUNDLE"
    assert "phantom-000000000000 is neither installed nor" in error.message


def test_a_corrupt_upload_fails_at_once_and_stores_nothing(cluster, short, tmp_path):
    corrupt = tmp_path / "cut.mp4"
    corrupt.write_bytes(short.video.read_bytes()[:50_000])
    procedure_id = cluster.submit(None)

    with pytest.raises(ApiError, match="cut short"):
        cluster.client.upload(procedure_id, corrupt)

    procedure = cluster.client.get(procedure_id)
    assert (procedure.state, procedure.error.reason) == ("failed", "UNDECODABLE")
    assert not cluster["s3"].size_bytes(f"endoparse/{procedure_id}")


def test_an_upload_goes_on_after_its_client_has_vanished(cluster, short):
    procedure_id, content = cluster.submit(None), short.video.read_bytes()

    stored_bytes = cluster.break_off_upload(procedure_id, content, 30_000)
    assert cluster.client.get(procedure_id).state == "created"
    headers = {"Content-Range": f"bytes {stored_bytes}-{len(content) - 1}/{len(content)}"}
    url = f"/v1/procedures/{procedure_id}/recording"
    cluster.http.put(url, content=content[stored_bytes:], headers=headers).raise_for_status()

    assert cluster.report(procedure_id) == short.report


def test_an_erasure_is_no_success_while_the_video_remains(cluster, short):
    procedure_id = short.submit(cluster)
    cluster.report(procedure_id)
    cluster["ingest"].kill()

    answer = cluster.http.delete(f"/v1/procedures/{procedure_id}")
    cluster.restore_processes()

    assert (answer.status_code, "its video is not yet" in answer.text) == (503, True)
    cluster.client.delete(procedure_id)
    assert not cluster["s3"].size_bytes(f"endoparse/{procedure_id}")


def test_a_procedure_deleted_in_flight_stays_gone_through_a_replay(cluster, colonoscopy):
    procedure_id = start_analysis(cluster, colonoscopy)
    assert cluster["s3"].size_bytes(f"endoparse/{procedure_id}")
    cluster["temporal"].kill()

    cluster.client.delete(procedure_id)
    cluster.restore_processes()
    eventually(lambda: cluster.rows("temporal_tombstones", procedure_id=procedure_id))
    repeat_everything(cluster, procedure_id)
    drain(cluster)

    assert cluster.http.get(f"/v1/procedures/{procedure_id}").status_code == 404
    assert not cluster["s3"].size_bytes(f"endoparse/{procedure_id}")
    tombstones = {f"{owner}_tombstones" for owner in ("ingest", "temporal", "report")}
    assert cluster.tables_that_hold(procedure_id) == {
        *tombstones,
        "report_audit",
        "report_pending_tasks",
    }
