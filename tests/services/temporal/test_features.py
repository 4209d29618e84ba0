"""What temporal stores when runs overlap with upgrades, expiries, erasures and each other."""

import numpy as np
import pytest

from endoparse_temporal import tables
from tests.support.temporal import END, ID, SAMPLES, SHA256, Temporal, batch, new_run


@pytest.fixture
def temporal(database):
    return Temporal(database)


def test_a_later_run_needs_only_the_stored_end(temporal):
    temporal.deliver(new_run(1), batch(0, 20), END)
    again = new_run(2, reusable_encoder_sha256=SHA256)

    temporal.deliver(again, temporal.store.position(again).stored_end)

    assert (temporal.sent[-1].run, temporal.sent[-1].end) == (again, END)
    assert temporal.store.tracks(ID, 2) == temporal.store.tracks(ID, 1) is not None
    for other in (new_run(3), new_run(3, reusable_encoder_sha256="b" * 64)):
        assert not temporal.store.position(other).HasField("stored_end")


def test_an_encoder_has_one_copy_however_often_it_runs(temporal):
    for number in (1, 2):
        temporal.deliver(new_run(number), batch(0, 20), END)

    assert np.array_equal(temporal.features(), SAMPLES.features)
    assert temporal.run_numbers(tables.FeaturesRow) == [2]
    assert temporal.run_numbers(tables.FeatureChunkRow) == [2]


@pytest.mark.parametrize("lacking", ["features", "views"])
def test_a_run_from_before_the_upgrade_gets_its_tracks_and_stores_no_features(temporal, lacking):
    temporal.deliver(new_run(1, "phantom-superseded"), batch(0, 10, lacking), batch(10, 20), END)
    assert temporal.features() is None

    temporal.deliver(new_run(2), batch(0, 20), END)
    assert temporal.store.tracks(ID, 1) == temporal.store.tracks(ID, 2) is not None


def test_a_new_run_waits_for_the_features_that_an_old_replica_left_out(temporal):
    temporal.deliver(new_run(1), batch(0, 10, "features"), batch(10, 20), END)
    assert temporal.store.position(new_run(1)).next_index == 0

    temporal.deliver(new_run(1), batch(0, 10))
    assert np.array_equal(temporal.features(), SAMPLES.features)


@pytest.mark.parametrize("removal", ["expire", "erase"])
def test_nothing_of_a_backfill_outlives_an_expiry_or_an_erasure(temporal, removal):
    temporal.deliver(new_run(1), batch(0, 20), END)
    temporal.deliver(backfill := new_run(2, is_backfill=True), batch(0, 10))

    for _ in range(2):
        getattr(temporal.store, removal)(ID)
    temporal.deliver(backfill, batch(10, 20), batch(0, 10), END)

    for table in (
        tables.BatchRow,
        tables.CheckpointRow,
        tables.FeaturesRow,
        tables.FeatureChunkRow,
    ):
        assert temporal.run_numbers(table) == []
    assert temporal.run_numbers(tables.TracksRow) == ([1] if removal == "expire" else [])


def test_a_backfill_stores_features_and_makes_no_findings_or_tracks(temporal):
    temporal.deliver(new_run(2, is_backfill=True), batch(0, 20), END)

    assert np.array_equal(temporal.features(), SAMPLES.features)
    assert [each.WhichOneof("content") for each in temporal.sent] == ["end"]
    assert temporal.run_numbers(tables.TracksRow) == []


def test_nothing_is_left_of_a_backfill_that_an_analysis_replaced(temporal):
    temporal.deliver(backfill := new_run(2, is_backfill=True), batch(0, 10))

    temporal.deliver(new_run(3), batch(0, 20), END)
    temporal.deliver(backfill, batch(10, 20))

    assert temporal.run_numbers(tables.BatchRow) == []
    assert (
        temporal.run_numbers(tables.CheckpointRow)
        == temporal.run_numbers(tables.FeaturesRow)
        == [3]
    )
