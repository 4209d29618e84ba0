"""From the frames topics to the embeddings topics, message for message."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, groupby, pairwise

import numpy as np

from endoparse.models.encoder import Encoded
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, EmbeddingsMessage, FramesMessage, Run
from endoparse_embedding.encoders import Encode, in_process
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.messaging.bus import (
    EMBEDDINGS,
    FRAMES,
    Lane,
    note_dropped_message,
    process_isolating_failures,
)
from endoparse_runtime.messaging.serialization import failure_message, is_consistent, pack_floats
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.service_context import ServiceContext

# What `max_batch_size` is in a bundle's config.pbtxt.
_MAX_PICTURES = 64
_PACK_PICTURES = 24
_NOTHING = Encoded(np.zeros(0, np.float32), np.zeros(0, np.float32))


def start(context: ServiceContext) -> None:
    if context.is_single_process:
        encode = in_process(context.catalog, context.settings.encoder_device)
    else:
        # The base install has no Triton client.
        from endoparse_embedding.triton import TritonEncoder

        encode = TritonEncoder(context.settings)
    context.bus.subscribe(FRAMES, _Embedder(context, encode).handle)


class _Embedder:
    def __init__(self, context: ServiceContext, encode: Encode) -> None:
        self._bus, self._supervisor, self._encode = context.bus, context.supervisor, encode
        requests = context.settings.encoder_requests
        self._pools = {lane: ThreadPoolExecutor(requests, f"encode-{lane}") for lane in Lane}

    def handle(self, lane: Lane, messages: list[FramesMessage]) -> None:
        packs = _packs(filter(_is_sound, messages))
        # Several requests are in flight, but answers leave in order, or they would make holes.
        for answers in self._pools[lane].map(self._answers, packs):
            self._send(lane, answers)
            count = sum(len(each.batch.samples.recorded) for each in answers)
            metrics.SAMPLES.labels("embedding", lane).inc(count)

    def _answers(self, pack: list[FramesMessage]) -> list[EmbeddingsMessage]:
        answers: list[EmbeddingsMessage] = []

        def answer(some: list[FramesMessage]) -> None:
            answers.extend(
                map(_answer, some, self._supervisor.retry_on_outage(lambda: self._embed(some)))
            )

        process_isolating_failures(
            pack, answer, lambda each, why: answers.append(_failure(each.run, why))
        )
        return answers

    def _embed(self, pack: list[FramesMessage]) -> list[Encoded]:
        """One call of the encoder, and each message's rows of its answer."""
        run, content = pack[0].run, b"".join(each.batch.pictures for each in pack)
        pictures = np.frombuffer(content, np.uint8).reshape(-1, run.side_px, run.side_px, 3)
        whole = self._encode(run.model, pictures) if content else _NOTHING
        bounds = accumulate(map(_picture_count, pack), initial=0)
        return [Encoded(*(each[start:stop] for each in whole)) for start, stop in pairwise(bounds)]

    def _send(self, lane: Lane, answers: list[EmbeddingsMessage]) -> None:
        def send(some: list[EmbeddingsMessage]) -> None:
            self._supervisor.retry_on_outage(lambda: self._bus.send(EMBEDDINGS, lane, some))

        process_isolating_failures(
            answers, send, lambda each, error: send([_failure(each.run, error)])
        )


def _packs(messages: Iterable[FramesMessage]) -> list[list[FramesMessage]]:
    """Neighbours that can share a call of the encoder, as live rooms send a picture at a time."""
    packs: list[list[FramesMessage]] = []
    for _, alike in groupby(messages, lambda each: (each.run.model, each.run.side_px)):
        packs.append([])
        for message in alike:
            if packs[-1] and sum(map(_picture_count, [*packs[-1], message])) > _PACK_PICTURES:
                packs.append([])
            packs[-1].append(message)
    return packs


def _answer(message: FramesMessage, encoded: Encoded) -> EmbeddingsMessage:
    if message.HasField("end"):
        return EmbeddingsMessage(run=message.run, end=message.end)
    if message.HasField("failure"):
        return EmbeddingsMessage(run=message.run, failure=message.failure)
    batch = EmbeddingBatch(
        samples=message.batch.samples,
        embeddings=pack_floats(encoded.embeddings),
        probabilities=pack_floats(encoded.probabilities),
    )
    return EmbeddingsMessage(run=message.run, batch=batch)


def _failure(run: Run, error: Exception) -> EmbeddingsMessage:
    return EmbeddingsMessage(run=run, failure=failure_message(to_api_error(error)))


def _picture_count(message: FramesMessage) -> int:
    return sum(message.batch.samples.recorded)


def _is_sound(message: FramesMessage) -> bool:
    if not message.HasField("batch"):
        return True
    batch, count = message.batch, _picture_count(message)
    if count > _MAX_PICTURES:
        cause = "oversized"
    elif len(batch.pictures) != count * message.run.side_px**2 * 3 or not is_consistent(
        batch.samples
    ):
        cause = "malformed"
    else:
        return True
    note_dropped_message(FRAMES.name, cause, message.run.procedure_id)
    return False
