"""Recognises a message that is a repeat, or is older than what is stored."""

import time

import sqlalchemy as sa

from endoparse_api.resources.orders import SourceMessage
from endoparse_report.procedures.store import hash_lines
from endoparse_report.tables import MessageRow

# A sender's time zone may be wrong by this much. A later time is a wrong clock, and would make
# every later message seem old.
_MAX_AHEAD_SECONDS = 24 * 3600


def is_repeat(connection: sa.Connection, message: SourceMessage) -> bool:
    """Whether the message has been handled. If it has not, the transaction marks it as handled.

    The content counts too, because one HL7 message can hold several orders, and senders reuse ids
    after a restart. The time does not count, because an engine may stamp a resent message again.
    """
    if not message.message_id:
        return False
    content = message.model_dump_json(exclude={"sent_at"}, exclude_none=True)
    digest = hash_lines(type(message).__name__, content)
    if connection.scalar(sa.select(MessageRow.digest).filter_by(digest=digest)):
        return True
    row = {"digest": digest, "received_epoch_seconds": time.time()}
    connection.execute(sa.insert(MessageRow), row)
    return False


def is_outdated(message: SourceMessage, stored_sent_epoch_seconds: float | None) -> bool:
    """A message with no time counts as new."""
    if message.sent_at is None or stored_sent_epoch_seconds is None:
        return False
    return message.sent_at.timestamp() < stored_sent_epoch_seconds


def stamp_columns(
    message: SourceMessage, stored_sent_epoch_seconds: float | None
) -> dict[str, object]:
    """The columns that say which message changed a row last."""
    sent_seconds = message.sent_at and message.sent_at.timestamp()
    if sent_seconds and sent_seconds > time.time() + _MAX_AHEAD_SECONDS:
        sent_seconds = None
    return {
        "source": message.source,
        "sent_epoch_seconds": sent_seconds or stored_sent_epoch_seconds,
        "updated_epoch_seconds": time.time(),
    }
