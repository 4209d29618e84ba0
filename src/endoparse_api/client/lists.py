"""The calls that match a unit's list to videos and procedures, and apply its rows."""

import base64
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from endoparse.lists.table import TableFile
from endoparse.timeline.labels import Procedure
from endoparse_api.client.connection import Connection
from endoparse_api.resources.lists import (
    ListChange,
    ListFile,
    ListOutcome,
    ListPlan,
    ListRequest,
    OfferedVideo,
    PlannedEntry,
)

_SAMPLES, _SAMPLE_BYTES = 8, 2**15


class ListCalls(Connection):
    def match_list(
        self,
        videos: Iterable[OfferedVideo],
        list_file: TableFile | None,
        lesions_file: TableFile | None = None,
        *,
        procedure: Procedure | None = None,
        overwrite: bool = False,
    ) -> ListPlan:
        """Says what is to be done for each exam, and changes nothing."""
        request = ListRequest(
            list_file=_encode(list_file),
            lesions_file=_encode(lesions_file),
            videos=tuple(videos),
            procedure=procedure,
            overwrite=overwrite,
        )
        response = self._call("POST", "/v1/lists:match", json=request.model_dump(mode="json"))
        return ListPlan.model_validate_json(response.content)

    def apply_list_entry(self, planned: PlannedEntry, *, overwrite: bool = False) -> ListOutcome:
        """Gives the entry's procedure, which must exist, the context and findings of its row."""
        change = ListChange(
            entry=planned.entry, fingerprint=planned.fingerprint, overwrite=overwrite
        )
        url = f"/v1/procedures/{planned.procedure_id}/list-entry"
        response = self._call("PUT", url, json=change.model_dump(mode="json"))
        return ListOutcome.model_validate_json(response.content)


def fingerprint_file(path: Path) -> str:
    """The file's size, and the checksums of samples that are spread evenly over it.

    The page's `offered-video.js` gives the same. It cannot use SHA-256, which a browser offers only
    over TLS, and reading every video whole would take many minutes.
    """
    with path.open("rb") as file:
        size_bytes, checksums = file.seek(0, os.SEEK_END), []
        for number in range(_SAMPLES):
            file.seek(max(0, size_bytes - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            checksums.append(f"{zlib.crc32(file.read(_SAMPLE_BYTES)):08x}")
    return f"{size_bytes}-{''.join(checksums)}"


def _encode(file: TableFile | None) -> ListFile | None:
    if file is None:
        return None
    return ListFile(name=file.name, content_base64=base64.b64encode(file.content).decode())
