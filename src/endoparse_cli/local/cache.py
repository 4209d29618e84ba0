"""Keeps what decoding a recording gave, inside `--out`, so that it is decoded only once.

Nothing here is needed: a file that is missing, damaged or unwritable only costs a decoding pass.
"""

import hashlib
import io
import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeVar

from endoparse.analysis import Analysis, Analyzer, OnProgress, Request
from endoparse.models.encoded_recording import EncodedRecording
from endoparse.settings import Settings
from endoparse.timeline.timeline import Statements
from endoparse.video.files.part_names import find_counters
from endoparse.video.files.recording import Recording
from endoparse.video.files.source import Source, unreadable_error
from endoparse.video.pixels.jpegs import full_size_jpeg
from endoparse.video.pixels.screen import Box, Screen
from endoparse.video.samples.from_recording import jpegs_at
from endoparse_cli.report_files import STATE_FOLDER, write_whole

T = TypeVar("T")

_ENCODED, _THUMBNAILS, _PICTURES = "encoded.npz", "thumbnails.zip", "pictures.zip"
_KEYFRAMES = "keyframes.json"


class CachedAnalysis(NamedTuple):
    analysis: Analysis
    pictures: dict[float, bytes]


class AnalysisCache:
    def __init__(self, out: Path) -> None:
        self._entries, self._digests = out / STATE_FOLDER / "cache", out / STATE_FOLDER / "digests"
        self._known_digests: dict[str, str] = {}

    def recording_sha256(self, parts: Sequence[Path]) -> str:
        """Identifies the content. A file is read again only if it was touched or replaced."""
        return digest_json([self._file_sha256(part) for part in parts])

    def key(self, analyzer: Analyzer, parts: Sequence[Path], request: Request) -> str:
        """Covers everything that the decoding pass depends on."""
        manifest = analyzer.bundle.manifest
        return digest_json(
            [
                version("endoparse"),
                self.recording_sha256(parts),
                # A gap in the parts' numbers stands for missing time.
                find_counters(parts),
                request.from_seconds,
                request.to_seconds,
                manifest.encoder.model_dump(mode="json"),
                manifest.sample_rate_hz,
                Settings().max_recording_seconds,
            ]
        )

    def analyze(
        self, analyzer: Analyzer, parts: Sequence[Path], request: Request, on_progress: OnProgress
    ) -> CachedAnalysis:
        recording, key = analyzer.open(parts, request), self.key(analyzer, parts, request)
        folder = self._entries / key
        if encoded := self.encoded(key):
            thumbnails = {float(at): jpeg for at, jpeg in _read_jpegs(folder / _THUMBNAILS).items()}
            recording.keyframes.load(_load(folder / _KEYFRAMES, bytes) or b"", recording.layout)
            analysis = analyzer.run_encoded(recording, encoded, request, thumbnails)
        else:
            # The other statements come second, so that a refused time does not waste the pass.
            plain = replace(request, statements=Statements(same_exam=request.statements.same_exam))
            analysis = analyzer.run(recording, plain, on_progress)
            thumbnails = dict(analysis.thumbnails)
            # A file that a recorder is still writing no longer has the content that the key names.
            if self.key(analyzer, parts, request) == key:
                self._save_thumbnails(folder, thumbnails)
                _save(folder / _ENCODED, analysis.encoded.to_bytes())
            self._save_digests(parts)
            if request != plain:
                analysis = analyzer.run_encoded(recording, analysis.encoded, request, thumbnails)
        # This analysis may find fewer frames safe to show than the earlier one did.
        if analysis.thumbnails.keys() != thumbnails.keys():
            self._save_thumbnails(folder, analysis.thumbnails)
        self._save_digests(parts)
        pictures = _cut_pictures(analysis, folder / _PICTURES)
        if recording.keyframes.has_changed:
            _save(folder / _KEYFRAMES, recording.keyframes.dump(recording.layout))
        return CachedAnalysis(analysis, pictures)

    def encoded(self, key: str) -> EncodedRecording | None:
        return _load(self._entries / key / _ENCODED, EncodedRecording.from_bytes)

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            shutil.rmtree(self._entries / key, ignore_errors=True)

    def _save_thumbnails(self, folder: Path, thumbnails: Mapping[float, bytes]) -> None:
        _save_jpegs(folder / _THUMBNAILS, {str(at): jpeg for at, jpeg in thumbnails.items()})

    def _file_sha256(self, path: Path) -> str:
        source = Source.from_file(path)
        try:
            signature = _signature(path)
            if signature not in self._known_digests:
                stored = _load(self._digests / signature, bytes.decode) or ""
                if len(stored) != 64:
                    with source.open() as file:
                        stored = hashlib.file_digest(file, "sha256").hexdigest()
                self._known_digests[signature] = stored
        except OSError as error:
            raise unreadable_error(error) from error
        return self._known_digests[signature]

    def _save_digests(self, parts: Sequence[Path]) -> None:
        for part in parts:
            with suppress(OSError, KeyError):
                signature = _signature(part)
                _save(self._digests / signature, self._known_digests[signature].encode())


def digest_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _signature(path: Path) -> str:
    """A program can restore a file's modification time, but not its change time."""
    status = path.stat()
    times = status.st_mtime_ns, status.st_ctime_ns
    return digest_json([os.fspath(path.absolute()), status.st_size, status.st_ino, *times])


def _cut_pictures(analysis: Analysis, path: Path) -> dict[float, bytes]:
    """Decode only the frames that the earlier report did not show, and keep only this report's."""
    earlier, used = _read_jpegs(path), {}

    def read_jpegs(
        recording: Recording,
        crops: Iterable[tuple[float, Box]],
        make_jpeg: Callable[[Screen, Box], bytes] = full_size_jpeg,
    ) -> dict[float, bytes]:
        names = {each: digest_json([*each, make_jpeg.__name__]) for each in crops}
        jpegs = {at: earlier[name] for (at, _), name in names.items() if name in earlier}
        if missing := [each for each, name in names.items() if name not in earlier]:
            jpegs |= jpegs_at(recording, missing, make_jpeg)
        used.update({name: jpegs[at] for (at, _), name in names.items() if at in jpegs})
        return jpegs

    pictures = analysis.pictures(read_jpegs)
    if used != earlier:
        _save_jpegs(path, used)
    return pictures


def _read_jpegs(path: Path) -> dict[str, bytes]:
    def unpack(content: bytes) -> dict[str, bytes]:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return _load(path, unpack) or {}


def _save_jpegs(path: Path, jpegs: Mapping[str, bytes]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, jpeg in jpegs.items():
            archive.writestr(name, jpeg)
    _save(path, content.getvalue())


def _load(path: Path, parse: Callable[[bytes], T]) -> T | None:
    # ZIP files have checksums, and a damaged one can fail in many ways.
    with suppress(Exception):
        return parse(path.read_bytes())
    return None


def _save(path: Path, content: bytes) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
