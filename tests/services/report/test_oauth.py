"""A FHIR destination that gets its own tokens."""

import base64
import json
import time
import traceback
from http.server import BaseHTTPRequestHandler

import pytest
from pydantic import ValidationError

from endoparse_report.delivery.errors import DeliveryError
from endoparse_report.delivery.fhir import FhirDestination
from tests.support.receivers import HANG_UP, HttpReceiver, Post

SECRET = "hush: +/é"
CLIENT = {"client_id": "endoparse", "client_secret": SECRET, "scope": "system/*.cu openid"}


class TokenServer(HttpReceiver):
    """Behaviours are `HANG_UP`, or a status with a body. By default it numbers its tokens."""

    def __init__(self, *script):
        super().__init__(*script)
        self._handler, self.otherwise = _GrantToken, None


class _GrantToken(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        behaviour = self.server.take(Post(self.path, dict(self.headers), form))
        if behaviour != HANG_UP:
            grant = {"access_token": f"token-{len(self.server.received)}", "expires_in": 300}
            status, body = behaviour or (200, grant)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def destination(server, tokens):
    return FhirDestination(name="record", url=server.url, oauth=CLIENT | {"token_url": tokens.url})


def tokens_used(server):
    return [each.headers["authorization"].removeprefix("Bearer ") for each in server.received]


def test_a_token_is_kept_until_a_minute_before_it_expires(monkeypatch):
    with HttpReceiver() as server, TokenServer() as tokens:
        record, now = destination(server, tokens), time.time()
        for seconds in (0, 239, 241, 242):
            monkeypatch.setattr("time.time", lambda seconds=seconds: now + seconds)
            record.send(b"{}")
    assert tokens_used(server) == ["token-1", "token-1", "token-2", "token-2"]
    request = tokens.received[0]
    assert request.body == b"grant_type=client_credentials&scope=system%2F%2A.cu+openid"
    credentials = base64.b64decode(request.headers["Authorization"].removeprefix("Basic "))
    assert credentials == b"endoparse:hush%3A+%2B%2F%C3%A9"


def test_a_refused_token_is_renewed_once():
    with HttpReceiver(401, 200, 401, 401) as server, TokenServer() as tokens:
        record = destination(server, tokens)
        record.send(b"{}")
        with pytest.raises(DeliveryError, match="HTTP 401") as failed:
            record.send(b"{}")
    assert tokens_used(server) == ["token-1", "token-2", "token-2", "token-3"]
    assert not failed.value.is_retryable


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        ((401, {"error": "invalid_client", "error_description": SECRET}), "401 (invalid_client)"),
        ((400, {"error": SECRET}), "HTTP 400"),
        ((302, {}), "HTTP 302"),
        ((200, {"access_token": "hush\r\nHeader: 1"}), "no usable token"),
        ((200, [SECRET]), "no usable token"),
        (HANG_UP, "could not be reached"),
    ],
)
def test_without_a_token_nothing_is_sent_and_no_secret_is_shown(behaviour, words):
    with HttpReceiver() as server, TokenServer(behaviour) as tokens:
        record = destination(server, tokens)
        with pytest.raises(DeliveryError) as failed:
            record.send(b"{}")
        assert server.received == []
        assert record.check() == "its token server grants a token"
    assert words in failed.value.message
    assert (failed.value.is_retryable, failed.value.is_rejected) == (True, True)
    shown = "".join(traceback.format_exception(failed.value)) + repr(record)
    assert "hush" not in shown
    assert "token-2" not in shown


@pytest.mark.parametrize(
    "more", [{"url": "https://127.0.0.1:1"}, {"url": "http://127.0.0.1:1", "bearer_token": "hush"}]
)
def test_credentials_that_conflict_or_would_travel_in_the_clear_are_refused(more):
    with pytest.raises(ValidationError) as refused:
        FhirDestination(name="record", oauth=CLIENT | {"token_url": "http://127.0.0.1:1"}, **more)
    assert "hush" not in str(refused.value)
