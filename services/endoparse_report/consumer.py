"""From the findings topics into the database."""

import time

from endoparse_api.errors import ApiError
from endoparse_api.v1.pipeline_pb2 import FindingsMessage
from endoparse_report.authoring import Authoring
from endoparse_report.events import Events
from endoparse_report.runs import Runs
from endoparse_runtime import metrics
from endoparse_runtime.bus import Lane, by_run
from endoparse_runtime.ids import is_gone
from endoparse_runtime.rpc_server import api_error_of
from endoparse_runtime.wire import failure_of


class Consumer:
    def __init__(self, runs: Runs, events: Events, authoring: Authoring) -> None:
        self._runs, self._events, self._authoring = runs, events, authoring

    def handle(self, lane: Lane, messages: list[FindingsMessage]) -> None:
        for group in by_run(messages):
            try:
                self._read(lane, group)
            except ApiError as error:
                if not is_gone(error):
                    raise

    def _read(self, lane: Lane, messages: list[FindingsMessage]) -> None:
        run = messages[0].run
        try:
            if advances := [each.advance for each in messages if each.HasField("advance")]:
                self._events.store(run, advances)
                for advance in advances:
                    metrics.DELAY.labels(lane).observe(time.time() - advance.taken_epoch_seconds)
            for message in messages:
                if message.HasField("end"):
                    self._authoring.conclude(run, message.end)
                elif message.HasField("failure"):
                    self._runs.fail(run, message.failure)
        except Exception as error:
            failure = api_error_of(error)
            # An end that temporal knows nothing of is a stray message, and no cause to fail.
            if failure.is_outage or is_gone(failure):
                raise
            self._runs.fail(run, failure_of(failure))
