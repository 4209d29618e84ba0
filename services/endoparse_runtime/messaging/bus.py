"""The message bus between stages. It delivers at least once, and in order for each procedure."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Generic, TypeVar

from google.protobuf.message import DecodeError

from endoparse.timeline.labels import Procedure
from endoparse_api.v1.pipeline_pb2 import EmbeddingsMessage, FindingsMessage, FramesMessage, Run
from endoparse_runtime.errors import is_outage
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.procedure_ids import is_procedure_id
from endoparse_runtime.supervisor import Supervisor

M = TypeVar("M", FramesMessage, EmbeddingsMessage, FindingsMessage)
T = TypeVar("T")
_log = logging.getLogger(__name__)


class Lane(StrEnum):
    """Each lane has its own topics and threads, so that a live room never waits behind a file."""

    LIVE = "live"
    BULK = "bulk"


@dataclass(frozen=True)
class TopicPair(Generic[M]):
    """The live topic and the bulk topic that carry one type of message."""

    name: str
    message_type: type[M]

    def topic(self, lane: Lane) -> str:
        return f"{self.name}.{lane}"


FRAMES = TopicPair("frames", FramesMessage)
EMBEDDINGS = TopicPair("embeddings", EmbeddingsMessage)
FINDINGS = TopicPair("findings", FindingsMessage)
TOPICS = [topics.topic(lane) for topics in (FRAMES, EMBEDDINGS, FINDINGS) for lane in Lane]


class Bus(ABC):
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def send(self, topics: TopicPair[M], lane: Lane, messages: Sequence[M]) -> None:
        """Returns once the bus has every message. Raises an outage, or `MESSAGE_TOO_LARGE`."""
        keyed = [(each.run.procedure_id, each.SerializeToString()) for each in messages]
        self._send(topics.topic(lane), keyed)

    def subscribe(self, topics: TopicPair[M], handle: Callable[[Lane, list[M]], None]) -> None:
        """Start a consumer for each lane. A message counts as processed once `handle` returns."""

        def deliver(lane: Lane, values: list[bytes]) -> None:
            decoded = (_decode(topics, value) for value in values)
            if messages := [each for each in decoded if each is not None]:
                self._supervisor.retry_on_outage(lambda: handle(lane, messages))

        for lane in Lane:
            consume = partial(self._consume, topics.topic(lane), partial(deliver, lane))
            self._supervisor.repeat(topics.topic(lane), consume, idle_seconds=1)

    @abstractmethod
    def _send(self, topic: str, keyed: list[tuple[str, bytes]]) -> None: ...

    @abstractmethod
    def _consume(self, topic: str, deliver: Callable[[list[bytes]], None]) -> None:
        """Pass the topic's messages to `deliver` until the process stops."""


def run_key(run: Run) -> tuple[str, int]:
    return run.procedure_id, run.number


def group_by_run(messages: Sequence[M]) -> list[list[M]]:
    """Group the messages by run, and keep their order within each group."""
    groups = defaultdict(list)
    for message in messages:
        groups[run_key(message.run)].append(message)
    return list(groups.values())


def process_isolating_failures(
    items: list[T],
    process: Callable[[list[T]], object],
    on_failure: Callable[[T, Exception], object],
) -> None:
    """Process the items together. If that fails, process each alone, so only bad ones fail.

    `on_failure` is called for each bad item. An outage is raised instead, as no item caused it.
    """
    try:
        process(items)
    except Exception as error:
        if is_outage(error):
            raise
        if len(items) == 1:
            on_failure(items[0], error)
            return
        for item in items:
            process_isolating_failures([item], process, on_failure)


def record_dropped_message(stage: str, cause: str, procedure_id: str = "") -> None:
    """Count and log an unusable message. Ingest later sends the missing samples again."""
    metrics.DROPPED.labels(stage, cause).inc()
    _log.warning("dropped a message of %s: %s", stage, cause, extra=procedure_extra(procedure_id))


def _decode(topics: TopicPair[M], value: bytes) -> M | None:
    try:
        message = topics.message_type.FromString(value)
    except DecodeError:
        message = topics.message_type()
    if _is_valid(message.run) and message.WhichOneof("content"):
        return message
    record_dropped_message(topics.name, "undecodable")
    return None


def _is_valid(run: Run) -> bool:
    has_procedure = is_procedure_id(run.procedure_id) and run.procedure in tuple(Procedure)
    return has_procedure and run.number > 0 and run.side_px > 0 and 0 < run.sample_rate_hz <= 1000
