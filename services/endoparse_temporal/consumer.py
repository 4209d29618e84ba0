"""Reads the embeddings topics, checkpoints each run, and writes the findings topics."""

import logging
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from endoparse.arrays import Floats
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.timeline.labels import Procedure
from endoparse_api.v1.internal_pb2 import Tracks
from endoparse_api.v1.pipeline_pb2 import Advance, EmbeddingsMessage, End, FindingsMessage, Run
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.joined_recordings import run_recording_id
from endoparse_runtime.messaging.bus import (
    EMBEDDINGS,
    FINDINGS,
    Lane,
    group_by_run,
    process_isolating_failures,
    record_dropped_message,
    run_key,
)
from endoparse_runtime.messaging.serialization import failure_message, pack_tracks
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext
from endoparse_temporal.feature_store import NewFeatures
from endoparse_temporal.run_processor import RunProcessor
from endoparse_temporal.store import Change, Checkpoint, CheckpointStore, LoadedRun

# One run's messages.
_Group: TypeAlias = list[EmbeddingsMessage]
_MAX_CACHED_RUNS = 256
_log = logging.getLogger(__name__)


class _CachedMemory(NamedTuple):
    """The causal network's state, and the version of the checkpoint that it belongs to."""

    version: int
    memory: Floats


_NOT_CACHED = _CachedMemory(0, np.zeros(0, np.float32))


class _Step(NamedTuple):
    group: _Group
    memory: Floats
    change: Change
    advance: Advance | None


class _Result(NamedTuple):
    message: FindingsMessage
    tracks: Tracks | None = None
    features: NewFeatures | None = None


