"""What an error looks like, over HTTP and over gRPC."""

from contextlib import contextmanager

import grpc
import pytest

from endoparse_api import ApiError


def assert_problem(answer, status, reason, words=""):
    assert answer.headers["Content-Type"] == "application/problem+json"
    problem = answer.json()
    assert (answer.status_code, problem["status"], problem["reason"]) == (status, status, reason)
    assert words in problem["detail"]


@contextmanager
def refused(code, reason):
    with pytest.raises(grpc.RpcError) as raised:
        yield
    assert (raised.value.code().name, ApiError.from_rpc_error(raised.value).reason) == (
        code,
        reason,
    )
