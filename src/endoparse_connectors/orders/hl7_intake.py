"""Stores what one HL7 message says, and decides on the answer."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

from pydantic import ValidationError

from endoparse.validation import describe_errors
from endoparse_api import ApiError, Client
from endoparse_connectors.orders.acknowledgments import UNKNOWN_HEADER, acknowledge
from endoparse_connectors.orders.changes import Change, is_bad_content
from endoparse_connectors.orders.hl7_message import (
    Fault,
    MessageError,
    Segment,
    Segments,
    read_header,
    read_segments,
)
from endoparse_connectors.orders.hl7_orders import read_orders
from endoparse_connectors.orders.hl7_patients import (
    MERGE_EVENTS,
    UPDATE_EVENTS,
    read_merges,
    read_update,
)
from endoparse_connectors.orders.hl7_values import read_time
from endoparse_connectors.orders.mllp import MAX_FRAME_BYTES, Frame
from endoparse_connectors.orders.site import Site

_Reader: TypeAlias = Callable[[Segments, Site], Iterable[Change]]

_VERSIONS = ("2.3", "2.3.1", "2.4", "2.5", "2.5.1")
_READERS: dict[tuple[str | None, str | None], _Reader] = {
    **dict.fromkeys([("ORM", "O01"), ("ORM", None), ("OMG", "O19")], read_orders),
    **{("ADT", event): read_update for event in UPDATE_EVENTS},
    **{("ADT", event): read_merges for event in MERGE_EVENTS},
}
_SEGMENTS = ("MSH", "PID", "PV1", "MRG", "ORC", "TQ1", "OBR", "DG1", "IPC", "ZDS")
_try_again = partial(MessageError, Fault.INTERNAL, is_retryable=True)
_log = logging.getLogger(__name__)


class Hl7Intake:
    def __init__(self, client: Client, site: Site, unit: str | None = None) -> None:
        self._client, self._site, self._unit = client, site, unit
        hl7 = site.hl7
        paths = (*hl7.accession_number, *hl7.scheduled_at, *hl7.endoscopist, *hl7.room)
        self._segment_names = {*_SEGMENTS, *(each[:3] for each in paths)}

    def answer(self, frame: Frame) -> bytes | None:
        """The acknowledgment. None means that the connection is to be closed without one."""
        header = UNKNOWN_HEADER
        try:
            header = read_header(frame.content)
            self._take(header, frame)
            return acknowledge(header)
        except MessageError as error:
            failure = error
        except ValidationError as error:
            failure = MessageError(Fault.DATA_TYPE, describe_errors(error.errors()))
        except Exception:
            _log.exception("failed on a message")
            failure = _try_again("an unexpected error occurred: see the listener's log")
        if not failure.is_retryable:
            _log.error("refused a message: %s", failure)
        elif self._site.hl7.on_outage == "hang_up":
            return None
        return acknowledge(header, failure)

    def _take(self, header: Segment, frame: Frame) -> None:
        if frame.is_unfinished:
            _log.warning("asked the sender to try again: a frame had no end")
            raise _try_again("the message must end with the bytes 1C 0D")
        if not (read := self._choose_reader(header)):
            return
        if frame.is_too_long:
            limit = f"{MAX_FRAME_BYTES // 2**20} MiB"
            raise MessageError(Fault.DATA_TYPE, f"the message is longer than {limit}")
        message = read_segments(frame.content, self._site.hl7.character_set, self._segment_names)
        # Everything is read before anything is stored, so a fault in reading stores nothing.
        self._store(list(read(message, self._site)), message[0])

    def _choose_reader(self, header: Segment) -> _Reader | None:
        """None for an ADT event that is of no interest, such as an admission."""
        if header[12].text not in _VERSIONS:
            raise MessageError(Fault.VERSION, "the version in MSH-12 must be from 2.3 to 2.5.1")
        if (header[11].text or "P") not in self._site.hl7.processing_ids:
            text = "the processing id in MSH-11 is not among the site file's hl7.processing_ids"
            raise MessageError(Fault.PROCESSING_ID, text)
        kind, event = header[9][1].text, header[9][2].text
        if (kind, event) not in _READERS and not (kind == "ADT" and event):
            raise MessageError(Fault.MESSAGE_TYPE, "MSH-9 must be ORM O01, OMG O19 or an ADT event")
        return _READERS.get((kind, event))

    def _store(self, changes: list[Change], header: Segment) -> None:
        origin = {
            "source": "@".join(filter(None, (header[3].text, header[4].text))) or "HL7",
            "message_id": header[10].text,
            "sent_at": read_time(header[7], "MSH-7"),
        }
        # A refused message will not come again, so its other changes are still stored.
        refusal: Exception | None = None
        for change in changes:
            unit = {"unit": self._unit} if change.call == "put_order" else {}
            try:
                effect = change.store(self._client, **origin, **unit).effect
            except ValidationError as error:
                refusal = error
            except ApiError as error:
                if not is_bad_content(error):
                    _log.warning("asked the sender to try again: %s", error)
                    raise _try_again("the server cannot store this now: send it again") from error
                refusal = MessageError(Fault.DATA_TYPE, error.message)
            else:
                # A full ADT feed would otherwise fill the log.
                if effect != "unknown_patient":
                    _log.info("%s: %s", change.call, effect)
        if refusal:
            raise refusal
