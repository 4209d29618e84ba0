"""Keeps one copy of each procedure's report in `--out`, and replaces it when it changes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from endoparse.export.formats import Format
from endoparse.record import Record
from endoparse_api import ApiError, Client
from endoparse_api.resources.procedures import ProcedureResource
from endoparse_cli.report_files import (
    STATE_FOLDER,
    refusing_if_unwritable,
    report_path,
    reserve_stem,
    write_whole,
)


class _Download(Record):
    stem: Annotated[str, Field(pattern=r"^[^/]+$")]
    # The procedure's etag and its number of addenda. None until the files have all been written.
    version: tuple[str, int] | None = None


class Downloads:
    def __init__(self, out: Path) -> None:
        self._out, self._records = out, out / STATE_FOLDER / "downloads"

    def save(
        self, client: Client, procedure: ProcedureResource, stem: str, formats: Sequence[Format]
    ) -> Path:
        """Returns the HTML report. `stem` is the wanted name, if the procedure has none yet."""
        record, earlier = self._records / f"{procedure.id}.json", self._read(str(procedure.id))
        version = procedure.etag, len(client.addenda(procedure.id))
        stem = earlier.stem if earlier else reserve_stem(self._out, stem)
        paths = {each: report_path(self._out, stem, each) for each in Format}
        is_whole = all(paths[each].exists() for each in formats)
        if not (earlier and earlier.version == version and is_whole):
            with refusing_if_unwritable(self._out):
                self._records.mkdir(parents=True, exist_ok=True)
                write_whole(record, _Download(stem=stem).model_dump_json().encode())
                # The other formats may name the patient that the procedure had before.
                for each in set(Format) - {Format.HTML}:
                    paths[each].unlink(missing_ok=True)
                for each in formats:
                    write_whole(paths[each], client.export(procedure.id, each))
                write_whole(
                    record, _Download(stem=stem, version=version).model_dump_json().encode()
                )
        return paths[Format.HTML]

    def discard_outdated(self, client: Client, procedure_id: str) -> None:
        with suppress(ApiError, OSError):
            saved = self._read(procedure_id)
            if saved and saved.version and saved.version[0] != client.get(procedure_id).etag:
                for each in Format:
                    report_path(self._out, saved.stem, each).unlink(missing_ok=True)
                (self._records / f"{procedure_id}.json").unlink()

    def _read(self, procedure_id: str) -> _Download | None:
        with suppress(OSError, ValueError):
            content = (self._records / f"{procedure_id}.json").read_bytes()
            return _Download.model_validate_json(content)
        return None
