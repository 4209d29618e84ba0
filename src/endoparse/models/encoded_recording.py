"""The encoder's output for a whole recording. It can be stored, and analysed without the video."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from endoparse.arrays import Floats
from endoparse.errors import Cause, RefusedError
from endoparse.models.manifest import Manifest
from endoparse.models.observations import Observations, final_pass
from endoparse.models.temporal import FinalNetwork
from endoparse.record import Record
from endoparse.timecode import format_seconds
from endoparse.timeline.spans import Span
from endoparse.timeline.tracks import Tracks
from endoparse.video.files.recording import MissingPart
from endoparse.video.pixels.view import View
from endoparse.video.samples.signals import SIGNALS, signals_by_name

_SIGNAL_PREFIX = "signal_"


class _Header(Record):
    format_version: Literal[1] = 1
    encoder_sha256: str
    sample_rate_hz: float
    start_seconds: float
    end_seconds: float
    missing_parts: tuple[MissingPart, ...]
    is_whole: bool = True


@dataclass(frozen=True)
class EncodedRecording:
    """Row n of each array is the sample taken `n / sample_rate_hz` seconds into `analysed`."""

    observations: Observations
    analysed: Span
    encoder_sha256: str
    sample_rate_hz: float
    missing_parts: tuple[MissingPart, ...] = ()
    # False if the samples that are not safe to show have been replaced by gaps.
    is_whole: bool = True

    @classmethod
    def from_batches(
        cls,
        batches: Sequence[Observations],
        analysed: Span,
        manifest: Manifest,
        missing_parts: Sequence[MissingPart] = (),
    ) -> Self:
        """A range with no frame is refused."""
        if not batches:
            ends = format_seconds(analysed.end_seconds)
            raise RefusedError(
                Cause.BAD_TIME, f"the recording ends at {ends}, before the range to analyse"
            )
        observations = Observations.joined(batches)
        if not observations.recorded.any():
            raise RefusedError(Cause.UNDECODABLE, "no frame in the range could be decoded")
        sha256 = manifest.encoder.file.sha256
        return cls(observations, analysed, sha256, manifest.sample_rate_hz, tuple(missing_parts))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """A signal that is newer than the file is NaN."""
        with np.load(io.BytesIO(content)) as arrays:
            header = _Header.model_validate_json(arrays["header"].item())
            unknown = np.full(len(arrays["recorded"]), np.nan, np.float32)
            signals = [arrays.get(_SIGNAL_PREFIX + name, unknown) for name in SIGNALS]
            columns = {name: arrays[name] for name in Observations._fields if name != "signals"}
        columns["features"] = columns["features"].astype(np.float32)
        return cls(
            Observations(**columns, signals=np.column_stack(signals)),
            Span(header.start_seconds, header.end_seconds),
            header.encoder_sha256,
            header.sample_rate_hz,
            header.missing_parts,
            header.is_whole,
        )

    def to_bytes(self) -> bytes:
        """A NumPy `.npz` file with no pickles. It is not compressed, as floats hardly shrink."""
        header = _Header(
            encoder_sha256=self.encoder_sha256,
            sample_rate_hz=self.sample_rate_hz,
            missing_parts=self.missing_parts,
            is_whole=self.is_whole,
            **self.analysed._asdict(),
        )
        arrays = self.observations._asdict()
        arrays["features"] = self.features.astype(np.float16)
        for name, column in signals_by_name(arrays.pop("signals")).items():
            arrays[_SIGNAL_PREFIX + name] = column
        buffer = io.BytesIO()
        np.savez(buffer, header=header.model_dump_json(), **arrays)
        return buffer.getvalue()

    @property
    def features(self) -> Floats:
        """A row for each sample. A sample in a gap has a row of zeros."""
        return self.observations.features

    @property
    def times_seconds(self) -> NDArray[np.float64]:
        """Each sample's time in the recording, rounded to the millisecond as in a report."""
        rows = np.arange(len(self.features))
        return np.round(self.analysed.start_seconds + rows / self.sample_rate_hz, 3)

    def blank_except(self, shown: Iterable[Span]) -> Self:
        """A copy in which every sample outside these spans is a gap, with all its numbers zero."""
        times_seconds, is_shown = self.times_seconds, np.zeros_like(self.observations.recorded)
        for span in shown:
            is_shown[slice(*np.searchsorted(times_seconds, span))] = True
        blanked = Observations._make(column.copy() for column in self.observations)
        for column in blanked:
            column[~is_shown] = 0
        blanked.views[~is_shown] = View.GAP
        return replace(self, observations=blanked, is_whole=False)

    def fits(self, manifest: Manifest) -> bool:
        """Whether the bundle would have given this same output, and so needs no video."""
        is_same_encoder = self.encoder_sha256 == manifest.encoder.file.sha256
        return is_same_encoder and self.sample_rate_hz == manifest.sample_rate_hz

    def tracks(self, manifest: Manifest, network: FinalNetwork) -> Tracks:
        """Run the final pass."""
        if not self.fits(manifest):
            message = f"the bundle {manifest.name} has another encoder, and needs the video"
            raise RefusedError(Cause.BAD_BUNDLE, message)
        return final_pass(self.observations, self.analysed, manifest, network, self.missing_parts)
