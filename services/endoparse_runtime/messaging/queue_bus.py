"""The message bus of `serve`, with an in-memory queue for each topic.

The queues are lost if the process is killed. Ingest's jobs then send the samples again.
"""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Full, Queue

from endoparse_runtime.errors import outage
from endoparse_runtime.messaging.bus import EMBEDDINGS, FINDINGS, TOPICS, Bus, Lane
from endoparse_runtime.supervisor import Supervisor

_QUEUE_MESSAGES = 32
# The live lane moves a room's end to these topics, and must never wait for space there. They need
# no limit, as their messages hold no pictures and a job sends only a window of samples ahead.
_UNBOUNDED_TOPICS = (EMBEDDINGS.topic(Lane.BULK), FINDINGS.topic(Lane.BULK))
_WAIT_SECONDS = 0.5


class QueueBus(Bus):
    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._queues: dict[str, Queue[bytes]] = {
            topic: Queue(0 if topic in _UNBOUNDED_TOPICS else _QUEUE_MESSAGES) for topic in TOPICS
        }

    def _send(self, topic: str, keyed: list[tuple[str, bytes]]) -> None:
        for _, value in keyed:
            while not self._put(topic, value):
                if self._supervisor.is_stopping:
                    raise outage("the server is stopping")

    def _put(self, topic: str, value: bytes) -> bool:
        with suppress(Full):
            self._queues[topic].put(value, timeout=_WAIT_SECONDS)
            return True
        return False

    def _consume(self, topic: str, deliver: Callable[[list[bytes]], None]) -> None:
        queue = self._queues[topic]
        while not self._supervisor.is_stopping:
            with suppress(Empty):
                values = [queue.get(timeout=_WAIT_SECONDS)]
                deliver(values + [queue.get_nowait() for _ in range(queue.qsize())])
