"""Keeps a copy of each finished recording until the server has it.

A copy cannot change during its upload, and survives if the recorder overwrites the original with
the next patient's video.
"""

import errno
import shutil
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from endoparse.video.dicom.pixel_data import embedded_video
from endoparse.video.files.source import Source
from endoparse_runtime.persistence.object_storage import flush_to_disk


class Spool:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._incoming = folder, folder / "incoming"

    def path_for(self, procedure_id: UUID) -> Path:
        return self._folder / str(procedure_id)

    def copy(self, original: Path) -> Path:
        """Make a temporary copy. The next call overwrites it, unless `keep` is called first."""
        self._incoming.unlink(missing_ok=True)
        held_bytes = sum(each.stat().st_size for each in self._folder.iterdir())
        # Keep the spool smaller than the disk's free space. A backlog during an outage must not
        # fill a disk that the server may share.
        if held_bytes + original.stat().st_size > shutil.disk_usage(self._folder).free:
            raise OSError(errno.ENOSPC, "the disk of --state-dir has too little room for a copy")
        return shutil.copyfile(original, self._incoming)

    def keep(self, procedure_id: UUID) -> None:
        flush_to_disk(self._incoming)
        self._incoming.replace(self.path_for(procedure_id))
        flush_to_disk(self._folder)

    def drop_header(self, procedure_id: UUID) -> None:
        """Replace a DICOM file with the video inside it. Any other file stays as it is."""
        if video := embedded_video(Source.from_file(self.path_for(procedure_id))):
            with video.open() as content, self._incoming.open("wb") as file:
                shutil.copyfileobj(content, file)
            self.keep(procedure_id)

    def keep_only(self, procedure_ids: Iterable[UUID]) -> None:
        for unwanted in set(self._folder.iterdir()) - set(map(self.path_for, procedure_ids)):
            unwanted.unlink()