class Consumer:
    """Its cache only saves work. The database holds every run, so a rebalance loses nothing."""

    def __init__(self, context: ServiceContext, store: CheckpointStore) -> None:
        self._bus, self._store = context.bus, store
        catalog, max_outside_seconds = context.catalog, context.settings.max_outside_seconds

        @cache
        def get_processor(model: str, procedure: str) -> RunProcessor:
            return RunProcessor(
                catalog.by_served_name(model), Procedure(procedure), max_outside_seconds
            )

        self._get_processor = get_processor
        self._memories: dict[Lane, dict[tuple[str, int], _CachedMemory]] = {
            lane: {} for lane in Lane
        }

    def handle(self, lane: Lane, messages: list[EmbeddingsMessage]) -> None:
        def process(groups: list[_Group]) -> None:
            while groups := self._process(lane, groups):
                for group in groups:
                    procedure_id = group[0].run.procedure_id
                    _log.info(
                        "another consumer saved the run first", extra=procedure_extra(procedure_id)
                    )

        def fail(group: _Group, error: Exception) -> None:
            failed = EmbeddingsMessage(
                run=group[0].run,
                failure=failure_message(to_api_error(error)),
                is_from_live_lane=_is_from_live_lane(group),
            )
            process([[failed]])

        process_isolating_failures(group_by_run(messages), process, fail)

    def _process(self, lane: Lane, groups: list[_Group]) -> list[_Group]:
        """Process the groups, and return those that must be retried because of a conflict.

        A conflict means that another consumer saved the run first. After a crash between any two
        steps, the messages are delivered again and the steps are safely repeated.
        """
        runs, memories = [group[0].run for group in groups], self._memories[lane]
        cached = [memories.pop(run_key(run), _NOT_CACHED) for run in runs]
        # 1. Read the checkpoints. A closed run has none, and its messages are dropped.
        found = self._store.load(runs, [each.version for each in cached])
        steps, ending = [], []
        for group, loaded, (_, memory) in zip(groups, found, cached, strict=True):
            if loaded is None:
                continue
            if loaded.checkpoint.outcome or any(each.HasField("failure") for each in group):
                ending.append((group, loaded.checkpoint))
            else:
                steps.append(self._step(group, loaded, memory))
        # 2. Send the findings. A repeat has the same content, and the report service drops it.
        findings = [
            FindingsMessage(run=s.change.run, advance=s.advance)
            for s in steps
            if s.advance and not s.change.run.is_backfill
        ]
        self._bus.send(FINDINGS, lane, findings)
        # 3. Save the states, the positions and the embeddings in one transaction.
        stale = []
        for step, is_saved in zip(steps, self._store.save([s.change for s in steps]), strict=True):
            run, before, after, *_ = step.change
            if not is_saved:
                stale.append(step.group)
                continue
            metrics.SAMPLES.labels("temporal", lane).inc(after.next_index - before.next_index)
            memories[run_key(run)] = _CachedMemory(before.version + 1, step.memory)
            ending.append((step.group, replace(after, version=before.version + 1)))
        while len(memories) > _MAX_CACHED_RUNS:
            del memories[next(iter(memories))]
        return stale + [each[0] for each in ending if not self._conclude(lane, *each)]

    def _step(self, group: _Group, loaded: LoadedRun, memory: Floats) -> _Step:
        run, batches = group[0].run, list(loaded.waiting)
        processor = self._get_processor(run.model, run.procedure)
        for batch in (each.batch for each in group if each.HasField("batch")):
            if processor.is_well_formed(run, batch):
                batches.append(batch)
            else:
                record_dropped_message(EMBEDDINGS.name, "malformed", run.procedure_id)
        end = next((each.end for each in group if each.HasField("end")), None)
        memory = processor.restore_memory(loaded.memory) if loaded.memory else memory
        return _Step(group, memory, *processor.step(run, loaded.checkpoint, memory, batches, end))

    def _conclude(self, lane: Lane, group: _Group, checkpoint: Checkpoint) -> bool:
        """End the run if it has failed or is complete. Return False after a conflict."""
        run, outcome = group[0].run, checkpoint.outcome
        if outcome is None:
            if failures := [each.failure for each in group if each.HasField("failure")]:
                result: _Result | None = _Result(FindingsMessage(run=run, failure=failures[0]))
            elif checkpoint.end_message is None:
                return True
            elif lane is Lane.LIVE:
                self._move_to_bulk_lane(run, checkpoint, End.FromString(checkpoint.end_message))
                return True
            else:
                result = self._final_pass(run, checkpoint, End.FromString(checkpoint.end_message))
            if result is None:
                return True
            # 4. Save the outcome before announcing it, because report then asks for the tracks.
            outcome = result.message.SerializeToString()
            self._memories[lane].pop(run_key(run), None)
            if not self._store.conclude(run, checkpoint, outcome, result.tracks, result.features):
                return False
        # 5. Announce the outcome. Repeat it for each late message, in case the first was lost. It
        # takes the lane of the run's findings, so that it cannot overtake them.
        findings_lane = Lane.LIVE if _is_from_live_lane(group) else lane
        self._bus.send(FINDINGS, findings_lane, [FindingsMessage.FromString(outcome)])
        return True

    def _move_to_bulk_lane(self, run: Run, checkpoint: Checkpoint, end: End) -> None:
        """Leave a room's final pass to the bulk lane, so that no other room waits for it.

        The moved message is an output like any other, so it is written before the live offset.
        """
        if checkpoint.next_index >= end.stop_index or run.reusable_encoder_sha256:
            self._memories[Lane.LIVE].pop(run_key(run), None)
            moved = EmbeddingsMessage(run=run, end=end, is_from_live_lane=True)
            self._bus.send(EMBEDDINGS, Lane.BULK, [moved])

    def _final_pass(self, run: Run, checkpoint: Checkpoint, end: End) -> _Result | None:
        """Run the final pass, unless samples are missing."""
        processor, is_new_and_complete = self._get_processor(run.model, run.procedure), False
        if checkpoint.next_index >= end.stop_index:
            with self._store.batches(run) as batches:
                encoded, is_new_and_complete = processor.join(run, batches, end)
        elif (sha256 := run.reusable_encoder_sha256) and (
            stored := self._store.features(
                run.procedure_id, sha256, run.sample_rate_hz, run_recording_id(run)
            )
        ):
            encoded = EncodedRecording.from_bytes(stored)
            # With large embeddings, each copy takes hundreds of MB.
            del stored
        else:
            return None
        tracks = None if run.is_backfill else pack_tracks(processor.final_pass(encoded))
        features = None
        if is_new_and_complete:
            features = NewFeatures(encoded.encoder_sha256, end, encoded.to_bytes())
        return _Result(FindingsMessage(run=run, end=end), tracks, features)


def _is_from_live_lane(group: _Group) -> bool:
    return any(each.is_from_live_lane for each in group)
