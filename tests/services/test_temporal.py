from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from endoparse import Procedure
from endoparse.models.bundle import load_bundle
from endoparse_api.v1.pipeline_pb2 import EmbeddingBatch, End, Run
from endoparse_runtime.wire import packed, tracks_message
from endoparse_temporal.reading import RunReader
from endoparse_temporal.store import Checkpoint, OvertakenError, Store

BUNDLE = load_bundle("phantom")
READER = RunReader(BUNDLE, Procedure.COLONOSCOPY, 60)
RUN = Run(procedure_id="00000000-0000-0000-0000-000000000001", number=1, sample_rate_hz=5)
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
        embeddings=packed(EMBEDDINGS[start:stop][recorded]),
        probabilities=packed(PROBABILITIES[start:stop][recorded]),
    )


def read(batches):
    """Each in a step of its own. Gives the checkpoint, the changes and the final tracks."""
    checkpoint, stored, changes = Checkpoint(0), {}, []
    for each in batches:
        waiting = [stored.pop(i) for i in list(stored) if i >= checkpoint.next_index]
        checkpoint, kept, advance = READER.step(RUN, checkpoint, [*waiting, each], END)
        stored |= kept
        changes += advance.changes if advance else []
    return checkpoint, changes, tracks_message(READER.final_pass(RUN, sorted(stored.items()), END))


@st.composite
def deliveries(draw):
    """Every sample twice, cut into batches in two ways, and all in any order."""
    cuts = [sorted({0, COUNT} | draw(st.sets(st.integers(1, COUNT - 1), max_size=6))) for _ in "12"]
    return draw(st.permutations([pair for each in cuts for pair in pairwise(each)]))


@settings(max_examples=40)
@given(deliveries())
def test_order_overlap_and_repeats_change_nothing(ranges):
    assert read([batch(*each) for each in ranges]) == read([batch(0, COUNT)])


def test_a_hole_holds_the_position_back_and_says_where_it_ends(database):
    store = Store(database)

    def deliver(start, stop):
        before, waiting = store.load(RUN)
        after, kept, _ = READER.step(RUN, before, [*waiting, batch(start, stop)], None)
        store.save(RUN, before, after, kept)
        position = store.position(RUN)
        return position.next_index, position.hole_until_index, position.resume_state

    assert deliver(0, 10) == (10, 0, b"after 10")
    assert deliver(25, 40) == (10, 25, b"after 10")
    assert deliver(8, 30) == (40, 0, b"after 40")


@pytest.mark.parametrize("saves_before", [0, 1])
def test_a_consumer_that_has_been_overtaken_cannot_save(database, saves_before):
    store = Store(database)
    for _ in range(saves_before):
        store.save(RUN, Checkpoint(0), Checkpoint(5), {})
    stale, _ = store.load(RUN)
    store.save(RUN, stale, replace(stale, next_index=30), {})

    with pytest.raises(OvertakenError):
        store.save(RUN, stale, replace(stale, next_index=10), {5: batch(5, 10)})

    assert store.position(RUN).next_index == 30
    assert list(store.batches(RUN)) == []


def test_a_consumer_cannot_save_what_was_erased_since_it_read(database):
    store = Store(database)
    stale, _ = store.load(RUN)
    store.erase(RUN.procedure_id)

    with pytest.raises(OvertakenError):
        store.save(RUN, stale, replace(stale, next_index=10), {})

    assert store.load(RUN) is None
