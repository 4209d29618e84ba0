"""Reads the findings topics, and stores each run's live findings and outcome."""

from functools import partial
from itertools import chain

from endoparse_api.errors import ApiError
from endoparse_api.v1.pipeline_pb2 import FindingsMessage, Run
from endoparse_api.v1.procedures_pb2 import Failure
from endoparse_report.components import Components
from endoparse_runtime.errors import is_not_found, to_api_error
from endoparse_runtime.messaging.bus import FINDINGS, Lane, group_by_run, process_isolating_failures
from endoparse_runtime.messaging.serialization import failure_message


class Consumer:
    def __init__(self, components: Components) -> None:
        self._runs, self._events, self._authoring = (
            components.runs,
            components.events,
            components.authoring,
        )
        self._delays, self._backfills = components.delays, components.backfills
        self._bus = components.bus

    def handle(self, lane: Lane, messages: list[FindingsMessage]) -> None:
        process_isolating_failures(group_by_run(messages), partial(self._store, lane), self._fail)

    def _store(self, lane: Lane, groups: list[list[FindingsMessage]]) -> None:
        advancing = [[each for each in group if each.HasField("advance")] for group in groups]
        self._events.store([group for group in advancing if group])
        self._delays.observe(lane, [each.advance.taken_epoch_seconds for each in chain(*advancing)])
        for each in chain(*groups):
            if each.HasField("end") and lane is Lane.LIVE:
                # The bulk lane builds a room's report, so that no other room waits for that. The
                # room's findings have been stored by now, and its offset is not yet committed.
                self._bus.send(FINDINGS, Lane.BULK, [each])
            elif each.HasField("end") and each.run.is_backfill:
                self._backfills.end(each.run)
            elif each.HasField("end"):
                self._authoring.conclude(each.run, each.end)
            elif each.HasField("failure"):
                self._record_failure(each.run, each.failure)

    def _record_failure(self, run: Run, failure: Failure) -> None:
        if run.is_backfill:
            self._backfills.end(run, failure)
        else:
            self._runs.fail(run, failure)

    def _fail(self, group: list[FindingsMessage], error: Exception) -> None:
        failure = to_api_error(error)
        if failure.is_outage:
            raise failure
        try:
            # NOT_FOUND means a stray end message for a run that temporal does not have.
            if not is_not_found(failure):
                self._record_failure(group[0].run, failure_message(failure))
        except ApiError as later:
            if not is_not_found(later):
                raise
