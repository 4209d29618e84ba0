"""From the frames topics to the embeddings topics, message for message."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from endoparse_api.v1.pipeline_pb2 import (
    EmbeddingBatch,
    EmbeddingsMessage,
    FrameBatch,
    FramesMessage,
    Run,
)
from endoparse_embedding.encoders import Encode, in_process
from endoparse_runtime import metrics
from endoparse_runtime.bus import EMBEDDINGS, FRAMES, Lane, drop
from endoparse_runtime.rpc_server import api_error_of
from endoparse_runtime.surroundings import Surroundings
from endoparse_runtime.wire import failure_of, is_consistent, packed

# What `max_batch_size` is in a bundle's config.pbtxt.
_MAX_PICTURES = 64


def start(around: Surroundings) -> None:
    if around.is_alone:
        encode = in_process(around.catalog)
    else:
        # The base install has no Triton client.
        from endoparse_embedding.triton import TritonEncoder

        encode = TritonEncoder(around.settings)
    around.bus.subscribe(FRAMES, _Embedder(around, encode).handle)


class _Embedder:
    def __init__(self, around: Surroundings, encode: Encode) -> None:
        self._bus, self._lifetime, self._encode = around.bus, around.lifetime, encode
        requests = around.settings.encoder_requests
        self._pools = {lane: ThreadPoolExecutor(requests, f"encode-{lane}") for lane in Lane}

    def handle(self, lane: Lane, messages: list[FramesMessage]) -> None:
        sound = list(filter(_is_sound, messages))
        # Several requests are in flight, but answers leave in order, or they would make holes.
        for answer in self._pools[lane].map(self._answer, sound):
            self._send(lane, answer)
            metrics.SAMPLES.labels("embedding", lane).inc(len(answer.batch.samples.recorded))

    def _answer(self, message: FramesMessage) -> EmbeddingsMessage:
        run = message.run
        if message.HasField("end"):
            return EmbeddingsMessage(run=run, end=message.end)
        if message.HasField("failure"):
            return EmbeddingsMessage(run=run, failure=message.failure)
        try:
            batch = self._lifetime.outlast(lambda: self._embed(run, message.batch))
            return EmbeddingsMessage(run=run, batch=batch)
        except Exception as error:
            return EmbeddingsMessage(run=run, failure=failure_of(api_error_of(error)))

    def _embed(self, run: Run, batch: FrameBatch) -> EmbeddingBatch:
        if not batch.pictures:
            return EmbeddingBatch(samples=batch.samples)
        pictures = np.frombuffer(batch.pictures, np.uint8).reshape(-1, run.side_px, run.side_px, 3)
        embeddings, probabilities = self._encode(run.model, pictures)
        return EmbeddingBatch(
            samples=batch.samples,
            embeddings=packed(embeddings),
            probabilities=packed(probabilities),
        )

    def _send(self, lane: Lane, answer: EmbeddingsMessage) -> None:
        try:
            self._lifetime.outlast(lambda: self._bus.send(EMBEDDINGS, lane, [answer]))
        except Exception as error:
            failure = EmbeddingsMessage(run=answer.run, failure=failure_of(api_error_of(error)))
            self._bus.send(EMBEDDINGS, lane, [failure])


def _is_sound(message: FramesMessage) -> bool:
    if not message.HasField("batch"):
        return True
    batch, count = message.batch, sum(message.batch.samples.recorded)
    if count > _MAX_PICTURES:
        cause = "oversized"
    elif len(batch.pictures) != count * message.run.side_px**2 * 3 or not is_consistent(
        batch.samples
    ):
        cause = "malformed"
    else:
        return True
    drop(FRAMES.name, cause, message.run.procedure_id)
    return False
