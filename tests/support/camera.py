"""Run as a program, it publishes a phantom to an RTSP address in real time, with B-frames."""

import sys
import time
from fractions import Fraction
from itertools import count

import av

from endoparse import Procedure
from endoparse.phantom.script import Script, scene
from endoparse.phantom.video import draw_screen

if __name__ == "__main__":
    script = Script(Procedure.COLONOSCOPY, (scene(600),), seed=1)
    with av.open(sys.argv[1], "w", "rtsp", options={"rtsp_transport": "tcp"}) as container:
        stream = container.add_stream("libx264", 10, {"preset": "superfast", "g": "10", "bf": "2"})
        stream.height, stream.width = 180, 320
        started = time.monotonic()
        for index in count():
            frame = av.VideoFrame.from_ndarray(draw_screen(script, index / 10, 180), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 10)
            container.mux(stream.encode(frame))
            time.sleep(max(0, started + index / 10 - time.monotonic()))
