"""The limits on input."""

from endoparse.errors import Cause, RefusedError
from endoparse.settings import Settings
from endoparse.timecode import format_seconds

# The largest value that FFmpeg's `max_pixels` option accepts.
_MAX_INT = 2**31 - 1


def check_frame_size(width_px: int, height_px: int, settings: Settings) -> None:
    limit_px = (settings.max_width_px, settings.max_height_px)
    if max(width_px, height_px) > max(limit_px) or min(width_px, height_px) > min(limit_px):
        raise RefusedError(
            Cause.OVER_LIMIT,
            f"frames of {width_px}x{height_px} are over the limit of {limit_px[0]}x{limit_px[1]} "
            "(ENDOPARSE_MAX_WIDTH_PX, ENDOPARSE_MAX_HEIGHT_PX)",
        )


def check_still_size(width_px: int, height_px: int, settings: Settings) -> None:
    """A still may be larger than a frame of video, as photographs are, and of any shape."""
    if width_px * height_px > max_decoded_px(settings):
        raise still_over_limit(settings)


def still_over_limit(settings: Settings) -> RefusedError:
    return RefusedError(
        Cause.OVER_LIMIT,
        f"the image is over the limit of {max_decoded_px(settings):,} pixels "
        "(4 x ENDOPARSE_MAX_WIDTH_PX x ENDOPARSE_MAX_HEIGHT_PX)",
    )


def check_length(seconds: float, settings: Settings) -> None:
    if seconds > settings.max_recording_seconds:
        raise RefusedError(
            Cause.OVER_LIMIT,
            "the recording is longer than the limit of "
            f"{format_seconds(settings.max_recording_seconds)} (ENDOPARSE_MAX_RECORDING_SECONDS)",
        )


def check_size(size_bytes: int, settings: Settings) -> None:
    if size_bytes > settings.max_recording_bytes:
        raise RefusedError(
            Cause.OVER_LIMIT,
            f"{size_bytes:,} bytes is over the limit of {settings.max_recording_bytes:,} "
            "(ENDOPARSE_MAX_RECORDING_BYTES)",
        )


def max_decoded_px(settings: Settings) -> int:
    """The most pixels that a decoder may allocate, as a few bytes can ask for gigabytes.

    This is above the limit on frames, so that a larger frame decodes and is refused by its size.
    """
    return min(4 * settings.max_width_px * settings.max_height_px, _MAX_INT)


def decoder_options(settings: Settings) -> dict[str, str]:
    return {"max_pixels": str(max_decoded_px(settings))}
