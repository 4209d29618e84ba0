"""Sampling frames as they arrive, by the rules that `Reader` applies to a recording."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from endoparse.video.decoding.reader import MAX_HOLD_SECONDS, ROUNDING_SECONDS
from endoparse.video.pixels.screen import Screen
from endoparse.video.samples.sampler import Sample, SamplerState, take_sample


class LiveSampler:
    """Samples live frames. To resume, pass the saved state and the time of the last frame."""

    def __init__(
        self, state: SamplerState, rate_hz: float, side_px: int, last_seconds: float = 0.0
    ) -> None:
        self.state = state
        self._rate_hz, self._side_px = rate_hz, side_px
        self._last_seconds = last_seconds
        self._last_screen: Callable[[], Screen] | None = None

    def add(self, at_seconds: float, screen: Callable[[], Screen]) -> Iterator[Sample]:
        """Add a frame, and yield the samples that can now be taken.

        After a resume, samples that show an earlier frame are skipped: only the recording has it.
        """
        is_held = at_seconds - self._last_seconds <= MAX_HOLD_SECONDS + ROUNDING_SECONDS
        while self._next_seconds() + ROUNDING_SECONDS < at_seconds:
            if not is_held:
                yield self._take(None)
            elif self._last_screen:
                before_seconds = (self.state.next_index - 1) / self._rate_hz
                is_new_frame = self._last_seconds > before_seconds + ROUNDING_SECONDS
                yield self._take(self._last_screen(), is_new_frame=is_new_frame)
            else:
                self.state = replace(self.state, next_index=self.state.next_index + 1)
        # A frame that falls on a sample's time is taken at once, not when the next one comes.
        if self._next_seconds() <= at_seconds + ROUNDING_SECONDS:
            yield self._take(screen())
        self._last_seconds, self._last_screen = at_seconds, screen

    def _next_seconds(self) -> float:
        return self.state.next_index / self._rate_hz

    def _take(self, screen: Screen | None, *, is_new_frame: bool = True) -> Sample:
        self.state, sample = take_sample(
            self.state, screen, self._side_px, is_new_frame=is_new_frame
        )
        return sample.with_thumbnail(screen, self._rate_hz)
