"""Talks to a PACS, with pynetdicom."""

import io
import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pydicom import Dataset, dcmread, uid
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from endoparse_report.delivery.errors import DeliveryError

if TYPE_CHECKING:
    from endoparse_report.delivery.dicom.destination import DicomDestination

# A PACS's answer may name the patient, and the sender logs each failure in its own words.
logging.getLogger("pynetdicom").setLevel(logging.CRITICAL + 1)

_UNCOMPRESSED = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
# Statuses of C-STORE. See PS3.4, table B.2-1, and PS3.7, annex C.
_ALREADY_STORED = 0x0111
_TRY_LATER = (0x0110, 0x0213, *range(0xA700, 0xA800))
# The result of an association that is rejected only for now. See PS3.8, table 9-21.
_TRANSIENT = 2


class Pacs:
    """One exchange, which ends within `timeout_seconds` of this object's creation."""

    def __init__(self, destination: "DicomDestination", timeout_seconds: float) -> None:
        self._destination, self._deadline = destination, time.monotonic() + timeout_seconds

    def check(self) -> None:
        """Raise `DeliveryError` unless the PACS offers to store every kind of object."""
        classes = [uid.EncapsulatedPDFStorage, uid.VLEndoscopicImageStorage]
        if self._destination.honours_rejection_notes:
            classes.append(uid.KeyObjectSelectionDocumentStorage)
        with self._associate(classes):
            pass

    def store(self, files: Sequence[bytes]) -> None:
        datasets = [dcmread(io.BytesIO(each)) for each in files]
        with self._associate({each.SOPClassUID for each in datasets}) as association:
            syntaxes = {each.transfer_syntax[0] for each in association.accepted_contexts}
            for index, dataset in enumerate(datasets):
                if "PixelData" in dataset and uid.JPEGBaseline8Bit not in syntaxes:
                    dataset.decompress(generate_instance_uid=False)
                self._store_one(association, dataset, is_first=index == 0)

    def _store_one(self, association: Association, dataset: Dataset, *, is_first: bool) -> None:
        association.dimse_timeout = self._seconds_left
        try:
            status = association.send_c_store(dataset).get("Status")
        except RuntimeError:
            # The PACS has ended the association since its last answer.
            status = None
        if status is None:
            raise DeliveryError("the PACS hung up, or did not answer in time", is_retryable=True)
        if status != _ALREADY_STORED and code_to_category(status) not in ("Success", "Warning"):
            message = f"the PACS answered status {status:04X} to {dataset.SOPClassUID.name}"
            raise DeliveryError(message, status in _TRY_LATER, is_rejected=is_first)

    @contextmanager
    def _associate(self, classes: Collection[uid.UID]) -> Iterator[Association]:
        """Fail before anything is sent, unless the PACS accepts all the classes."""
        association = self._request(classes)
        try:
            _require_accepted(association, classes)
            yield association
        except BaseException:
            if association.is_established:
                association.abort()
            raise
        association.acse_timeout = self._seconds_left
        association.release()

    def _request(self, classes: Collection[uid.UID]) -> Association:
        destination = self._destination
        entity = AE(destination.calling_ae_title)
        entity.connection_timeout = entity.acse_timeout = self._seconds_left / 2
        entity.network_timeout = self._seconds_left
        for each in classes:
            entity.add_requested_context(each, _UNCOMPRESSED)
        if uid.VLEndoscopicImageStorage in classes:
            entity.add_requested_context(uid.VLEndoscopicImageStorage, uid.JPEGBaseline8Bit)
        try:
            return entity.associate(
                destination.host,
                destination.port,
                ae_title=destination.called_ae_title,
                tls_args=(destination.tls.context(), destination.host) if destination.tls else None,
            )
        except OSError as error:
            message = f"the connection failed ({type(error).__name__})"
            raise DeliveryError(message, is_retryable=True, is_rejected=True) from None

    @property
    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)


def _require_accepted(association: Association, classes: Collection[uid.UID]) -> None:
    """No object has been sent yet, so each of these failures leaves nothing to withdraw."""
    if association.is_rejected:
        answer = association.acceptor.primitive
        assert answer is not None
        message = f"the PACS rejected the association: {answer.reason_str}"
        raise DeliveryError(message, answer.result == _TRANSIENT, is_rejected=True)
    if not (association.is_established or association.rejected_contexts):
        message = "the connection or TLS failed, or the PACS did not answer"
        raise DeliveryError(message, is_retryable=True, is_rejected=True)
    accepted = {each.abstract_syntax for each in association.accepted_contexts}
    if refused := sorted(each.name for each in classes if each not in accepted):
        message = f"the PACS does not accept {' or '.join(refused)}"
        raise DeliveryError(message, is_retryable=False, is_rejected=True)
