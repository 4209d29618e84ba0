"""Live rooms share each message, encoder call and transaction, and files give way to them."""

from contextlib import ExitStack

from endoparse_api import LiveClient
from tests.support.processes import eventually


def findings(cluster, procedure_id):
    events = cluster.events(procedure_id)
    return [data for _, name, data in events if name == "findings"]


def test_rooms_that_run_together_get_what_each_gets_alone(cluster, live_frames):
    rooms = {cluster.submit(None): live_frames[start:][:200] for start in (0, 100, 200)}

    with ExitStack() as stack:
        clients = [
            stack.enter_context(LiveClient(cluster.channel, room, cluster.token)) for room in rooms
        ]
        for frames in zip(*rooms.values(), strict=True):
            for client, frame in zip(clients, frames, strict=True):
                client.send(*frame)
    together = [(cluster.report(room), findings(cluster, room)) for room in rooms]

    assert len({str(each) for each in together}) == 3
    for room, (report, live) in zip(rooms, together, strict=True):
        cluster.http.post(f"/v1/procedures/{room}/analyses").raise_for_status()
        assert cluster.finished(room).latest_revision == 2
        assert cluster.client.report(room, 2).segments == report.segments
        assert findings(cluster, room) == live


def test_a_file_is_held_back_while_a_room_is_live(cluster, live_frames, short):
    def held_seconds():
        return cluster["ingest"].count("endoparse_held_back_seconds")

    room, frames = cluster.submit(None), iter(live_frames)
    with LiveClient(cluster.channel, room, cluster.token) as live:
        eventually(
            lambda: live.send(*next(frames)) or cluster.client.get(room).progress.done_seconds
        )
        before_seconds, procedure_id = held_seconds(), short.submit(cluster)
        eventually(lambda: live.send(*next(frames)) or held_seconds() > before_seconds + 1)

    assert cluster.report(procedure_id) == short.report
