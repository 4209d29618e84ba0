"""What carries messages from stage to stage: at least once, and in order for each procedure."""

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
    """Each has topics and threads of its own, so a live room never waits behind a file."""

    LIVE = "live"
    BULK = "bulk"


@dataclass(frozen=True)
class Stage(Generic[M]):
    name: str
    kind: type[M]

    def topic(self, lane: Lane) -> str:
        return f"{self.name}.{lane}"


FRAMES = Stage("frames", FramesMessage)
EMBEDDINGS = Stage("embeddings", EmbeddingsMessage)
FINDINGS = Stage("findings", FindingsMessage)
TOPICS = [stage.topic(lane) for stage in (FRAMES, EMBEDDINGS, FINDINGS) for lane in Lane]


class Bus(ABC):
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def send(self, stage: Stage[M], lane: Lane, messages: Sequence[M]) -> None:
        """Returns once all are safely on the bus. Raises an outage, or `MESSAGE_TOO_LARGE`."""
        keyed = [(each.run.procedure_id, each.SerializeToString()) for each in messages]
        self._send(stage.topic(lane), keyed)

    def subscribe(self, stage: Stage[M], handle: Callable[[Lane, list[M]], None]) -> None:
        """Start a consumer for each lane. Messages count as done once `handle` has returned."""

        def deliver(lane: Lane, values: list[bytes]) -> None:
            decoded = (_decode(stage, value) for value in values)
            if messages := [each for each in decoded if each is not None]:
                self._supervisor.retry_on_outage(lambda: handle(lane, messages))

        for lane in Lane:
            consume = partial(self._consume, stage.topic(lane), partial(deliver, lane))
            self._supervisor.repeat(stage.topic(lane), consume, idle_seconds=1)

    @abstractmethod
    def _send(self, topic: str, keyed: list[tuple[str, bytes]]) -> None: ...

    @abstractmethod
    def _consume(self, topic: str, deliver: Callable[[list[bytes]], None]) -> None:
        """Run until the process stops."""


def run_key(run: Run) -> tuple[str, int]:
    return run.procedure_id, run.number


def group_by_run(messages: Sequence[M]) -> list[list[M]]:
    """Each run's messages, in the order that they came."""
    groups = defaultdict(list)
    for message in messages:
        groups[run_key(message.run)].append(message)
    return list(groups.values())


def process_isolating_failures(
    items: list[T], do: Callable[[list[T]], object], fail: Callable[[T, Exception], object]
) -> None:
    """Do all at once. If that goes wrong, do each again by itself: a bad one fails alone."""
    try:
        do(items)
    except Exception as error:
        if is_outage(error):
            raise
        if len(items) == 1:
            fail(items[0], error)
            return
        for item in items:
            process_isolating_failures([item], do, fail)


def note_dropped_message(stage: str, cause: str, procedure_id: str = "") -> None:
    """Note a message that is set aside. Ingest sends again whatever it should have held."""
    metrics.DROPPED.labels(stage, cause).inc()
    _log.warning("dropped a message of %s: %s", stage, cause, extra=procedure_extra(procedure_id))


def _decode(stage: Stage[M], value: bytes) -> M | None:
    try:
        message = stage.kind.FromString(value)
    except DecodeError:
        message = stage.kind()
    if _is_valid(message.run) and message.WhichOneof("content"):
        return message
    note_dropped_message(stage.name, "undecodable")
    return None


def _is_valid(run: Run) -> bool:
    is_named = is_procedure_id(run.procedure_id) and run.procedure in tuple(Procedure)
    return is_named and run.number > 0 and run.side_px > 0 and 0 < run.sample_rate_hz <= 1000
