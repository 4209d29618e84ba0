"""A PACS that takes the report and its pictures by C-STORE."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal
from zipfile import ZipFile, ZipInfo

from pydantic import Field

from endoparse.export.codes import Vocabulary
from endoparse.export.dicom.records import ObjectChanges
from endoparse.export.document import Document
from endoparse.validation import explain_pattern
from endoparse_report.delivery.base import TcpDestination, require_one_patient

if TYPE_CHECKING:
    from endoparse_report.delivery.dicom.association import Pacs

# The payload is a zip archive of this file and the objects, in the order in which they are sent.
_CHANGES_FILE = "changes.json"
_MAX_CHECK_SECONDS = 5

AeTitle = Annotated[
    str,
    Field(pattern=r"^[!-\[\]-~][ -\[\]-~]{0,15}$"),
    explain_pattern("an AE title is up to 16 ASCII characters, with no backslash"),
]


class DicomDestination(TcpDestination):
    """The DICOM libraries are imported on first use, as they would slow every server's start."""

    kind: Literal["dicom"] = "dicom"
    called_ae_title: AeTitle
    calling_ae_title: AeTitle = "ENDOPARSE"
    # Whether the PACS hides the objects that a rejection note lists. Any PACS may accept a note,
    # so the protocol cannot tell. One that does not know them shows their pictures as key images.
    honours_rejection_notes: bool = False
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 120

    @property
    def needs_pictures(self) -> bool:
        return True

    @property
    def removes_replaced_objects(self) -> bool:
        return self.honours_rejection_notes

    def payload(self, document: Document, pictures: Mapping[float, bytes] | None = None) -> bytes:
        from endoparse.export.dicom.changes import render_dicom

        require_one_patient(document)
        changes, files = render_dicom(document, pictures or {}, Vocabulary())
        with ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(ZipInfo(_CHANGES_FILE), changes.model_dump_json())
            for number, file in enumerate(files):
                archive.writestr(ZipInfo(f"{number}.dcm"), file)
        return content.getvalue()

    def object_changes(self, payload: bytes) -> ObjectChanges:
        with ZipFile(io.BytesIO(payload)) as archive:
            return ObjectChanges.model_validate_json(archive.read(_CHANGES_FILE))

    def send(self, payload: bytes) -> None:
        with ZipFile(io.BytesIO(payload)) as archive:
            files = [archive.read(name) for name in archive.namelist() if name != _CHANGES_FILE]
        # The payload always has its notes, so that a replay follows a corrected setting.
        if not self.honours_rejection_notes:
            files = files[: len(self.object_changes(payload).stored)]
        if files:
            self._pacs(self.timeout_seconds).store(files)

    def check(self) -> str:
        self._pacs(min(self.timeout_seconds, _MAX_CHECK_SECONDS)).check()
        if self.honours_rejection_notes:
            return "it accepts reports, pictures and rejection notes"
        return "it accepts reports and pictures, and a person must remove those that are replaced"

    def _pacs(self, timeout_seconds: float) -> "Pacs":
        from endoparse_report.delivery.dicom.association import Pacs

        return Pacs(self, timeout_seconds)
