"""A room's final pass runs on the bulk lane, and gives one outcome wherever a crash falls."""

import pytest

from endoparse_api.errors import ApiError
from endoparse_api.v1.pipeline_pb2 import End
from endoparse_runtime.errors import outage
from endoparse_runtime.messaging.bus import Lane
from endoparse_temporal import tables
from tests.support.temporal import END, ID, Temporal, batch, new_run

ROOM = new_run(1)


def contents(temporal, topic):
    return [each.WhichOneof("content") for each in temporal.topics[topic]]


def run_bulk_lane(temporal, messages=None):
    temporal.consumer.handle(Lane.BULK, messages or temporal.topics["embeddings.bulk"])


def test_the_live_lane_only_moves_the_end_and_the_outcome_follows_the_findings(database):
    temporal = Temporal(database)
    samples = [batch(index, index + 1) for index in range(20)]

    temporal.deliver(ROOM, *samples, END, lane=Lane.LIVE)
    assert temporal.store.tracks(ID, 1) is temporal.features() is None
    run_bulk_lane(temporal)

    assert contents(temporal, "findings.live") == ["advance"] * 20 + ["end"]
    assert contents(temporal, "findings.bulk") == []
    temporal.deliver(new_run(2), batch(0, 20), END)
    assert temporal.store.tracks(ID, 1) == temporal.store.tracks(ID, 2) is not None


def test_an_end_is_moved_only_once_no_sample_is_missing(database):
    temporal = Temporal(database)

    temporal.deliver(ROOM, batch(10, 20), END, lane=Lane.LIVE)
    assert contents(temporal, "embeddings.bulk") == []

    temporal.deliver(ROOM, batch(0, 10), lane=Lane.LIVE)
    assert contents(temporal, "embeddings.bulk") == ["end"]


class Crashing(Temporal):
    """Stops as it is about to write an end, and so never commits the offset of its input."""

    def send(self, topics, lane, messages):
        if any(each.HasField("end") for each in messages):
            raise outage("crashed")


def test_a_crash_before_either_write_is_made_good_by_the_repeated_message(database):
    first, second = Temporal(database), Temporal(database)
    first.deliver(ROOM, batch(0, 20), lane=Lane.LIVE)

    with pytest.raises(ApiError, match="crashed"):
        Crashing(database).deliver(ROOM, END, lane=Lane.LIVE)
    first.deliver(ROOM, END, lane=Lane.LIVE)
    with pytest.raises(ApiError, match="crashed"):
        run_bulk_lane(Crashing(database), first.topics["embeddings.bulk"])
    run_bulk_lane(second, first.topics["embeddings.bulk"])

    assert contents(second, "findings.live") == ["end"]
    assert second.run_numbers(tables.TracksRow) == second.run_numbers(tables.FeaturesRow) == [1]


@pytest.mark.parametrize("rival", ["live repeat", "other replica", "erasure"])
def test_what_happens_during_the_final_pass_leaves_at_most_one_result(database, rival):
    temporal, other = Temporal(database), Temporal(database)
    temporal.deliver(ROOM, batch(0, 20), END, lane=Lane.LIVE)
    act = {
        "live repeat": lambda: other.deliver(ROOM, END, lane=Lane.LIVE),
        "other replica": lambda: run_bulk_lane(other, temporal.topics["embeddings.bulk"]),
        "erasure": lambda: other.store.erase(ID),
    }[rival]

    def conclude_after_rival(*arguments):
        del temporal.store.conclude
        act()
        return temporal.store.conclude(*arguments)

    temporal.store.conclude = conclude_after_rival
    run_bulk_lane(temporal)

    count = int(rival != "erasure")
    assert contents(temporal, "findings.live") == ["advance"] + ["end"] * count
    assert temporal.run_numbers(tables.TracksRow) == [1] * count


def test_a_final_pass_that_fails_says_so_on_the_live_lane(database):
    temporal = Temporal(database)

    temporal.deliver(ROOM, End(stop_index=0), lane=Lane.LIVE)
    run_bulk_lane(temporal)

    assert contents(temporal, "findings.live") == ["failure"]
