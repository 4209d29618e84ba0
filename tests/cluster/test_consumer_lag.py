"""The lag metric, on topics of the test's own in the cluster's Kafka."""

from contextlib import contextmanager

from prometheus_client import REGISTRY

from endoparse_api.v1.pipeline_pb2 import End, FramesMessage, Run
from endoparse_runtime.messaging.bus import FRAMES
from endoparse_runtime.messaging.kafka_bus import KafkaBus
from endoparse_runtime.supervisor import Supervisor
from tests.support.processes import eventually
from tests.support.topics import Topics

TOPIC = "lag-test.frames.bulk"


@contextmanager
def replica(settings):
    """Gives a list that collects the procedure id of each message that the replica reads."""
    supervisor, received = Supervisor(), []
    bus = KafkaBus(settings, supervisor)
    bus.create_topics()
    bus.subscribe(FRAMES, lambda _, batch: received.extend(m.run.procedure_id for m in batch))
    try:
        yield received
    finally:
        supervisor.stop()
        supervisor.join(60)


def reported_lag():
    return REGISTRY.get_sample_value("endoparse_consumer_lag_messages", {"topic": "frames.bulk"})


def test_what_another_replica_has_read_is_no_lag_when_a_partition_comes_back(cluster):
    changes = {"kafka_prefix": "endoparse.lag-test", "kafka_partitions": 2}
    settings = cluster.client_settings().model_copy(update=changes)
    topics = Topics(settings)
    one_id_per_partition = {topics.id_in(0), topics.id_in(1)}

    def send_and_wait_for_commit(procedure_ids):
        for each in procedure_ids:
            run = Run(procedure_id=each, procedure="egd", number=1, side_px=1, sample_rate_hz=5)
            topics.write(TOPIC, each, [FramesMessage(run=run, end=End()).SerializeToString()])
        eventually(lambda: topics.lag(TOPIC) == 0)

    with replica(settings):
        send_and_wait_for_commit(one_id_per_partition)
        with replica(settings) as read_by_second:
            eventually(lambda: topics.consumers(TOPIC) == 2)
            send_and_wait_for_commit(one_id_per_partition)
        (kept,) = one_id_per_partition - set(read_by_second)
        eventually(lambda: topics.consumers(TOPIC) == 1)
        # The fetches for this message also bring the end offset of the partition that came back.
        send_and_wait_for_commit([kept])

        eventually(lambda: reported_lag() == 0, seconds=20)
