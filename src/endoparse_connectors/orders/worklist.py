"""Queries a DICOM Modality Worklist, and sends the server the orders that are new or changed."""

import hashlib
import logging
import ssl
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError
from pydicom import Dataset
from pynetdicom import AE
from pynetdicom.sop_class import ModalityWorklistInformationFind  # type: ignore[attr-defined]

from endoparse.dates import now
from endoparse.validation import describe_errors
from endoparse_api import ApiError, Client
from endoparse_connectors.dicom.library_logs import silence_libraries
from endoparse_connectors.orders.changes import Change, OrderLine, combine_lines, is_bad_content
from endoparse_connectors.orders.site import Site, WorklistSettings
from endoparse_connectors.orders.worklist_items import build_query, read_item

_SUCCESS, _PENDING = 0x0000, (0xFF00, 0xFF01)
_TIMEOUT_SECONDS = 30
_log = logging.getLogger(__name__)


class WorklistPoller:
    """An item that disappears is not cancelled, as a worklist also drops an exam that has begun."""

    def __init__(
        self,
        client: Client,
        site: Site,
        settings: WorklistSettings,
        state_dir: Path,
        unit: str | None = None,
    ) -> None:
        silence_libraries()
        self._client, self._site, self._settings, self._unit = client, site, settings, unit
        self._tls = _build_tls(settings)
        state_dir.mkdir(parents=True, exist_ok=True)
        name = _digest((settings.host, settings.port, settings.ae_title, settings.modality))[:12]
        self._sent_file = state_dir / f"worklist-{name}"
        self._sent_file.touch()
        # The digests of what was sent. An unchanged item is not sent again, even after a restart,
        # because that would undo a later correction or erasure.
        self._sent = set(self._sent_file.read_text().split())
        self._logged_problems: set[str] = set()

    def poll(self) -> None:
        problems: set[str] = set()
        try:
            changes = {_digest(each): each for each in combine_lines(self._read_lines(problems))}
            self._sent &= changes.keys()
            for digest, change in changes.items():
                if digest not in self._sent:
                    self._store(change)
                    self._sent.add(digest)
                    with self._sent_file.open("a") as file:
                        print(digest, file=file)
            unfinished = self._sent_file.with_suffix(".part")
            unfinished.write_text("".join(f"{each}\n" for each in self._sent))
            unfinished.replace(self._sent_file)
        except (ApiError, OSError) as error:
            problems.add(f"the worklist will be queried again: {error}")
        # A problem is logged when it starts, and not at every query.
        for problem in problems - self._logged_problems:
            _log.warning("%s", problem)
        self._logged_problems = problems

    def _read_lines(self, problems: set[str]) -> Iterator[OrderLine]:
        for item in self._query():
            try:
                yield from list(read_item(item, self._site))
            except ValueError:
                problems.add("skipped a worklist item with no usable patient id or order number")

    def _store(self, change: Change) -> None:
        unit = {"unit": self._unit} if change.call == "put_order" else {}
        try:
            receipt = change.store(self._client, source=self._settings.ae_title, **unit)
            _log.info("%s from the worklist: %s", change.call, receipt.effect)
        except ValidationError as error:
            _log.error("skipped a worklist item: %s", describe_errors(error.errors()))
        except ApiError as error:
            if not is_bad_content(error):
                raise
            _log.error("skipped a worklist item: %s", error)

    def _query(self) -> list[Dataset]:
        """All items or none, because half of an order's steps could look like a cancellation."""
        settings, entity = self._settings, AE(self._settings.calling_ae_title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = _TIMEOUT_SECONDS
        entity.add_requested_context(ModalityWorklistInformationFind)
        tls_args = (self._tls, settings.host) if self._tls else None
        association = entity.associate(
            settings.host, settings.port, ae_title=settings.ae_title, tls_args=tls_args
        )
        if not association.is_established:
            how = "refused these AE titles" if association.is_rejected else "cannot be reached"
            raise ConnectionError(f"it {how}")
        try:
            query = build_query(settings, now().date())
            answers = list(association.send_c_find(query, ModalityWorklistInformationFind))
        finally:
            association.release()
        statuses = [status.get("Status") for status, _ in answers]
        if statuses[-1:] != [_SUCCESS]:
            ending = f"status {statuses[-1]:04X}" if statuses and statuses[-1] else "no status"
            raise ConnectionError(f"its answer ended with {ending}")
        items = [item for status, item in answers if item and status.Status in _PENDING]
        for item in items:
            if not item.get("SpecificCharacterSet"):
                is_implicit_vr, is_little_endian = item.original_encoding
                item.set_original_encoding(
                    is_implicit_vr, is_little_endian, [settings.character_set]
                )
        return items


def _build_tls(settings: WorklistSettings) -> ssl.SSLContext | None:
    if not (settings.tls_ca_file or settings.tls_cert_file):
        return None
    try:
        tls = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_cert_file:
            tls.load_cert_chain(settings.tls_cert_file)
    except OSError as error:
        raise ValueError(f"the worklist's TLS files cannot be used: {error}") from error
    return tls


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
