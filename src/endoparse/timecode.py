"""Times as people write and read them."""

import re

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d+)?)")


def parse_seconds(text: str) -> float:
    """Read `M:SS`, `H:MM:SS` or plain seconds, each with an optional fraction."""
    match = _TIME.fullmatch(text.strip())
    if match:
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        overflows = (match[2] and seconds >= 60) or (match[1] and minutes >= 60)
        if not overflows:
            return hours * 3600 + minutes * 60 + seconds
    raise ValueError(f"{text!r} is not a time; write M:SS, H:MM:SS or seconds")


def format_seconds(seconds: float) -> str:
    """Write `M:SS`, or `H:MM:SS` from one hour, to the nearest second."""
    if seconds <= -0.5:
        return f"-{format_seconds(-seconds)}"
    minutes, whole_seconds = divmod(int(seconds + 0.5), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}" if hours else f"{minutes}:{whole_seconds:02}"
