"""Between records and the protobuf messages that mirror them, field for field."""

from datetime import UTC
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Value
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import BaseModel

M = TypeVar("M", bound=Message)
R = TypeVar("R", bound=BaseModel)


def to_message(record: BaseModel, kind: type[M], **more: Any) -> M:
    """Raises if the message lacks one of the record's fields, so the two cannot drift apart."""
    return json_format.ParseDict(record.model_dump(mode="json"), kind(**more))


def to_record(message: Message, kind: type[R]) -> R:
    """Takes the fields that the record has. For a report: `to_record(message, Report)`."""
    fields = _plain(message)
    return kind.model_validate({name: fields[name] for name in kind.model_fields})


def _plain(value: Any) -> Any:
    if isinstance(value, Value):
        return json_format.MessageToDict(value)
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return {
            field.name: None
            if field.has_presence and not value.HasField(field.name)
            else _plain(getattr(value, field.name))
            for field in value.DESCRIPTOR.fields
        }
    if isinstance(value, str | bytes | int | float):
        return value
    if hasattr(value, "items"):
        return {key: _plain(each) for key, each in sorted(value.items())}
    return [_plain(each) for each in value]
