"""A lease through kills, freezes and takeovers, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from endoparse_api.v1.internal_pb2 import ClaimRunRequest
from endoparse_ingest.jobs.job_queue import JobQueue, enqueue
from endoparse_ingest.tables import VideoRow
from endoparse_runtime.messaging.bus import Lane
from endoparse_runtime.persistence import leases
from endoparse_runtime.persistence.leases import Lease, release_all
from endoparse_runtime.persistence.rows import fetch_first

KEY, OTHER_KEY = ({"procedure_id": "a", "digest": digest} for digest in ("one", "other"))
SECONDS = 30


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=1000.0)
    monkeypatch.setattr(leases, "time", SimpleNamespace(time=lambda: clock.seconds))
    return clock


@pytest.fixture
def call(database):
    """Runs a function in a transaction of its own, as a replica would."""

    def call(function, *args, **kwargs):
        with database.writing() as connection:
            return function(connection, *args, **kwargs)

    call(sa.Connection.execute, sa.insert(VideoRow), [KEY, OTHER_KEY])
    return call


def acquire(call, key=KEY, **options):
    return call(Lease.acquire, VideoRow, key, SECONDS, **options)


def stored(call):
    return call(fetch_first, sa.select(VideoRow).filter_by(**KEY))


def test_a_row_has_one_holder_until_it_is_released(call):
    lease = acquire(call)
    assert (stored(call).is_leased, acquire(call)) == (True, None)
    assert acquire(call, OTHER_KEY)

    assert call(lease.release, size_bytes=5)

    assert (stored(call).is_leased, stored(call).size_bytes) == (False, 5)
    assert not call(lease.renew)
    assert acquire(call)


def test_the_lease_of_a_killed_holder_lasts_from_its_last_renewal(call, clock):
    lease = acquire(call)
    clock.seconds += SECONDS - 1
    assert call(lease.renew)

    clock.seconds += SECONDS - 1
    assert acquire(call) is None
    clock.seconds += 1
    assert acquire(call)


def test_a_frozen_holder_goes_on_if_nobody_took_over(call, clock):
    lease = acquire(call)
    clock.seconds += 10 * SECONDS

    assert call(lease.renew)
    assert acquire(call) is None


@pytest.mark.parametrize("force", [False, True], ids=["expired", "forced"])
def test_a_holder_that_was_replaced_can_change_nothing(call, clock, force):
    old = acquire(call)
    clock.seconds += 1 if force else SECONDS
    new = acquire(call, force=force)
    before = stored(call)
    clock.seconds += 1

    assert not call(old.renew, size_bytes=1)
    assert not call(old.release, size_bytes=1)
    call(old.delete_row)

    assert stored(call) == before
    assert call(new.renew)
    assert stored(call) != before


def test_a_deleted_row_cannot_be_leased(call):
    lease = acquire(call)

    call(lease.delete_row)

    assert (call(lease.renew), acquire(call, force=True)) == (False, None)


def test_a_restart_can_free_every_row_at_once(call):
    assert all(acquire(call, key) for key in (KEY, OTHER_KEY))

    call(release_all, VideoRow)

    assert all(acquire(call, key) for key in (KEY, OTHER_KEY))


def test_one_of_many_replicas_that_ask_together_gets_the_lease(call):
    together = Barrier(6)

    def ask(_):
        together.wait()
        return acquire(call)

    with ThreadPoolExecutor(together.parties) as pool:
        assert sum(map(bool, pool.map(ask, range(together.parties)))) == 1


def test_a_frozen_worker_cannot_finish_the_job_that_another_took_over(call, database, clock):
    call(enqueue, ClaimRunRequest(run={"procedure_id": "a", "number": 1}), Lane.BULK)
    frozen, other = JobQueue(database, SECONDS), JobQueue(database, SECONDS)
    first = frozen.claim(Lane.BULK)
    assert other.claim(Lane.BULK) is None
    clock.seconds += SECONDS
    second = other.claim(Lane.BULK)

    frozen.renew()
    frozen.release(first, is_done=True)
    other.renew()

    assert (first.is_held, second.is_held) == (False, True)
