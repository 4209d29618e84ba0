"""The temporal service's computation, apart from the database and the bus."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from endoparse.arrays import Floats
from endoparse.live import Findings, LiveAnalyzer, LiveState
from endoparse.models.bundle import Bundle
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.models.observations import Observations
from endoparse.models.temporal import FinalNetwork
from endoparse.timeline.labels import Procedure
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse.video.samples.from_recording import first_sample
from endoparse_api.convert import to_message
from endoparse_api.v1 import report_pb2
from endoparse_api.v1.pipeline_pb2 import Advance, EmbeddingBatch, End, Run
from endoparse_api.v1.procedures_pb2 import Progress
from endoparse_runtime.messaging.serialization import (
    is_consistent,
    pack_floats,
    unpack_floats,
    unpack_missing_parts,
    unpack_signals,
    unpack_views,
)
from endoparse_temporal.merging import merge_batches
from endoparse_temporal.store import Change, Checkpoint, StoredMemory

_LIVE_STATE = TypeAdapter(LiveState)
# A TCN's state is hundreds of times the size of a sample, so it is stored only this often.
_MAX_MEMORY_LAG_SAMPLES = 50


class Step(NamedTuple):
    change: Change
    # None if every batch was a repeat, or is waiting behind missing samples.
    advance: Advance | None


class Joined(NamedTuple):
    encoded: EncodedRecording
    # Whether it has everything that decoding would give now, and so may be stored.
    is_complete: bool


class RunProcessor:
    """Processes the runs of one bundle and one `Procedure`. It holds no state of any run."""

    def __init__(self, bundle: Bundle, procedure: Procedure, max_outside_seconds: float) -> None:
        self._manifest, self._served_name = bundle.manifest, bundle.served_name
        self._live = LiveAnalyzer(bundle, procedure, max_outside_seconds)
        self._final = FinalNetwork(bundle, procedure)

    def is_well_formed(self, run: Run, batch: EmbeddingBatch) -> bool:
        """Whether the batch's arrays have the sizes that the bundle's encoder gives."""
        spec, row_bytes = self._manifest.encoder, 4 * sum(batch.samples.recorded)
        # A run that was started with a superseded bundle has batches from that bundle's encoder.
        may_lack_features = run.model != self._served_name and not batch.features
        return (
            is_consistent(batch.samples)
            and len(batch.embeddings) == row_bytes * spec.embedding_size
            and len(batch.probabilities) == row_bytes * len(spec.labels)
            and (len(batch.features) == row_bytes * spec.feature_size or may_lack_features)
        )

    def restore_memory(self, stored: StoredMemory) -> Floats:
        """Rebuild the causal network's state as it was after the last processed sample."""
        memory = self._live.network.initial_state()
        if stored.content:
            memory = unpack_floats(stored.content, *memory.shape)
        for index, batch in stored.batches:
            observations = self._observations(batch, index, _stop_index(batch))
            deque(self._live.advance(LiveState(), memory, index, observations), maxlen=0)
        return memory

    def step(
        self,
        run: Run,
        before: Checkpoint,
        memory: Floats,
        batches: Iterable[EmbeddingBatch],
        end: End | None,
    ) -> Step:
        """Process each sample once and in order, even if batches repeat, overlap or leave holes.

        `memory` is updated in place.
        """
        state = _LIVE_STATE.validate_json(before.live_state) if before.live_state else LiveState()
        next_index, kept, last = before.next_index, {}, None
        changes: list[Findings] = []
        for batch in sorted(
            batches, key=lambda each: (each.samples.first_index, _stop_index(each))
        ):
            if batch.samples.first_index > next_index:
                kept[batch.samples.first_index] = batch
            elif _stop_index(batch) > next_index:
                observations = self._observations(batch, next_index, _stop_index(batch))
                changes += self._live.advance(state, memory, next_index, observations)
                kept[next_index], next_index, last = batch, _stop_index(batch), batch.samples

        end_message = end.SerializeToString() if end else before.end_message
        ahead = [*kept, End.FromString(end_message or b"").stop_index]
        after = replace(
            before,
            next_index=next_index,
            hole_until_index=min((index for index in ahead if index > next_index), default=None),
            end_message=end_message,
        )
        if last is None:
            return Step(Change(run, before, after, kept), None)
        lag_samples = before.memory_lag_samples + next_index - before.next_index
        is_due = not before.live_state or lag_samples > _MAX_MEMORY_LAG_SAMPLES
        after = replace(
            after,
            resume_state=last.resume_state,
            memory_lag_samples=0 if is_due else lag_samples,
            live_state=_LIVE_STATE.dump_json(state),
        )
        done_seconds = round(next_index / run.sample_rate_hz - run.from_seconds, 3)
        total_seconds = last.total_seconds if last.HasField("total_seconds") else None
        advance = Advance(
            changes=[to_message(each, report_pb2.Findings) for each in changes],
            latest=to_message(self._live.findings(state, next_index - 1), report_pb2.Findings),
            progress=Progress(done_seconds=done_seconds, total_seconds=total_seconds),
            taken_epoch_seconds=last.taken_epoch_seconds,
        )
        return Step(
            Change(run, before, after, kept, pack_floats(memory) if is_due else None), advance
        )

    def join(self, run: Run, batches: Iterable[tuple[int, EmbeddingBatch]], end: End) -> Joined:
        """Features that a batch lacks are zero. The networks of such a run do not read them."""
        observations, is_complete = [], True
        # A live stream that broke may have sent a few samples that were never stored.
        for index, batch in merge_batches(each for each in batches if each[0] < end.stop_index):
            observations.append(self._observations(batch, index, end.stop_index))
            is_complete = is_complete and self._is_complete(batch)
        analysed = Span(first_sample(run.from_seconds, run.sample_rate_hz)[1], end.end_seconds)
        encoded = EncodedRecording.from_batches(
            observations, analysed, self._manifest, unpack_missing_parts(end)
        )
        return Joined(encoded, is_complete)

    def final_pass(self, encoded: EncodedRecording) -> Tracks:
        return encoded.tracks(self._manifest, self._final)

    def _is_complete(self, batch: EmbeddingBatch) -> bool:
        needs_features = self._manifest.encoder.feature_size and any(batch.samples.recorded)
        return bool(batch.samples.views and (batch.features or not needs_features))

    def _observations(self, batch: EmbeddingBatch, from_index: int, to_index: int) -> Observations:
        samples, spec = batch.samples, self._manifest.encoder
        recorded = np.array(samples.recorded, bool)
        embeddings = np.zeros((len(recorded), spec.embedding_size), np.float32)
        probabilities = np.zeros((len(recorded), len(spec.labels)), np.float32)
        embeddings[recorded] = unpack_floats(batch.embeddings, -1, spec.embedding_size)
        probabilities[recorded] = unpack_floats(batch.probabilities, -1, len(spec.labels))
        features = np.zeros((len(recorded), spec.feature_size), np.float32)
        if batch.features:
            features[recorded] = unpack_floats(batch.features, -1, spec.feature_size)
        signals = unpack_signals(samples)
        crops = np.array(samples.crops, np.float32).reshape(-1, 4)
        rows = slice(from_index - samples.first_index, to_index - samples.first_index)
        views = unpack_views(samples.views, recorded)
        whole = Observations(recorded, embeddings, probabilities, features, signals, crops, views)
        return Observations._make(each[rows] for each in whole)


def _stop_index(batch: EmbeddingBatch) -> int:
    return batch.samples.first_index + len(batch.samples.recorded)
