"""Checks that Kafka answers, and that each topic has the right size limit and retention."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from endoparse_cli.doctor.result import CheckResult
from endoparse_runtime.messaging.bus import TOPICS
from endoparse_runtime.messaging.kafka_bus import connection_options, topic_configs
from endoparse_runtime.settings import ServiceSettings


def check(settings: ServiceSettings) -> Iterator[CheckResult]:
    names = list(map(settings.kafka_topic, TOPICS))
    try:
        with closing(KafkaAdminClient(**connection_options(settings))) as admin:
            for topic in sorted(admin.describe_topics(names), key=lambda each: each["name"]):
                yield from _check_topic(admin, topic, topic_configs(settings))
    except errors.KafkaError as error:
        fix = "start it, or correct ENDOPARSE_KAFKA_SERVERS and the TLS and SASL settings"
        yield CheckResult(f"{', '.join(settings.kafka_servers)}: {str(error)[:200]}", fix)


def _check_topic(
    admin: KafkaAdminClient, topic: Mapping[str, Any], wanted: Mapping[str, int]
) -> Iterator[CheckResult]:
    name, problem = topic["name"], errors.for_code(topic["error_code"])
    if problem is errors.UnknownTopicOrPartitionError:
        yield CheckResult(f"{name} does not exist", "run `endoparse migrate`")
        return
    if problem is not errors.NoError:
        fix = "let this user describe, read and write the topic, and describe its configuration"
        yield CheckResult(f"{name}: {problem.__name__}", fix)
        return
    described = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
    configs = {key: each["value"] for key, each in described["topic"][name].items()}
    faults = list(_config_faults(name, configs, wanted))
    if any(each["leader_id"] < 0 for each in topic["partitions"]):
        faults.append(CheckResult(f"{name} has a partition with no leader", "start its brokers"))
    sizes = f"{len(topic['partitions'])} partitions, {configs['max.message.bytes']} bytes a message"
    yield from faults or [
        CheckResult(f"{name}: {sizes}, deleted within {_retention_hours(configs):g} h")
    ]


def _config_faults(
    name: str, configs: Mapping[str, Any], wanted: Mapping[str, int]
) -> Iterator[CheckResult]:
    def fix(*pairs: str) -> str:
        return f"kafka-configs.sh --alter --topic {name} --add-config {','.join(pairs)}"

    if "delete" not in configs["cleanup.policy"] or _retention_hours(configs) > _retention_hours(
        wanted
    ):
        yield CheckResult(
            f"{name} keeps messages for longer than ENDOPARSE_KAFKA_RETENTION_HOURS",
            fix(
                "cleanup.policy=delete",
                *(f"{key}={wanted[key]}" for key in ("retention.ms", "segment.ms")),
            ),
        )
    if int(configs["max.message.bytes"]) < (needed_bytes := wanted["max.message.bytes"]):
        yield CheckResult(
            f"{name} refuses messages as large as ENDOPARSE_MAX_MESSAGE_BYTES",
            fix(f"max.message.bytes={needed_bytes}"),
        )


def _retention_hours(configs: Mapping[str, Any]) -> float:
    retention_ms, segment_ms = int(configs["retention.ms"]), int(configs["segment.ms"])
    return float("inf") if retention_ms < 0 else (retention_ms + segment_ms) / 3_600_000
