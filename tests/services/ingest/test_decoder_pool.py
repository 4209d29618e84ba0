"""Background decoding gives way to live rooms, and idle decoder processes are reused."""

import os
import threading
from contextlib import nullcontext
from pathlib import Path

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


def process_id(_):
    yield os.getpid()


def test_a_burst_of_calls_keeps_its_processes_until_they_go_unused(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pool = DecoderPool(Supervisor())

    def burst():
        streams = [pool.stream(process_id, NoRecording()) for _ in range(3)]
        process_ids = {next(each) for each in streams}
        assert [list(each) for each in streams] == [[]] * 3
        return process_ids

    first = burst()
    pool.end_spare_processes()
    assert burst() == first
    pool.end_spare_processes(idle_seconds=0)
    assert sum(Path(f"/proc/{each}").exists() for each in first) == 2
