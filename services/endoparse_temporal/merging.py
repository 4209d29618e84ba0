"""Merges a run's stored batches into larger ones, for the final pass.

A live room stores a batch for each sample. Unpacking those one by one would hold Python's global
lock, and so delay the other rooms, several times as long as merging them does.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, Samples

_MERGED_SAMPLES = 512


def merge_batches(
    batches: Iterable[tuple[int, EmbeddingBatch]],
) -> Iterator[tuple[int, EmbeddingBatch]]:
    """Each batch is paired with the first index to use. Only the samples' columns are kept."""
    group: list[EmbeddingBatch] = []
    from_index, expected = 0, None
    for index, batch in batches:
        samples = batch.samples
        # Batches from earlier releases lack some columns, and merge only with their like.
        columns = bool(samples.views), bool(batch.features), set(samples.signals)
        is_next = (samples.first_index, columns) == expected
        if not is_next or index - from_index >= _MERGED_SAMPLES:
            if group:
                yield from_index, _concatenate(group)
            group, from_index = [], index
        group.append(batch)
        expected = samples.first_index + len(samples.recorded), columns
    if group:
        yield from_index, _concatenate(group)


def _concatenate(batches: Sequence[EmbeddingBatch]) -> EmbeddingBatch:
    parts = [each.samples for each in batches]
    signals = [each.signals for each in parts]
    return EmbeddingBatch(
        samples=Samples(
            first_index=parts[0].first_index,
            recorded=chain.from_iterable(each.recorded[:] for each in parts),
            sharpness=chain.from_iterable(each.sharpness[:] for each in parts),
            crops=chain.from_iterable(each.crops[:] for each in parts),
            signals={name: b"".join(each[name] for each in signals) for name in signals[0]},
            views=b"".join(each.views for each in parts),
        ),
        embeddings=b"".join(each.embeddings for each in batches),
        probabilities=b"".join(each.probabilities for each in batches),
        features=b"".join(each.features for each in batches),
    )
