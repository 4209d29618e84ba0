import os

import pytest
from hypothesis import settings

from endoparse import Analyzer

# Workers share the cores, and idle OpenMP threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
# The tests' Java programs run briefly, and the optimising compiler is busy for minutes at a start.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.cases", "tests.support.keycloak", "tests.support.serve_fixtures"]


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests on servers spend much of their time waiting."""
    return min(os.cpu_count() + 1, 8)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers go to one worker, which starts them once."""
    for item in items:
        if item.path.parent.name in ("cluster", "web"):
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
        elif {"serve", "hospital"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("serve"))


@pytest.fixture(scope="session")
def starter():
    return Analyzer("starter")


@pytest.fixture(scope="session")
def phantom():
    return Analyzer("phantom")
