"""Reads the frames topics, and writes one message to the embeddings topics for each message."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, groupby, pairwise

import numpy as np

from endoparse.models.encoder import Encoded
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, EmbeddingsMessage, FramesMessage, Run
from endoparse_embedding.encoders import MAX_PICTURES, Encode, in_process_encoder
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.messaging.bus import (
    EMBEDDINGS,
    FRAMES,
    Lane,
    process_isolating_failures,
    record_dropped_message,
)
from endoparse_runtime.messaging.serialization import failure_message, is_consistent, pack_floats
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.service_context import ServiceContext

# Messages share one encoder call until they hold this many pictures.
_GROUP_PICTURES = 24
_NO_OUTPUT = Encoded.from_outputs(np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32))


def start(context: ServiceContext) -> None:
    if context.is_single_process:
        encode = in_process_encoder(context.catalog, context.settings.encoder_device)
    else:
        # The base install has no Triton client.
        from endoparse_embedding.encoder_loader import EncoderLoader

        loader = EncoderLoader(context.settings, context.catalog, context.bundle_service)
        context.supervisor.repeat("encoder-loader", loader.synchronize, idle_seconds=2)
        encode = loader.encode
    context.bus.subscribe(FRAMES, _Embedder(context, encode).handle)


class _Embedder:
    def __init__(self, context: ServiceContext, encode: Encode) -> None:
        self._bus, self._supervisor, self._encode = context.bus, context.supervisor, encode
        requests = context.settings.encoder_requests
        self._pools = {lane: ThreadPoolExecutor(requests, f"encode-{lane}") for lane in Lane}

    def handle(self, lane: Lane, messages: list[FramesMessage]) -> None:
        groups = _group_for_encoder(filter(_is_valid, messages))
        # Several encoder calls run at once, but their outputs are sent in the order of the input.
        # The temporal service would take a message that is out of order for a lost one.
        for outputs in self._pools[lane].map(self._process_group, groups):
            self._send(lane, outputs)
            count = sum(len(each.batch.samples.recorded) for each in outputs)
            metrics.SAMPLES.labels("embedding", lane).inc(count)

    def _process_group(self, group: list[FramesMessage]) -> list[EmbeddingsMessage]:
        outputs: list[EmbeddingsMessage] = []

        def process(messages: list[FramesMessage]) -> None:
            encoded = self._supervisor.retry_on_outage(lambda: self._embed(messages))
            outputs.extend(map(_output_message, messages, encoded))

        process_isolating_failures(
            group, process, lambda each, error: outputs.append(_failure_output(each.run, error))
        )
        return outputs

    def _embed(self, group: list[FramesMessage]) -> list[Encoded]:
        """Encode all the pictures in one call, and return each message's rows of the result."""
        run, content = group[0].run, b"".join(each.batch.pictures for each in group)
        pictures = np.frombuffer(content, np.uint8).reshape(-1, run.side_px, run.side_px, 3)
        result = self._encode(run.model, pictures) if content else _NO_OUTPUT
        bounds = accumulate(map(_picture_count, group), initial=0)
        return [Encoded(*(each[start:stop] for each in result)) for start, stop in pairwise(bounds)]

    def _send(self, lane: Lane, outputs: list[EmbeddingsMessage]) -> None:
        def send(messages: list[EmbeddingsMessage]) -> None:
            self._supervisor.retry_on_outage(lambda: self._bus.send(EMBEDDINGS, lane, messages))

        process_isolating_failures(
            outputs, send, lambda each, error: send([_failure_output(each.run, error)])
        )


def _group_for_encoder(messages: Iterable[FramesMessage]) -> list[list[FramesMessage]]:
    """Group consecutive messages to share an encoder call. A room sends one picture a message."""
    groups: list[list[FramesMessage]] = []
    for _, same_model in groupby(messages, lambda each: (each.run.model, each.run.side_px)):
        groups.append([])
        for message in same_model:
            if groups[-1] and sum(map(_picture_count, [*groups[-1], message])) > _GROUP_PICTURES:
                groups.append([])
            groups[-1].append(message)
    return groups


def _output_message(message: FramesMessage, encoded: Encoded) -> EmbeddingsMessage:
    if message.HasField("end"):
        return EmbeddingsMessage(run=message.run, end=message.end)
    if message.HasField("failure"):
        return EmbeddingsMessage(run=message.run, failure=message.failure)
    batch = EmbeddingBatch(
        samples=message.batch.samples,
        embeddings=pack_floats(encoded.embeddings),
        probabilities=pack_floats(encoded.probabilities),
        features=pack_floats(encoded.features),
    )
    return EmbeddingsMessage(run=message.run, batch=batch)


def _failure_output(run: Run, error: Exception) -> EmbeddingsMessage:
    return EmbeddingsMessage(run=run, failure=failure_message(to_api_error(error)))


def _picture_count(message: FramesMessage) -> int:
    return sum(message.batch.samples.recorded)


def _is_valid(message: FramesMessage) -> bool:
    """Whether the message can be encoded. If not, it is logged and counted as dropped."""
    if not message.HasField("batch"):
        return True
    batch, count = message.batch, _picture_count(message)
    has_every_picture = len(batch.pictures) == count * message.run.side_px**2 * 3
    if count > MAX_PICTURES:
        cause = "oversized"
    elif not has_every_picture or not is_consistent(batch.samples):
        cause = "malformed"
    else:
        return True
    record_dropped_message(FRAMES.name, cause, message.run.procedure_id)
    return False
