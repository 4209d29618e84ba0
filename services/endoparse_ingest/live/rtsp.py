"""Reads live input from a camera or an encoder box over RTSP."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile

import av

from endoparse.settings import Settings
from endoparse.video.decoding.decoder import Decoder
from endoparse.video.decoding.packets import TimedPacket
from endoparse.video.decoding.planes import frame_to_screen
from endoparse.video.files.container import stream_period_seconds
from endoparse.video.files.limits import check_frame_size, decoder_options
from endoparse.video.pixels.screen import Orientation
from endoparse_ingest.live.muxer import LivePacket, Muxer

_TIMEOUT_SECONDS = 5.0
_OPTIONS = {
    # UDP loses packets, and with them every frame up to the next keyframe.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "timeout": str(round(_TIMEOUT_SECONDS * 1e6)),
}
_MAX_REORDER_SECONDS = 2.0
_FRAME_SECONDS = 0.04
# Each decoder thread delays the output by one frame.
_DECODER_THREADS = 3


def read_packets(url: str, after_seconds: float | None, settings: Settings) -> Iterator[LivePacket]:
    """Yield the packets of one connection.

    Their times start from the wall clock, so a break between connections has its true length.
    """
    limits = decoder_options(settings)
    with av.open(url, format="rtsp", options=limits, container_options=_OPTIONS) as container:
        stream = container.streams.video[0]
        stream.codec_context.options = limits
        check_frame_size(stream.width, stream.height, settings)
        muxer = Muxer(lambda output: output.add_stream_from_template(stream))
        decoder = Decoder(
            stream,
            stream_period_seconds(stream),
            settings,
            stores_shown_times=True,
            threads=_DECODER_THREADS,
        )
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        first_seconds = last_seconds = start_seconds = 0.0
        for packet in dropwhile(lambda each: not each.is_keyframe, container.demux(stream)):
            if not packet.size:
                return
            # FFmpeg leaves the very first packet without a time.
            stamp_seconds = float((packet.pts or 0) * packet.time_base)
            if not start_seconds:
                first_seconds = last_seconds = stamp_seconds
                start_seconds = max(time.time(), (after_seconds or 0) + _FRAME_SECONDS)
            # A real pause this long would have timed out, so the source has reset its clock.
            if not -_MAX_REORDER_SECONDS < stamp_seconds - last_seconds < 2 * _TIMEOUT_SECONDS:
                return
            last_seconds = stamp_seconds
            at_seconds = start_seconds + max(0, stamp_seconds - first_seconds)
            content, is_keyframe = bytes(packet), packet.is_keyframe
            screens = []
            for frame, shown_seconds in decoder.decode(TimedPacket(packet, at_seconds)):
                screen = partial(frame_to_screen, frame, pixel_aspect, Orientation())
                screens.append((shown_seconds, screen))
            yield LivePacket(muxer, content, at_seconds, is_keyframe, screens)
