import pytest

from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.systems import Serve


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """As a new user starts it: on loopback, with no credentials."""
    with Serve(tmp_path_factory.mktemp("serve")) as running:
        yield running


@pytest.fixture
def stub(serve):
    return ProcedureServiceStub(serve.channel)


@pytest.fixture
def completed(serve, short):
    procedure_id = short.submit(serve)
    serve.report(procedure_id)
    return procedure_id
