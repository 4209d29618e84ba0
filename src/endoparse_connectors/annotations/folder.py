"""Manages the files of an export. Only files that the export's index lists are ever deleted."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints, ValidationError

from endoparse.record import Record
from endoparse_connectors.annotations.tables import Table, video_name


class _Index(Record):
    # The patient key of each video. It is empty if the patient is not known.
    videos: dict[UUID, str] = {}  # noqa: RUF012
    tables: tuple[Annotated[str, StringConstraints(pattern=r"^[a-z0-9_+-]+\.csv$")], ...] = ()


class ExportFolder:
    def __init__(self, path: Path) -> None:
        self._path, self._index_path = path, path / "endoparse-annotations.json"
        if self._index_path.exists():
            try:
                self._index = _Index.model_validate_json(self._index_path.read_bytes())
            except ValidationError:
                raise ValueError(f"{self._index_path} is damaged; use a new folder") from None
        elif path.is_dir() and any(path.iterdir()):
            raise ValueError(f"{path} holds other files; give --out a new or empty folder")
        else:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._save(_Index())
        (path / "videos").mkdir(mode=0o700, exist_ok=True)

    @property
    def patient_keys(self) -> Mapping[UUID, str]:
        return self._index.videos

    def video_path(self, procedure_id: UUID) -> Path:
        return self._path / video_name(procedure_id)

    def keep_only(self, patient_keys: dict[UUID, str]) -> None:
        """Make these videos the export's list, downloaded or not, and delete all other videos."""
        self.write([])
        for removed in map(self.video_path, self._index.videos.keys() - patient_keys.keys()):
            removed.unlink(missing_ok=True)
            # A download that was killed leaves this partial file.
            removed.with_suffix(".mp4.part").unlink(missing_ok=True)
        self._save(_Index(videos=patient_keys))

    def write(self, tables: Sequence[Table]) -> None:
        """Replace all the CSV files with these tables."""
        for name in self._index.tables:
            (self._path / name).unlink(missing_ok=True)
        self._save(_Index(videos=self._index.videos, tables=[each.file_name for each in tables]))
        for each in tables:
            _write_atomically(self._path / each.file_name, each.text(self._index.videos))

    def _save(self, index: _Index) -> None:
        _write_atomically(self._index_path, index.model_dump_json(indent=1))
        self._index = index


def _write_atomically(path: Path, text: str) -> None:
    """Write in one step. A half-written CSV file would look valid, but with labels missing."""
    unfinished = path.with_name("unfinished.part")
    unfinished.write_bytes(text.encode())
    unfinished.replace(path)
