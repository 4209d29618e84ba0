"""From the embeddings topics to the findings topics, with a checkpoint between."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache

from endoparse.timeline.labels import Procedure
from endoparse_api.v1.internal_pb2 import Tracks
from endoparse_api.v1.pipeline_pb2 import (
    EmbeddingBatch,
    EmbeddingsMessage,
    End,
    FindingsMessage,
    Run,
)
from endoparse_runtime import metrics
from endoparse_runtime.bus import EMBEDDINGS, FINDINGS, Lane, by_run, drop
from endoparse_runtime.lifetime import is_outage
from endoparse_runtime.logs import about
from endoparse_runtime.rpc_server import api_error_of
from endoparse_runtime.surroundings import Surroundings
from endoparse_runtime.wire import failure_of, tracks_message
from endoparse_temporal.reading import RunReader
from endoparse_temporal.store import Checkpoint, OvertakenError, Store

_log = logging.getLogger(__name__)


class Consumer:
    """It keeps nothing of a run in memory, so a rebalance has nothing to hand over."""

    def __init__(self, around: Surroundings, store: Store) -> None:
        self._bus, self._store = around.bus, store
        catalog, max_outside_seconds = around.catalog, around.settings.max_outside_seconds

        @cache
        def reader_of(model: str, procedure: str) -> RunReader:
            return RunReader(catalog.pinned(model), Procedure(procedure), max_outside_seconds)

        self._reader_of = reader_of

    def handle(self, lane: Lane, messages: list[EmbeddingsMessage]) -> None:
        for group in by_run(messages):
            while not self._try(lane, group):
                _log.info(
                    "another consumer got there first", extra=about(group[0].run.procedure_id)
                )

    def _try(self, lane: Lane, messages: list[EmbeddingsMessage]) -> bool:
        with suppress(OvertakenError):
            self._commit(lane, messages[0].run, messages)
            return True
        return False

    def _commit(self, lane: Lane, run: Run, messages: list[EmbeddingsMessage]) -> None:
        """A crash between any two steps leads only to their being done again."""
        # 1. Read the checkpoint. An erased run has none, and stays erased.
        loaded = self._store.load(run)
        if loaded is None:
            return
        checkpoint, waiting = loaded
        outcome = checkpoint.outcome
        if outcome is None:
            last, tracks = None, None
            if failures := [each.failure for each in messages if each.HasField("failure")]:
                last = FindingsMessage(run=run, failure=failures[0])
            try:
                if last is None:
                    checkpoint = self._advance(lane, run, checkpoint, waiting, messages)
                    last, tracks = self._finish(run, checkpoint)
            except Exception as error:
                if is_outage(error) or isinstance(error, OvertakenError):
                    raise
                last = FindingsMessage(run=run, failure=failure_of(api_error_of(error)))
            if last is None:
                return
            # 4. Save the outcome before announcing it, since report will ask for the tracks.
            outcome = last.SerializeToString()
            self._store.conclude(run, checkpoint, outcome, tracks)
        # 5. Announce it; and again at any repeat, as the first word may have been lost.
        self._bus.send(FINDINGS, lane, [FindingsMessage.FromString(outcome)])
        # 6. The bus commits the offsets.

    def _advance(
        self,
        lane: Lane,
        run: Run,
        before: Checkpoint,
        waiting: list[EmbeddingBatch],
        messages: list[EmbeddingsMessage],
    ) -> Checkpoint:
        reader, batches = self._reader_of(run.model, run.procedure), list(waiting)
        for batch in (each.batch for each in messages if each.HasField("batch")):
            if reader.is_sound(batch):
                batches.append(batch)
            else:
                drop(EMBEDDINGS.name, "malformed", run.procedure_id)
        end = next((each.end for each in messages if each.HasField("end")), None)
        after, kept, advance = reader.step(run, before, batches, end)
        # 2. Send the findings. Sent twice they are the same, and report drops the repeat.
        if advance:
            self._bus.send(FINDINGS, lane, [FindingsMessage(run=run, advance=advance)])
        # 3. Save the state, the position and the embeddings in one transaction.
        self._store.save(run, before, after, kept)
        metrics.SAMPLES.labels("temporal", lane).inc(after.next_index - before.next_index)
        return replace(after, version=before.version + 1)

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
        return FindingsMessage(run=run, end=end), tracks_message(tracks)
