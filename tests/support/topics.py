"""A test's own connection to a cluster's Kafka. Each topic's consumer group has its name."""

import time
import uuid
from contextlib import closing, contextmanager

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.partitioner import murmur2

from endoparse_runtime.messaging.bus import TOPICS
from endoparse_runtime.messaging.kafka_bus import connection_options


class Topics:
    def __init__(self, settings):
        self._since_epoch_ms = 0
        self._options, self._count = connection_options(settings), settings.kafka_partitions

    def skip_present_records(self):
        """Reading what all earlier tests have sent would take most of a minute."""
        self._since_epoch_ms = int(time.time() * 1000)

    def read(self, topic, procedure_id=None):
        """The records since `skip_present_records`: all of them, or those of one procedure."""
        partitions, records = self._partitions(topic), []
        with closing(KafkaConsumer(auto_offset_reset="earliest", **self._options)) as consumer:
            consumer.assign(partitions)
            ends = consumer.end_offsets(partitions)
            starts = consumer.offsets_for_times(dict.fromkeys(partitions, self._since_epoch_ms))
            for partition, start in starts.items():
                consumer.seek(partition, start.offset if start else ends[partition])
            while any(consumer.position(each) < ends[each] for each in partitions):
                records += [r for part in consumer.poll(timeout_ms=200).values() for r in part]
        return [r for r in records if procedure_id is None or r.key == procedure_id.encode()]

    def write(self, topic, procedure_id, values):
        with closing(KafkaProducer(**self._options)) as producer:
            for value in values:
                producer.send(f"endoparse.{topic}", value, procedure_id.encode()).get(60)

    def expire(self, record):
        """Drop this record and all before it, as the broker does when their time is up."""
        with self._admin() as admin:
            admin.delete_records(
                {TopicPartition(record.topic, record.partition): record.offset + 1}
            )

    @contextmanager
    def retaining(self, seconds):
        """Every topic keeps its messages for this long, and afterwards as long as it did."""

        def keep(times_ms):
            with self._admin() as admin:
                admin.alter_configs(
                    [
                        ConfigResource("topic", f"endoparse.{topic}", {"retention.ms": str(ms)})
                        for topic, ms in times_ms.items()
                    ]
                )

        before = {topic: self.settings(topic)["retention.ms"] for topic in TOPICS}
        keep(dict.fromkeys(TOPICS, 1000 * seconds))
        yield
        keep(before)

    def lag(self, topic):
        group, partitions = f"endoparse.{topic}", self._partitions(topic)
        with self._admin() as admin:
            ends = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            done = admin.list_group_offsets({group: partitions})[group]
        return sum(ends[each].offset - max(done[each].offset, 0) for each in partitions)

    def consumers(self, topic):
        with self._admin() as admin:
            (group,) = admin.describe_groups([f"endoparse.{topic}"]).values()
        return len(group["members"]) if group["group_state"] == "Stable" else None

    def settings(self, topic):
        with self._admin() as admin:
            found = admin.describe_configs([ConfigResource("topic", f"endoparse.{topic}")])
        return {name: each["value"] for name, each in found["topic"][f"endoparse.{topic}"].items()}

    def id_in(self, partition):
        """A new procedure id whose messages go to this partition."""
        while True:
            procedure_id = str(uuid.uuid4())
            if (murmur2(procedure_id.encode()) & 0x7FFFFFFF) % self._count == partition:
                return procedure_id

    def _partitions(self, topic):
        return [TopicPartition(f"endoparse.{topic}", number) for number in range(self._count)]

    def _admin(self):
        return closing(KafkaAdminClient(**self._options))
