"""Accepts DICOM associations, with pynetdicom."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from pydicom import uid
from pynetdicom import AE, _config, evt
from pynetdicom.events import Event
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from endoparse_api import Client
from endoparse_api.resources.procedures import NewProcedure
from endoparse_connectors.access import AccessPolicy
from endoparse_connectors.dicom.instance import STILL_CLASSES
from endoparse_connectors.dicom.library_logs import silence_libraries
from endoparse_connectors.dicom.storing import Titles, store
from endoparse_runtime.supervisor import Supervisor

_SOP_CLASSES = (
    uid.VideoEndoscopicImageStorage,
    uid.VideoPhotographicImageStorage,
    # Capture boxes use this class for video that is stored as one JPEG a frame.
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
_TRANSFER_SYNTAXES = [*uid.MPEGTransferSyntaxes, uid.JPEGBaseline8Bit]
_STILL_SYNTAXES = [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_MAX_PDU_BYTES = 2**20
_STALL_SECONDS = 60
# This is long because pynetdicom counts the upload to the server as idle time of the sender.
_IDLE_SECONDS = 900
# The rejection "permanent, by the service user, calling AE title not recognised". See DICOM PS3.8,
# table 9-21.
_UNKNOWN_SENDER = (1, 1, 3)

_log = logging.getLogger(__name__)


def listen(
    access: AccessPolicy,
    port: int,
    state_dir: Path,
    client: Client,
    defaults: NewProcedure,
    supervisor: Supervisor,
) -> None:
    """Run until the supervisor stops. This changes global settings, so call it once a process."""
    silence_libraries()
    with _open_server(access, port, client, defaults) as server:
        # The folder is named after the bound address, so no other listener can be using it.
        incoming = state_dir / "dicom-{}-{}".format(*server.server_address)
        incoming.mkdir(parents=True, exist_ok=True)
        # Make pynetdicom write each instance to a temporary file as it arrives, not to memory.
        _config.STORE_RECV_CHUNKED_DATASET, tempfile.tempdir = True, str(incoming.resolve())
        _log.info("listening for DICOM on %s port %d", *server.server_address[:2])
        server.timeout = 0.5
        try:
            while not supervisor.is_stopping:
                # Delete the files that broken transfers or a kill left behind, as they name
                # patients.
                leftovers = list(incoming.iterdir())
                for each in () if server.active_associations else leftovers:
                    each.unlink(missing_ok=True)
                server.handle_request()
        finally:
            for association in server.active_associations:
                association.abort()


class _Server(ThreadedAssociationServer):
    daemon_threads = True
    access: AccessPolicy

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Do the TLS handshake here. In pynetdicom's accepting thread, one peer could block all."""
        request.settimeout(_STALL_SECONDS)
        if accepted := self.access.accept(request, client_address[0]):
            super().finish_request(accepted, client_address)


def _open_server(
    access: AccessPolicy, port: int, client: Client, defaults: NewProcedure
) -> _Server:
    def on_request(event: Event) -> None:
        sender, request = event.assoc.requestor, _association_request(event)
        if not access.admits(request.calling_ae_title, sender.address):
            _log.warning("refused %s at %s", request.calling_ae_title, sender.address)
            event.assoc.acse.send_reject(*_UNKNOWN_SENDER)
            # This waits until the rejection has gone out.
            event.assoc.kill()

    def on_store(event: Event) -> int:
        request = _association_request(event)
        titles = Titles(request.calling_ae_title, request.called_ae_title)
        return store(client, event.dataset_path, titles, defaults)

    entity = AE("ENDOPARSE")
    entity.maximum_pdu_size, entity.network_timeout = _MAX_PDU_BYTES, _IDLE_SECONDS
    entity.add_supported_context(Verification)
    for sop_class in _SOP_CLASSES:
        entity.add_supported_context(sop_class, _TRANSFER_SYNTAXES)
    for sop_class in STILL_CLASSES:
        entity.add_supported_context(sop_class, _STILL_SYNTAXES)
    handlers: list[Any] = [(evt.EVT_REQUESTED, on_request), (evt.EVT_C_STORE, on_store)]
    try:
        server = entity.make_server(
            (access.host, port), evt_handlers=handlers, server_class=_Server
        )
    except OSError as error:
        raise ValueError(f"cannot listen on {access.host} port {port}: {error.strerror}") from error
    assert isinstance(server, _Server)
    server.access = access
    return server


def _association_request(event: Event) -> Any:
    return event.assoc.requestor.primitive
