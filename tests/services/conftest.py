import pytest

from endoparse_runtime.persistence.database import Database
from tests.support.servers import Postgres


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    url = (
        f"sqlite:///{tmp_path}/a.db"
        if is_sqlite
        else request.getfixturevalue("postgres").new_database()
    )
    database = Database(url)
    yield database
    database.engine.dispose()


@pytest.fixture
def database(empty_database):
    """A database with every service's tables."""
    for package in ("endoparse_ingest", "endoparse_report", "endoparse_temporal"):
        empty_database.migrate(package)
    return empty_database
