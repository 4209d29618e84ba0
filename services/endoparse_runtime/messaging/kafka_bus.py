"""The message bus of a cluster, on Kafka."""

import logging
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_runtime.errors import outage
from endoparse_runtime.messaging.bus import TOPICS, Bus
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.settings import ServiceSettings
from endoparse_runtime.supervisor import Supervisor

_log = logging.getLogger(__name__)
_HOUR_MS = 3_600_000
_SEND_TIMEOUT_MS = 15_000
_LINGER_MS = 5
_POLL_MESSAGES = 64
# Offsets are committed at most this often, as a commit costs the broker as much as a message.
COMMIT_SECONDS = 1.0
# Room for a message's key, and for the headers of its Kafka record and batch.
_ENVELOPE_BYTES = 4096


class KafkaBus(Bus):
    def __init__(self, settings: ServiceSettings, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._settings = settings
        self._connection = connection_options(settings)
        self._setup_lock = threading.Lock()
        self._has_topics = False
        self._producer: KafkaProducer | None = None

    def _send(self, topic: str, keyed: list[tuple[str, bytes]]) -> None:
        with _as_api_errors():
            producer, name = self._get_producer(), self._settings.kafka_topic(topic)
            sent = [producer.send(name, value, key.encode()) for key, value in keyed]
            try:
                # Only the future reports that the broker has refused a message.
                for future in sent:
                    future.get(2 * _SEND_TIMEOUT_MS / 1000)
            except errors.KafkaError:
                self._discard_producer(producer)
                raise

    def _consume(self, topic: str, deliver: Callable[[list[bytes]], None]) -> None:
        with _as_api_errors():
            self.create_topics()
            session_ms = round(self._settings.kafka_session_seconds * 1000)
            consumer = KafkaConsumer(
                self._settings.kafka_topic(topic),
                group_id=self._settings.kafka_topic(topic),
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                allow_auto_create_topics=False,
                metrics_enabled=False,
                max_poll_records=_POLL_MESSAGES,
                fetch_max_bytes=8 * self._settings.max_message_bytes,
                max_partition_fetch_bytes=4 * self._settings.max_message_bytes,
                session_timeout_ms=session_ms,
                heartbeat_interval_ms=session_ms // 6,
                **self._connection,
            )
            try:
                self._read(consumer, topic, deliver)
            finally:
                consumer.close(autocommit=False, timeout_ms=2000)

    def _read(
        self, consumer: KafkaConsumer, topic: str, deliver: Callable[[list[bytes]], None]
    ) -> None:
        next_offsets: dict[TopicPartition, int] = {}
        commit_due_seconds = math.inf
        while not self._supervisor.is_stopping:
            if polled := consumer.poll(timeout_ms=500):
                # 1. Process the messages. `deliver` returns once all of its outputs are written.
                deliver([each.value or b"" for part in polled.values() for each in part])
                next_offsets |= {p: part[-1].offset + 1 for p, part in polled.items()}
                commit_due_seconds = min(commit_due_seconds, time.monotonic() + COMMIT_SECONDS)
            # 2. Commit their offsets afterwards. A lost commit then causes repeats, never a loss.
            if time.monotonic() >= commit_due_seconds:
                consumer.commit_async()
                commit_due_seconds = math.inf
            metrics.LAG.labels(topic).set(_lag(consumer, next_offsets))

    def _get_producer(self) -> KafkaProducer:
        self.create_topics()
        with self._setup_lock:
            self._producer = self._producer or KafkaProducer(
                allow_auto_create_topics=False,
                metrics_enabled=False,
                # Messages that are sent together share a request, and so are fetched together.
                linger_ms=_LINGER_MS,
                batch_size=self._settings.max_message_bytes,
                max_request_size=4 * (self._settings.max_message_bytes + _ENVELOPE_BYTES),
                max_block_ms=_SEND_TIMEOUT_MS,
                request_timeout_ms=_SEND_TIMEOUT_MS // 2,
                delivery_timeout_ms=_SEND_TIMEOUT_MS,
                **self._connection,
            )
            return self._producer

    def _discard_producer(self, producer: KafkaProducer) -> None:
        """A failed send can leave a producer's sequence numbers permanently out of step."""
        with self._setup_lock:
            if producer == self._producer:
                self._producer = None
        with suppress(errors.KafkaError):
            producer.close(timeout=1)

    def create_topics(self) -> None:
        """Create missing topics. A topic that the broker created would keep frames for a week."""
        settings = self._settings
        layout = {
            "num_partitions": settings.kafka_partitions,
            "replication_factor": settings.kafka_replicas or -1,
            "configs": {name: str(value) for name, value in topic_configs(settings).items()},
        }
        with self._setup_lock:
            if self._has_topics:
                return
            with _as_api_errors(), closing(KafkaAdminClient(**self._connection)) as admin:
                for name in sorted(
                    set(map(self._settings.kafka_topic, TOPICS)) - set(admin.list_topics())
                ):
                    with suppress(errors.TopicAlreadyExistsError):
                        admin.create_topics({name: layout})
                        _log.info("created the topic %s", name)
            self._has_topics = True


def _lag(consumer: KafkaConsumer, next_offsets: dict[TopicPartition, int]) -> int:
    """Count unread messages from the end offsets of the last fetches, without a new request."""
    with suppress(errors.IllegalStateError):
        # Forget a partition that went to another replica. That replica reads further, so the offset
        # kept here would show a false lag if the partition came back.
        for lost in next_offsets.keys() - consumer.assignment():
            del next_offsets[lost]
        return sum(max(0, (consumer.highwater(p) or 0) - at) for p, at in next_offsets.items())
    return 0


def topic_configs(settings: ServiceSettings) -> dict[str, int]:
    return {
        # Kafka deletes only whole segments, and a segment stays open for an hour. A message can
        # therefore be kept for an hour longer than `retention.ms`.
        "retention.ms": (settings.kafka_retention_hours - 1) * _HOUR_MS,
        "segment.ms": _HOUR_MS,
        "max.message.bytes": settings.max_message_bytes + _ENVELOPE_BYTES,
    }


def connection_options(settings: ServiceSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": list(settings.kafka_servers),
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": "SSL" if settings.kafka_tls else "PLAINTEXT",
    }
    if settings.kafka_tls:
        options["ssl_context"] = tls = ssl.create_default_context(cafile=settings.kafka_tls_ca_file)
        if settings.kafka_tls_cert_file:
            tls.load_cert_chain(settings.kafka_tls_cert_file, settings.kafka_tls_key_file)
    if settings.kafka_password:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


@contextmanager
def _as_api_errors() -> Iterator[None]:
    try:
        yield
    except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError) as error:
        message = "Kafka refuses a batch of this size; lower ENDOPARSE_MAX_MESSAGE_BYTES"
        raise ApiError(ErrorReason.MESSAGE_TOO_LARGE, message) from error
    except errors.KafkaError as error:
        raise outage(f"Kafka is not available: {str(error)[:200]}") from error
