"""The folder of an export. It removes only files that its index names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated
from uuid import UUID

from pydantic import StringConstraints, ValidationError

from endoparse.record import Record
from endoparse_connectors.annotations.tables import Table, video_name


class _Index(Record):
    # The patient's key for each video, or nothing where the patient is not known.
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
        """These videos are the export from now on, whether or not they are here yet."""
        self.write([])
        for gone in map(self.video_path, self._index.videos.keys() - patient_keys.keys()):
            gone.unlink(missing_ok=True)
            # What a download leaves if it is killed.
            gone.with_suffix(".mp4.part").unlink(missing_ok=True)
        self._save(_Index(videos=patient_keys))

    def write(self, tables: Sequence[Table]) -> None:
        """In place of all earlier ones."""
        for name in self._index.tables:
            (self._path / name).unlink(missing_ok=True)
        self._save(_Index(videos=self._index.videos, tables=[each.file_name for each in tables]))
        for each in tables:
            _replace(self._path / each.file_name, each.text(self._index.videos))

    def _save(self, index: _Index) -> None:
        _replace(self._index_path, index.model_dump_json(indent=1))
        self._index = index


def _replace(path: Path, text: str) -> None:
    """Half of a CSV file would read as videos in which less was seen."""
    unfinished = path.with_name("unfinished.part")
    unfinished.write_bytes(text.encode())
    unfinished.replace(path)
