"""Live rooms share each message, encoder call and transaction, and files give way to them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import takewhile

from endoparse_api import LiveClient
from endoparse_api.v1.pipeline_pb2 import FramesMessage
from tests.support.processes import eventually


def findings(cluster, procedure_id):
    events = cluster.events(procedure_id)
    return [data for _, name, data in events if name == "findings"]


@contextmanager
def sending_slowly(cluster, room, frames):
    """From a thread, because files run freely if the room falls silent during a slow step."""
    is_over = threading.Event()

    def send():
        with LiveClient(cluster.channel, room, cluster.token) as live:
            for frame in takewhile(lambda _: not is_over.wait(0.3), frames):
                live.send(*frame)

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            is_over.set()
        sending.result()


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
        url = f"/v1/procedures/{room}/analyses"
        cluster.http.post(url, json={"from_video": True}).raise_for_status()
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


def test_a_file_that_is_held_back_notices_a_hole_before_its_window_is_full(
    cluster, live_frames, short
):
    """This ingest finds every room late, so it sends a file's samples as slowly as it can."""
    slow = {"live_delay_seconds": 1e-6, "window_samples": 512, "max_message_bytes": 40_000}
    room = cluster.submit(None)

    cluster["ingest"].kill()
    with (
        cluster.replica("ingest", grpc_port=cluster["ingest"].port, **slow) as ingest,
        sending_slowly(cluster, room, live_frames),
    ):
        eventually(lambda: cluster.client.get(room).progress.done_seconds)
        procedure_id = short.submit(cluster)
        eventually(lambda: cluster.client.get(procedure_id).progress.done_seconds)
        # A message from far ahead makes temporal report that those before it are lost.
        ahead = FramesMessage.FromString(cluster.topics.read("frames.bulk", procedure_id)[0].value)
        ahead.batch.samples.first_index = 1000
        cluster.topics.write("frames.bulk", procedure_id, [ahead.SerializeToString()])

        eventually(lambda: ingest.count("endoparse_replays", cause="hole"))

        sent = ingest.count("endoparse_samples", lane="bulk")
        cluster.client.delete(procedure_id)
    assert sent < 5 * short.report.duration_seconds
