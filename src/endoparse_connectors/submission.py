"""Submits a recording so that the server gets it only once, however often it is submitted."""

import logging
from pathlib import Path
from uuid import UUID

from endoparse.errors import Cause, RefusedError
from endoparse.video.dicom.context import read_context
from endoparse.video.files.source import Source
from endoparse_api import ApiError, Client, ErrorReason
from endoparse_api.resources.clips import ClipDescription
from endoparse_api.resources.procedures import NewProcedure
from endoparse_runtime.errors import is_not_found
from endoparse_runtime.monitoring.logs import procedure_extra

_log = logging.getLogger(__name__)


class ErasedError(Exception):
    """This recording was erased from the server, which does not accept it again."""


def submit_once(
    client: Client,
    path: Path,
    procedure_id: UUID,
    new: NewProcedure,
    clip: ClipDescription | None = None,
) -> None:
    """Returns once the server has the recording and the details in its DICOM header.

    `RefusedError` and `ErasedError` mean that the server will never accept this file. After an
    `ApiError`, the caller should try again.
    """
    extra = procedure_extra(str(procedure_id))
    try:
        client.create(idempotency_key=str(procedure_id), **dict(new) | {"id": procedure_id})
    except ApiError as error:
        # The idempotency key matches only for the same caller and the same options. Any other
        # repeat gets ALREADY_EXISTS, because it has the same procedure id.
        if error.reason is not ErrorReason.ALREADY_EXISTS:
            raise
    try:
        if client.recording(procedure_id).state in ("accepted", "expired"):
            # An archive resends a DICOM instance after correcting its header, so pass the header
            # on.
            if header := read_context(Source.from_file(path)):
                client.add_recorded_context(procedure_id, header)
            _log.info("the server has this recording already", extra=extra)
            return
        if clip:
            _describe(client, procedure_id, clip)
        client.upload(procedure_id, path)
        _log.info("submitted a recording", extra=extra)
    except ApiError as error:
        if is_not_found(error):
            raise ErasedError from error
        if cause := Cause.__members__.get(error.reason):
            raise RefusedError(cause, error.message) from error
        raise


def _describe(client: Client, procedure_id: UUID, clip: ClipDescription) -> None:
    """An earlier server lacks this call. Only the upload can show that a procedure was erased."""
    try:
        client.describe_clip(procedure_id, clip)
    except ApiError as error:
        if not is_not_found(error):
            raise
