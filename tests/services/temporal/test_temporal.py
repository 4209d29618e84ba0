from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from endoparse import Procedure
from endoparse.models.bundle import load_bundle
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, End, Run
from endoparse_runtime.messaging.serialization import pack_floats, pack_tracks
from endoparse_temporal import run_processor, tables
from endoparse_temporal.run_processor import RunProcessor
from endoparse_temporal.store import Change, Checkpoint, CheckpointStore, StoredMemory

BUNDLE = load_bundle("phantom")
PROCESSOR = RunProcessor(BUNDLE, Procedure.COLONOSCOPY, 60)
RUN = Run(procedure_id="00000000-0000-0000-0000-000000000001", number=1, sample_rate_hz=5)
OTHER_RUN = Run(procedure_id="00000000-0000-0000-0000-000000000002", number=1, sample_rate_hz=5)
COUNT = 40
END = End(stop_index=COUNT, end_seconds=COUNT / 5)
RECORDED = np.arange(COUNT) // 4 != 5
_random = np.random.default_rng(0)
EMBEDDINGS = _random.normal(0, 4, (COUNT, BUNDLE.manifest.encoder.embedding_size))
PROBABILITIES = _random.random((COUNT, len(BUNDLE.manifest.encoder.labels)))


def batch(start, stop):
    recorded = RECORDED[start:stop]
    samples = {
        "first_index": start,
        "recorded": recorded.tolist(),
        "sharpness": range(start, stop),
        "crops": [0, 0, 1, 1] * (stop - start),
        "resume_state": b"after %d" % stop,
    }
    return EmbeddingBatch(
        samples=samples,
        embeddings=pack_floats(EMBEDDINGS[start:stop][recorded]),
        probabilities=pack_floats(PROBABILITIES[start:stop][recorded]),
    )


def read(batches):
    """Process each batch in its own step. Return the checkpoint, memory, changes and tracks."""
    checkpoint, stored, changes = Checkpoint(0), {}, []
    memory = PROCESSOR.restore_memory(StoredMemory(b"", []))
    for each in batches:
        waiting = [stored.pop(i) for i in list(stored) if i >= checkpoint.next_index]
        change, advance = PROCESSOR.step(RUN, checkpoint, memory, [*waiting, each], END)
        checkpoint, kept = change.after, change.batches
        stored |= kept
        changes += advance.changes if advance else []
    tracks = pack_tracks(
        PROCESSOR.final_pass(PROCESSOR.join(RUN, sorted(stored.items()), END).encoded)
    )
    return replace(checkpoint, memory_lag_samples=0), pack_floats(memory), changes, tracks


@st.composite
def deliveries(draw):
    """Every sample twice, cut into batches in two ways, and all in any order."""
    cuts = [sorted({0, COUNT} | draw(st.sets(st.integers(1, COUNT - 1), max_size=6))) for _ in "12"]
    return draw(st.permutations([pair for each in cuts for pair in pairwise(each)]))


@settings(max_examples=40)
@given(deliveries())
def test_order_overlap_and_repeats_change_nothing(ranges):
    assert read([batch(*each) for each in ranges]) == read([batch(0, COUNT)])


def loaded(store, run=RUN):
    """Load the run as a consumer that has nothing cached."""
    return store.load([run], [0])[0]


def deliver(store, start, stop):
    before, waiting, stored = loaded(store)
    step = PROCESSOR.step(
        RUN, before, PROCESSOR.restore_memory(stored), [*waiting, batch(start, stop)], None
    )
    assert store.save([step.change]) == [True]
    return step.change


def moved(run, before, next_index, batches=()):
    return Change(run, before, replace(before, next_index=next_index), dict(batches))


def test_a_hole_holds_the_position_back_and_says_where_it_ends(database):
    store = CheckpointStore(database)

    def position_after(start, stop):
        deliver(store, start, stop)
        position = store.position(RUN)
        return position.next_index, position.hole_until_index, position.resume_state

    assert position_after(0, 10) == (10, 0, b"after 10")
    assert position_after(25, 40) == (10, 25, b"after 10")
    assert position_after(8, 30) == (40, 0, b"after 40")


def test_another_consumer_recalls_the_memory_though_it_is_seldom_stored(database, monkeypatch):
    monkeypatch.setattr(run_processor, "_MAX_MEMORY_LAG_SAMPLES", 8)
    store, writes = CheckpointStore(database), 0

    for stop in range(2, COUNT + 1, 2):
        writes += deliver(store, max(0, stop - 3), stop).memory is not None
        assert (
            pack_floats(PROCESSOR.restore_memory(loaded(store).memory)) == read([batch(0, stop)])[1]
        )

    assert writes == 4
    assert store.load([RUN], [COUNT // 2])[0].memory is None


@pytest.mark.parametrize("saves_before", [0, 1])
def test_a_consumer_that_has_been_overtaken_saves_only_its_other_runs(database, saves_before):
    store = CheckpointStore(database)
    for _ in range(saves_before):
        store.save([moved(RUN, Checkpoint(0), 5), moved(OTHER_RUN, Checkpoint(0), 5)])
    stale, other = (loaded(store, run).checkpoint for run in (RUN, OTHER_RUN))
    store.save([moved(RUN, stale, 30)])

    batches = {5: batch(5, 10)}
    are_saved = store.save([moved(RUN, stale, 10, batches), moved(OTHER_RUN, other, 10, batches)])

    assert are_saved == [False, True]
    assert not store.conclude(RUN, stale, b"an outcome", None)
    assert [store.position(run).next_index for run in (RUN, OTHER_RUN)] == [30, 10]
    for run, expected in ((RUN, {}), (OTHER_RUN, batches)):
        with store.batches(run) as stored:
            assert dict(stored) == expected


def test_a_consumer_cannot_save_what_was_erased_since_it_read(database):
    store = CheckpointStore(database)
    stale = loaded(store).checkpoint
    store.erase(RUN.procedure_id)

    assert store.save([moved(RUN, stale, 10)]) == [False]
    assert loaded(store) is None


def test_a_run_that_was_in_flight_in_the_first_tables_goes_on(database):
    checkpoint, memory, *_ = read([batch(0, 10)])
    row = {k: v for k, v in vars(checkpoint).items() if k != "memory_lag_samples"}
    row |= {"procedure_id": RUN.procedure_id, "run_number": 1, "version": 1, "memory": memory}
    with database.writing() as connection:
        connection.exec_driver_sql("ALTER TABLE temporal_checkpoints DROP memory_lag_samples")
        for table in ("features", "feature_chunks", "expiries"):
            connection.exec_driver_sql(f"DROP TABLE temporal_{table}")
        connection.exec_driver_sql("UPDATE endoparse_temporal_version SET version_num = '1'")
        connection.execute(sa.insert(tables.CheckpointRow), row)

    database.migrate("endoparse_temporal")
    deliver(store := CheckpointStore(database), 10, COUNT)

    assert pack_floats(PROCESSOR.restore_memory(loaded(store).memory)) == read([batch(0, COUNT)])[1]
