"""The gateway in front of a fake report service, which fails in the ways that a test scripts."""

import queue
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import httpx
import pytest

from endoparse_api import ApiError, ErrorReason
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1 import procedures_pb2_grpc as api_grpc
from endoparse_gateway import service
from endoparse_runtime.settings import ServiceSettings
from tests.support.problems import assert_problem
from tests.support.processes import free_port

ID = str(uuid.uuid4())
EVENTS = f"/v1/procedures/{ID}/events"
FINDINGS = api.Event(id="1.2000", findings={"at_seconds": 2})
OUTCOME = api.Event(id="1.end", outcome={"state": "completed", "latest_revision": 1})
OUTAGE = ApiError(ErrorReason.UNAVAILABLE, "the database is not answering")


class FakeReportService:
    """`watch` is the generator of events. It may yield an `ApiError`, which ends the call."""

    def __init__(self):
        self.state, self.error, self.watch = "processing", None, None

    def GetProcedure(self, request, context):  # noqa: N802
        if self.error:
            context.abort_with_status(self.error.grpc_status)
        fields = {"created_at": {}, "progress": {}, "match": "matched"}
        return api.Procedure(id=ID, procedure="egd", state=self.state, **fields)

    def WatchProcedure(self, request, context):  # noqa: N802
        for event in self.watch(request, context):
            if isinstance(event, ApiError):
                context.abort_with_status(event.grpc_status)
            yield event

    def __getattr__(self, name):
        """Registering a servicer looks up every method, although no test calls the others."""


@pytest.fixture(scope="module")
def running():
    fake, server = FakeReportService(), grpc.server(ThreadPoolExecutor(4))
    api_grpc.add_ProcedureServiceServicer_to_server(fake, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    addresses = {"report_address": address, "ingest_address": address}
    settings = ServiceSettings(port=free_port(), grpc_port=0, **addresses)
    supervisor, urls = SimpleNamespace(is_stopping=False), queue.Queue()
    arguments = (settings, supervisor, lambda url, _: urls.put(url))
    gateway = threading.Thread(target=service.run, args=arguments, daemon=True)
    gateway.start()
    with httpx.Client(base_url=urls.get(timeout=60), timeout=30) as http:
        yield fake, http
    supervisor.is_stopping = True
    gateway.join()
    server.stop(None)


@pytest.fixture
def fake(running):
    running[0].__init__()
    return running[0]


@pytest.fixture
def http(running):
    return running[1]


def event_ids(response):
    return [line.removeprefix("id: ") for line in response.iter_lines() if line.startswith("id: ")]


@pytest.mark.parametrize("before", [[], [FINDINGS]], ids=["at once", "after an event"])
def test_the_events_of_a_finished_procedure_give_503_if_they_are_cut_off(fake, http, before):
    """A 204 would tell a browser that it has every event, and it would not connect again."""
    fake.state, fake.watch = "completed", lambda *_: [*before, OUTAGE]

    assert_problem(http.get(EVENTS), 503, "UNAVAILABLE")


def test_a_live_stream_that_is_cut_off_ends_cleanly_and_can_be_resumed(fake, http):
    fake.watch = lambda request, _: (
        [OUTCOME] if request.last_event_id == FINDINGS.id else [FINDINGS, OUTAGE]
    )

    assert event_ids(http.get(EVENTS)) == [FINDINGS.id]
    assert event_ids(http.get(EVENTS, headers={"Last-Event-ID": FINDINGS.id})) == [OUTCOME.id]


def test_a_finished_procedure_with_no_more_events_gives_204(fake, http):
    fake.state, fake.watch = "completed", lambda *_: []

    assert http.get(EVENTS, headers={"Last-Event-ID": OUTCOME.id}).status_code == 204


def test_an_error_before_the_stream_starts_is_a_problem_response(fake, http):
    assert_problem(http.get(EVENTS, headers={"Last-Event-ID": "x"}), 422, "INVALID_ARGUMENT")
    fake.error = ApiError(ErrorReason.NOT_FOUND, "there is no such procedure")
    assert_problem(http.get(EVENTS), 404, "NOT_FOUND")


def test_a_quiet_stream_is_kept_alive_and_is_not_buffered(fake, http, monkeypatch):
    monkeypatch.setattr("fastapi.routing._PING_INTERVAL", 0.05)
    has_pinged = threading.Event()
    fake.watch = lambda *_: has_pinged.wait(30) and [OUTCOME]

    with http.stream("GET", EVENTS) as response:
        lines = response.iter_lines()
        assert next(lines).startswith(":")
        has_pinged.set()
        assert "event: outcome" in list(lines)
    assert response.headers["X-Accel-Buffering"] == "no"
    assert response.headers["Cache-Control"] == "no-store"


def test_a_client_that_hangs_up_ends_the_call_and_is_no_error(fake, http, caplog):
    ended = threading.Semaphore(0)

    def flood(request, context):
        context.add_callback(ended.release)
        while context.is_active():
            yield FINDINGS

    fake.watch = flood
    for _ in range(10):
        with http.stream("GET", EVENTS) as response:
            next(response.iter_lines())
        assert ended.acquire(timeout=30)

    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_client_that_hangs_up_during_a_replay_is_no_error(fake, http, caplog):
    fake.state, fake.watch = "completed", lambda *_: [FINDINGS] * 500

    for _ in range(10):
        with http.stream("GET", EVENTS) as response:
            next(response.iter_lines())

    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_an_unknown_reason_from_a_later_service_keeps_its_message(fake, http):
    fake.error = ApiError("ON_HOLD", "the procedure is on hold")

    assert_problem(http.get(f"/v1/procedures/{ID}"), 500, "INTERNAL", "the procedure is on hold")
