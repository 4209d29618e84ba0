"""Plays a video file to a server as if it were a live room, and prints findings as they come.

    python examples/live_frames.py exam.mp4 --procedure colonoscopy

A capture card's program does the same with its own frames. This one talks to `endoparse serve` on
this machine; across a network, use `grpc.secure_channel`.
"""

import argparse
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import grpc

from endoparse_api import LiveClient
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub


def read_frames(path: str) -> Iterator[tuple[float, bytes]]:
    """Yields up to ten JPEGs a second, each with its time. The models use five a second."""
    with av.open(path) as container:
        last_tick = None
        for frame in container.decode(video=0):
            if (tick := round(frame.time * 10)) != last_tick:
                last_tick = tick
                yield (
                    frame.time,
                    cv2.imencode(".jpg", frame.to_ndarray(format="bgr24"))[1].tobytes(),
                )


def print_findings(events: Iterator[api.Event]) -> None:
    last_view = None
    for event in events:
        if event.HasField("outcome"):
            print(event.outcome.state, event.outcome.error.message, flush=True)
        elif (findings := event.findings).HasField("in_body"):
            view = (", ".join(findings.in_view) or "inside") if findings.in_body else "outside"
            if view != last_view:
                print(f"{findings.at_seconds:7.1f} s  {view}", flush=True)
                last_view = view


def main() -> None:
    parser = argparse.ArgumentParser(description="Play a video to a server as live frames.")
    parser.add_argument("video")
    parser.add_argument("--procedure", choices=["colonoscopy", "egd"], default="colonoscopy")
    parser.add_argument("--model", help="one of the server's bundles")
    parser.add_argument("--grpc-port", type=int, default=50051)
    parser.add_argument("--speed", type=float, default=1, help="times real time")
    options, token = parser.parse_args(), os.environ.get("ENDOPARSE_TOKEN")
    metadata = (("authorization", f"Bearer {token}"),) if token else ()
    if not os.access(options.video, os.R_OK):
        parser.error("the video cannot be read")

    address = f"127.0.0.1:{options.grpc_port}"
    # The channel is opened last so that an error closes it first, which stops the printing thread.
    with ThreadPoolExecutor(1) as printer, grpc.insecure_channel(address) as channel:
        procedures = ProcedureServiceStub(channel)
        new = api.Procedure(procedure=options.procedure, model=options.model)
        created = procedures.CreateProcedure(
            api.CreateProcedureRequest(procedure=new), metadata=metadata
        )
        print("procedure", created.id, flush=True)
        watch = api.WatchProcedureRequest(procedure_id=created.id)
        printing = printer.submit(
            print_findings, procedures.WatchProcedure(watch, metadata=metadata)
        )
        with LiveClient(channel, created.id, token) as live:
            previous_seconds = None
            for at_seconds, jpeg in read_frames(options.video):
                time.sleep((at_seconds - (previous_seconds or at_seconds)) / options.speed)
                live.send(at_seconds, jpeg)
                previous_seconds = at_seconds
        printing.result()


if __name__ == "__main__":
    main()
