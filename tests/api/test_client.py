"""The client against a later server, whose errors have reasons that this release does not know."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.common import Failure


class LaterServer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(409)
        self.send_header("Content-Type", "application/problem+json")
        self.end_headers()
        self.wfile.write(json.dumps({"reason": "ON_HOLD", "detail": "it is on hold"}).encode())


def test_a_call_that_fails_for_an_unknown_reason_keeps_its_message():
    with HTTPServer(("127.0.0.1", 0), LaterServer) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with Client(url) as client, pytest.raises(ApiError) as raised:
            client.get("any")

    assert (raised.value.reason, raised.value.message) == (ErrorReason.INTERNAL, "it is on hold")


def test_a_procedure_that_failed_for_an_unknown_reason_keeps_its_message():
    failure = Failure.model_validate_json('{"reason": "ON_HOLD", "message": "it is on hold"}')

    assert failure == Failure(reason=ErrorReason.INTERNAL, message="it is on hold")
