"""How long a reviewer waits for a picture, a clip and moving video in a full-length recording.

    python -m benchmarks.review [--minutes 30] [--repeats 3] [--only storage|page]

The video is that of `benchmarks.speed` with keyframes 8 s apart. Eight seconds are encoded and then
repeated to length. It is kept in ~/.cache/endoparse-benchmarks, and takes 2.7 GB. To save time, the
server analyses only its last four minutes for the page. It needs `make servers`.
"""

import argparse
import io
import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import av
from playwright.sync_api import expect, sync_playwright

from benchmarks import speed
from endoparse.redaction.plan import Cut, Plan
from endoparse.redaction.writer import write_review
from endoparse.settings import Settings
from endoparse.timeline.timeline import Period
from endoparse.video.pixels.screen import Box
from endoparse.video.samples.from_recording import jpegs_at
from endoparse_ingest.media.keyframes import changed_keyframes
from endoparse_ingest.recordings.stored_recording import StoredRecording, keyframes_key
from endoparse_ingest.tables import ChunkRow, PartRow, RecordingKind, RecordingRow
from endoparse_runtime.persistence.object_storage import CHUNK_BYTES, open_storage
from tests.support import servers
from tests.support.systems import Serve

FOLDER = Path.home() / ".cache" / "endoparse-benchmarks"
PIECE_SECONDS, ANALYSED_SECONDS, FAST_SECONDS = 8, 240, 20
CROP = Box(560 / 1920, 0, 1910 / 1920, 1)
MAX_LATE_RATIO, MAX_READ_SHARE, MAX_CLICK_RATIO = 1.2, 0.02, 0.5
# At 4x, a frame that stays this long has covered a second of video.
STALL_SECONDS = 0.25
TIMEOUT_MS = 300_000

# Notes each frame that the video presents, and each press of the mouse.
WATCH = """() => {
  const video = document.querySelector("video");
  window.shown = [];
  const note = (_, frame) => {
    shown.push({ ms: performance.now(), source: video.src, at: frame.mediaTime });
    video.requestVideoFrameCallback(note);
  };
  video.requestVideoFrameCallback(note);
  const press = () => (window.pressed = { ms: performance.now(), source: video.src });
  document.addEventListener("pointerdown", press, true);
}"""
# The video is moving once a second frame from after the click has been presented.
CLICK_MS = """() => {
  const later = shown.filter(({ ms, source }) => ms > pressed.ms && source !== pressed.source);
  const second = later.find(({ at }) => at !== later[0].at);
  return second && second.ms - pressed.ms;
}"""


