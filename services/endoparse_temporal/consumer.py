"""From the embeddings topics to the findings topics, with a checkpoint between."""

import logging
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from endoparse.arrays import Floats
from endoparse.timeline.labels import Procedure
from endoparse_api.v1.internal_pb2 import Tracks
from endoparse_api.v1.pipeline_pb2 import Advance, EmbeddingsMessage, End, FindingsMessage, Run
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.messaging.bus import (
    EMBEDDINGS,
    FINDINGS,
    Lane,
    group_by_run,
    note_dropped_message,
    process_isolating_failures,
    run_key,
)
from endoparse_runtime.messaging.serialization import failure_message, pack_tracks
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.monitoring.logs import procedure_extra
from endoparse_runtime.service_context import ServiceContext
from endoparse_temporal.run_processor import RunProcessor
from endoparse_temporal.store import Change, Checkpoint, Loaded, Store

# One run's messages.
_Group: TypeAlias = list[EmbeddingsMessage]
_MAX_KNOWN_RUNS = 256
_log = logging.getLogger(__name__)


class _Known(NamedTuple):
    """The causal network's state at a version of the checkpoint that this consumer saved."""

    version: int
    memory: Floats


_UNKNOWN = _Known(0, np.zeros(0, np.float32))


class _Step(NamedTuple):
    group: _Group
    memory: Floats
    change: Change
    advance: Advance | None


class Consumer:
    """What it knows of a run is in the database too, so a rebalance has nothing to hand over."""

    def __init__(self, context: ServiceContext, store: Store) -> None:
        self._bus, self._store = context.bus, store
        catalog, max_outside_seconds = context.catalog, context.settings.max_outside_seconds

        @cache
        def reader_of(model: str, procedure: str) -> RunProcessor:
            return RunProcessor(catalog.pinned(model), Procedure(procedure), max_outside_seconds)

        self._reader_of = reader_of
        self._memories: dict[Lane, dict[tuple[str, int], _Known]] = {lane: {} for lane in Lane}

    def handle(self, lane: Lane, messages: list[EmbeddingsMessage]) -> None:
        def read(groups: list[_Group]) -> None:
            while groups := self._try(lane, groups):
                for group in groups:
                    procedure_id = group[0].run.procedure_id
                    _log.info(
                        "another consumer got there first", extra=procedure_extra(procedure_id)
                    )

        def fail(group: _Group, error: Exception) -> None:
            read(
                [
                    [
                        EmbeddingsMessage(
                            run=group[0].run, failure=failure_message(to_api_error(error))
                        )
                    ]
                ]
            )

        process_isolating_failures(group_by_run(messages), read, fail)

    def _try(self, lane: Lane, groups: list[_Group]) -> list[_Group]:
        """Gives the groups whose checkpoints have changed meanwhile, to be tried again.

        A crash between any two steps leads only to their being done again.
        """
        runs, memories = [group[0].run for group in groups], self._memories[lane]
        known = [memories.pop(run_key(run), _UNKNOWN) for run in runs]
        # 1. Read the checkpoints. An erased run has none, and stays erased.
        found = self._store.load(runs, [each.version for each in known])
        steps, ending = [], []
        for group, loaded, (_, memory) in zip(groups, found, known, strict=True):
            if loaded is None:
                continue
            if loaded.checkpoint.outcome or any(each.HasField("failure") for each in group):
                ending.append((group, loaded.checkpoint))
            else:
                steps.append(self._step(group, loaded, memory))
        # 2. Send the findings. Sent twice they are the same, and report drops the repeat.
        findings = [
            FindingsMessage(run=s.change.run, advance=s.advance) for s in steps if s.advance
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
            memories[run_key(run)] = _Known(before.version + 1, step.memory)
            ending.append((step.group, replace(after, version=before.version + 1)))
        while len(memories) > _MAX_KNOWN_RUNS:
            del memories[next(iter(memories))]
        return stale + [each[0] for each in ending if not self._conclude(lane, *each)]

    def _step(self, group: _Group, loaded: Loaded, memory: Floats) -> _Step:
        run, batches = group[0].run, list(loaded.waiting)
        reader = self._reader_of(run.model, run.procedure)
        for batch in (each.batch for each in group if each.HasField("batch")):
            if reader.is_sound(batch):
                batches.append(batch)
            else:
                note_dropped_message(EMBEDDINGS.name, "malformed", run.procedure_id)
        end = next((each.end for each in group if each.HasField("end")), None)
        memory = reader.recall(loaded.memory) if loaded.memory else memory
        return _Step(group, memory, *reader.step(run, loaded.checkpoint, memory, batches, end))

    def _conclude(self, lane: Lane, group: _Group, checkpoint: Checkpoint) -> bool:
        """End the run, if it has come to that. False if its checkpoint has changed meanwhile."""
        run, outcome = group[0].run, checkpoint.outcome
        if outcome is None:
            last: FindingsMessage | None
            if failures := [each.failure for each in group if each.HasField("failure")]:
                last, tracks = FindingsMessage(run=run, failure=failures[0]), None
            else:
                last, tracks = self._finish(run, checkpoint)
            if last is None:
                return True
            # 4. Save the outcome before announcing it, since report will ask for the tracks.
            outcome = last.SerializeToString()
            self._memories[lane].pop(run_key(run), None)
            if not self._store.conclude(run, checkpoint, outcome, tracks):
                return False
        # 5. Announce it; and again at any repeat, as the first word may have been lost.
        self._bus.send(FINDINGS, lane, [FindingsMessage.FromString(outcome)])
        return True

    def _finish(
        self, run: Run, checkpoint: Checkpoint
    ) -> tuple[FindingsMessage, Tracks] | tuple[None, None]:
        """The final pass, if the end has come and no sample is missing."""
        if checkpoint.end_message is None:
            return None, None
        end = End.FromString(checkpoint.end_message)
        if checkpoint.next_index < end.stop_index:
            return None, None
        reader = self._reader_of(run.model, run.procedure)
        tracks = reader.final_pass(run, self._store.batches(run), end)
        return FindingsMessage(run=run, end=end), pack_tracks(tracks)
