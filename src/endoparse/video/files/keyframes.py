"""The index of a recording's keyframes, where decoding can start without reading what is before."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

# Raise this when packets get other times than before, so that stored indexes are made again.
_VERSION = 1
# In some codecs every frame is a keyframe. Decoding this much video is as quick as a seek.
_MIN_SPACING_SECONDS = 2.0
_NEAR_SECONDS = 1.0


class PacketIdentity(NamedTuple):
    """What identifies a packet in its file. A seek has landed only if all of this is equal."""

    position_bytes: int
    size_bytes: int
    crc32: int
    # In the stream's ticks. A bare stream has none.
    timestamp: int | None


class FrameCount(NamedTuple):
    """How far a bare stream, which has no timestamps, had been counted."""

    frames: int = 0
    # How far the count is ahead of the stream's time codes.
    lag_seconds: float = 0.0


class Keyframe(NamedTuple):
    """A keyframe, and everything that reading up to it had found out."""

    input_number: int
    packet: PacketIdentity
    # No packet up to and including this one has a later time on the recording's clock.
    from_seconds: float
    # The packet's times on its container's own clock.
    decoded_seconds: float
    shown_seconds: float
    count_before: FrameCount
    # The state of `Clock`.
    offset_seconds: float
    input_start_seconds: float
    end_seconds: float
    missing_parts: tuple[tuple[int, float], ...]
    # The state of `StatedLength`.
    read_until: tuple[float, float, int]


class InputLayout(NamedTuple):
    size_bytes: int
    # Everything besides the input's bytes that decides its packets' times.
    description: str


_STORED = TypeAdapter(tuple[int, list[InputLayout], list[Keyframe]])


class KeyframeIndex:
    """Grows as the recording is read. It may cover only the start, and is never needed."""

    def __init__(self) -> None:
        self._keyframes: list[Keyframe] = []
        # Whether the index differs from what was last loaded or dumped.
        self.has_changed = False

    def __len__(self) -> int:
        return len(self._keyframes)

    def at_or_before(self, at_seconds: float) -> Keyframe | None:
        count = bisect_right(self._keyframes, at_seconds, key=lambda each: each.from_seconds)
        return self._keyframes[count - 1] if count else None

    def wants(self, from_seconds: float) -> bool:
        last_seconds = self._keyframes[-1].from_seconds if self._keyframes else 0
        return from_seconds >= last_seconds + _MIN_SPACING_SECONDS

    def add(self, keyframe: Keyframe) -> None:
        self._keyframes.append(keyframe)
        self.has_changed = True

    def extend(self, other: "KeyframeIndex") -> None:
        self._keyframes += other._keyframes

    def note_clock_reset(self, at_seconds: float) -> None:
        """Drop a keyframe just before the reset, which the first packets after a seek may hide."""
        if self._keyframes and 0 <= at_seconds - self._keyframes[-1].from_seconds < _NEAR_SECONDS:
            self._keyframes.pop()

    def clear(self) -> None:
        self._keyframes, self.has_changed = [], True

    def dump(self, inputs: Sequence[InputLayout]) -> bytes:
        self.has_changed = False
        return _STORED.dump_json((_VERSION, list(inputs), self._keyframes))

    def load(self, content: bytes, inputs: Sequence[InputLayout]) -> None:
        """Take the keyframes that still hold for these inputs. Damaged content holds none."""
        try:
            version, indexed_inputs, keyframes = _STORED.validate_json(content)
        except ValidationError:
            return
        count = _count_unchanged(indexed_inputs, inputs) if version == _VERSION else 0
        self._keyframes = [each for each in keyframes if each.input_number < count]
        self.has_changed = False


def _count_unchanged(before: Sequence[InputLayout], now: Sequence[InputLayout]) -> int:
    """An input that has grown keeps its own times, but may move those of all later inputs."""
    for number, (old, new) in enumerate(zip(before, now, strict=False)):
        if old != new:
            return number + (old.description == new.description and old.size_bytes < new.size_bytes)
    return min(len(before), len(now))