def encode_piece(path):
    frames = PIECE_SECONDS * speed.RATE_HZ
    rate_control = {"b": "12M", "maxrate": "12M", "bufsize": "12M"}
    options = {"preset": "veryfast", "g": str(frames), "sc_threshold": "0", **rate_control}
    with av.open(str(path), "w", "mp4") as container:
        stream = container.add_stream("libx264", speed.RATE_HZ, options, width=1920, height=1080)
        for index, screen in enumerate(islice(speed.screens(), frames)):
            frame = av.VideoFrame.from_ndarray(screen, "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, speed.RATE_HZ)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def repeat_piece(piece, minutes, path):
    with av.open(str(piece)) as source, av.open(str(path), "w", "mp4") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for repeat in range(minutes * 60 // PIECE_SECONDS):
            source.seek(0)
            for packet in filter(lambda each: each.size, source.demux(video=0)):
                shift = int(repeat * PIECE_SECONDS / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                packet.stream = stream
                target.mux(packet)


def cached(name, write):
    if not (path := FOLDER / name).exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(unfinished := path.with_suffix(".unfinished"))
        unfinished.rename(path)
    return path


class CountingStorage:
    def __init__(self, storage):
        self.read_bytes, self._storage = 0, storage

    def get(self, *arguments):
        content = self._storage.get(*arguments)
        self.read_bytes += len(content or b"")
        return content


def store(video, storage):
    """Store the video and its index as ingest does. Returns a function that opens it afresh."""
    chunks = []
    with video.open("rb") as file:
        for number, content in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
            storage.put(key := f"id/parts/{number}", content)
            chunks.append(ChunkRow(part=1, size_bytes=len(content), key=key))
    row = RecordingRow(procedure_id="id", kind=RecordingKind.UPLOAD, stream_ranks=[0])

    def reopen(storage):
        return StoredRecording(row, [PartRow()], chunks, storage).recording(Settings())

    jpegs_at(recording := reopen(storage), [(10**6, CROP)])
    storage.put(keyframes_key("id"), changed_keyframes(recording))
    return reopen


def picture(recording, at_seconds):
    assert jpegs_at(recording, [(at_seconds, CROP)])


def clip(recording, at_seconds):
    span = {"start_seconds": at_seconds, "end_seconds": at_seconds + 10}
    plan = Plan(analysed=Period(**span), cuts=(Cut(crop=CROP, **span),))
    write_review(recording, plan, io.BytesIO())


def late_against_early(name, video, storage, minutes, repeats):
    reopen, holds = store(video, storage), []
    # Both times are as far from the keyframe before them.
    early_seconds, late_seconds = 20, (minutes * 60 - 20) // 40 * 40 - 20

    def measure(work, at_seconds):
        counting, started = CountingStorage(storage), time.perf_counter()
        work(reopen(counting), at_seconds)
        return time.perf_counter() - started, counting.read_bytes

    for work in (picture, clip):
        pairs = [
            (measure(work, early_seconds), measure(work, late_seconds)) for _ in range(repeats)
        ]
        early, late = (statistics.median(pair[n][0] for pair in pairs) for n in (0, 1))
        share = (read_bytes := pairs[0][1][1]) / video.stat().st_size
        print(
            f"A {work.__name__} from {name}: early {early:.2f} s, late {late:.2f} s, "
            f"ratio {late / early:.2f} (goal {MAX_LATE_RATIO}); "
            f"read {read_bytes / 1e6:.0f} MB, {share:.1%} (goal {MAX_READ_SHARE:.0%})",
            flush=True,
        )
        holds.append(late / early <= MAX_LATE_RATIO and share < MAX_READ_SHARE)
    return all(holds)


def from_storage(video, minutes, repeats):
    with tempfile.TemporaryDirectory() as folder:
        holds = late_against_early("a folder", video, open_storage(folder), minutes, repeats)
    with tempfile.TemporaryDirectory() as folder, servers.S3(Path(folder)) as s3:
        os.environ.update(s3.variables)
        storage = open_storage("s3://recordings/endoparse")
        return late_against_early("S3", video, storage, minutes, repeats) and holds


def decoding_seconds(video):
    with av.open(str(video)) as container:
        container.streams.video[0].thread_type = "AUTO"
        started = time.perf_counter()
        for _ in islice(container.decode(video=0), 10 * speed.RATE_HZ):
            pass
        return time.perf_counter() - started


def wait_for_full_clip(page):
    expect(page.locator("video")).to_have_js_property("readyState", 4, timeout=TIMEOUT_MS)
    expect(page.locator(".preview-note")).to_be_empty(timeout=TIMEOUT_MS)


@contextmanager
def review_page(video, minutes):
    """The page of a new report. It shows outside frames too, so that no frame is just black."""
    with tempfile.TemporaryDirectory() as folder, Serve(Path(folder)) as serve:
        from_seconds = minutes * 60 - ANALYSED_SECONDS
        procedure_id = serve.submit(video, model=None, from_seconds=from_seconds)
        while serve.client.get(procedure_id).state not in ("completed", "failed"):
            time.sleep(1)
        serve.http.get(f"/v1/procedures/{procedure_id}/pictures").raise_for_status()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(TIMEOUT_MS)
            page.goto(f"{serve.url}/#/procedures/{procedure_id}")
            page.get_by_label("Show outside frames").check()
            page.evaluate(WATCH)
            wait_for_full_clip(page)
            page.get_by_role("button", name="Play", exact=True).click()
            yield page


def click_seconds(page, at_seconds):
    track = page.locator(".track").first
    box = track.bounding_box()
    track.click(position={"x": box["width"] * at_seconds / ANALYSED_SECONDS, "y": 2})
    while not (waited_ms := page.evaluate(CLICK_MS)):
        page.wait_for_timeout(100)
    return waited_ms / 1000


def on_page(video, minutes, repeats):
    decoding = statistics.median(decoding_seconds(video) for _ in range(repeats))
    with review_page(video, minutes) as page:
        waits = []
        # Each click is in a clip that is new to the page. Most come while a full clip is made.
        for at_seconds in range(ANALYSED_SECONDS - 7, 40, -29):
            page.wait_for_timeout(2000)
            waits.append(click_seconds(page, at_seconds))
        page.reload()
        page.get_by_label("Show outside frames").check()
        page.evaluate(WATCH)
        wait_for_full_clip(page)
        page.get_by_label("Speed").select_option("4")
        page.get_by_role("button", name="Play", exact=True).click()
        page.wait_for_timeout(1000 * FAST_SECONDS)
        times_ms = page.evaluate("shown.map(({ ms }) => ms).filter((ms) => ms > pressed.ms)")
    gaps = [(after - before) / 1000 for before, after in pairwise(times_ms)]
    stalls, wait = sum(each > STALL_SECONDS for each in gaps), statistics.median(waits)
    longest = max(gaps, default=FAST_SECONDS)
    print(
        f"Decoding 10 s: {decoding:.2f} s. From a click to moving video: {wait:.2f} s "
        f"({min(waits):.2f} to {max(waits):.2f}), ratio {wait / decoding:.2f} "
        f"(goal {MAX_CLICK_RATIO})\n"
        f"At 4x for {sum(gaps):.0f} s: {stalls} stalls, at most {longest:.2f} s between frames",
        flush=True,
    )
    return wait / decoding <= MAX_CLICK_RATIO and not stalls and sum(gaps) > FAST_SECONDS - 2


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=30, help="an even number, at least 4")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("storage", "page"))
    arguments = parser.parse_args()

    piece, minutes = cached("piece.mp4", encode_piece), arguments.minutes
    video = cached(f"{minutes}-minutes.mp4", partial(repeat_piece, piece, minutes))
    parts = {"storage": from_storage, "page": on_page}
    chosen = [part for name, part in parts.items() if arguments.only in (None, name)]
    holds = [part(video, minutes, arguments.repeats) for part in chosen]
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
