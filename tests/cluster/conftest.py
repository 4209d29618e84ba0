import pytest

from tests.support.systems import Cluster


@pytest.fixture(scope="package")
def running_cluster(tmp_path_factory):
    """Small batches and a small window keep a procedure running; short timeouts speed recovery."""
    sizes = {"max_message_bytes": 250_000, "window_samples": 32}
    waits = {"kafka_session_seconds": 4, "lease_seconds": 4, "stall_seconds": 8}
    with Cluster(tmp_path_factory.mktemp("cluster"), **sizes, **waits) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.topics.skip_present_records()
    yield running_cluster
    running_cluster.restore_processes()
