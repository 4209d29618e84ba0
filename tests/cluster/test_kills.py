"""Whichever process is killed during an analysis, each procedure gets one unchanged report."""

import signal
from functools import partial

import pytest

from endoparse_api import LiveClient
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script
from tests.support.processes import eventually


def done_seconds(cluster, procedure_ids):
    return [cluster.client.get(each).progress.done_seconds for each in procedure_ids]


def has_final_tracks(cluster, procedure_id):
    return cluster.rows("temporal_tracks", procedure_id=procedure_id)


def start_analyses(cluster, cases):
    """Submits the cases, and returns once all of them have begun."""
    submitted = {case.submit(cluster): case for case in cases}
    eventually(lambda: all(done_seconds(cluster, submitted)))
    return submitted


def assert_unfinished(cluster, submitted):
    states = [cluster.rows("report_procedures", id=each)[0].state for each in submitted]
    assert "processing" in states


def assert_undisturbed(cluster, submitted):
    for procedure_id, case in submitted.items():
        assert cluster.report(procedure_id) == case.report
        eventually(lambda: not cluster.rows("ingest_jobs", procedure_id=procedure_id))  # noqa: B023
        assert len(cluster.rows("report_revisions", procedure_id=procedure_id)) == 1


@pytest.mark.parametrize(
    "victim",
    ["ingest", "embedding", "temporal", "report", "gateway", "triton", "kafka", "postgres"],
)
def test_a_kill_in_mid_procedure_changes_nothing(cluster, colonoscopy, egd, victim):
    submitted = start_analyses(cluster, [colonoscopy, egd])
    assert_unfinished(cluster, submitted)

    cluster[victim].kill()
    cluster.restore_processes()

    assert_undisturbed(cluster, submitted)


def test_another_replica_resumes_a_job_where_it_stood(cluster, colonoscopy):
    with cluster.replica("ingest") as other:
        other.signal(signal.SIGSTOP)
        submitted = start_analyses(cluster, [colonoscopy])
        cluster["ingest"].kill()
        assert_unfinished(cluster, submitted)
        other.signal(signal.SIGCONT)

        assert_undisturbed(cluster, submitted)
        sent = other.count("endoparse_samples", stage="ingest")
    assert 0 < sent < 5 * colonoscopy.report.duration_seconds


def test_a_rebalance_between_temporal_replicas_changes_nothing(cluster, colonoscopy, egd):
    """The first replica freezes with messages in hand, loses its partitions, and then wakes."""
    first, cases = cluster["temporal"], [colonoscopy, egd, colonoscopy, egd]
    with cluster.replica("temporal") as second:
        eventually(lambda: cluster.topics.consumers("embeddings.bulk") == 2)
        submitted = {
            case.submit(cluster, id=cluster.topics.id_in(partition)): case
            for partition, case in enumerate(cases)
        }
        # This ingest asks the second for positions, so that the freeze does not stop it.
        cluster["ingest"].kill()
        address = f"127.0.0.1:{second.port}"
        with cluster.replica("ingest", temporal_address=address, decode_workers=4):
            eventually(lambda: all(done_seconds(cluster, submitted)))
            first.signal(signal.SIGSTOP)
            try:
                assert_unfinished(cluster, submitted)
                eventually(lambda: cluster.topics.consumers("embeddings.bulk") == 1)
                # Report knows only the first's address, so the reports wait for it to wake.
                for procedure_id in submitted:
                    eventually(partial(has_final_tracks, cluster, procedure_id))
            finally:
                first.signal(signal.SIGCONT)
            eventually(lambda: cluster.topics.consumers("embeddings.bulk") == 2)

            assert_undisturbed(cluster, submitted)


def test_live_frames_survive_a_kill_of_ingest_and_of_the_broker(cluster, live_frames):
    room = cluster.submit(None)

    with LiveClient(cluster.channel, room, cluster.token) as live:
        for number, frame in enumerate(live_frames):
            live.send(*frame)
            if victim := {130: "ingest", 260: "kafka"}.get(number):
                eventually(lambda: cluster.client.get(room).progress.done_seconds > number / 10 - 1)  # noqa: B023
                cluster[victim].kill()
            if number in (180, 310):
                cluster.restore_processes()

    assert_matches_script(cluster.report(room), SHORT_COLONOSCOPY)


def test_a_service_stops_cleanly_when_asked(cluster, colonoscopy):
    submitted = start_analyses(cluster, [colonoscopy])

    statuses = [cluster[name].stop() for name in ("embedding", "temporal", "ingest")]
    for name in ("embedding", "temporal", "ingest"):
        cluster[name].start()

    assert statuses == [0, 0, 0]
    assert_undisturbed(cluster, submitted)
