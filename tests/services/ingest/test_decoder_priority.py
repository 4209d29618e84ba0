"""Background decoding gives way to live rooms, and no other work does."""

import os
import threading
from contextlib import nullcontext

from endoparse_ingest.decoding.process_pool import DecoderPool
from endoparse_runtime.supervisor import Supervisor
from tests.support.checkout import ROOT


class NoRecording(nullcontext):
    def raise_read_error(self):
        pass


def second_thread_ids(_):
    """Work for a decoder process. FFmpeg too decodes on threads other than the first."""
    thread = threading.Thread(target=threading.Event().wait, daemon=True)
    thread.start()
    yield from [thread.native_id] * 2


def niceness(thread_id):
    return os.getpriority(os.PRIO_PROCESS, thread_id)


def test_only_background_work_beside_a_room_is_lowered(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    rooms, normal = [], niceness(0)
    pool = DecoderPool(Supervisor(), lambda: bool(rooms))

    background = pool.stream_in_background(second_thread_ids, NoRecording())
    assert niceness(next(background)) == normal
    rooms.append("a room")
    assert [niceness(each) for each in background] == [max(normal, 10)]

    assert [niceness(each) for each in pool.stream(second_thread_ids, NoRecording())] == [
        normal
    ] * 2
