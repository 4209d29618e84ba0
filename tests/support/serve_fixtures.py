"""The two `serve` processes that the tests of every service share."""

import pytest

from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.receivers import MllpReceiver
from tests.support.systems import ADMIN_KEY, Serve


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """As a new user starts it: on loopback, with no credentials."""
    with Serve(tmp_path_factory.mktemp("serve")) as running:
        yield running


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """One that asks for credentials, and sends each report to its `engine`."""
    with MllpReceiver() as engine:
        settings = {"admin_key": ADMIN_KEY, "destinations": [engine.settings(when="completed")]}
        with Serve(tmp_path_factory.mktemp("hospital"), **settings) as running:
            running.engine = engine
            yield running


@pytest.fixture
def stub(serve):
    return ProcedureServiceStub(serve.channel)


@pytest.fixture
def completed(serve, short):
    procedure_id = short.submit(serve)
    serve.report(procedure_id)
    return procedure_id
