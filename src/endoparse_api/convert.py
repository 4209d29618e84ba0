"""Converts between pydantic records and the protobuf messages that mirror their fields."""

from datetime import UTC
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Value
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import BaseModel

M = TypeVar("M", bound=Message)
R = TypeVar("R", bound=BaseModel)


def to_message(record: BaseModel, message_type: type[M], **more: Any) -> M:
    """Raises if the message lacks one of the record's fields, so the two cannot drift apart."""
    return json_format.ParseDict(record.model_dump(mode="json"), message_type(**more))


def to_record(message: Message, record_type: type[R]) -> R:
    """Ignores any field that the record lacks. For example: `to_record(message, Report)`."""
    fields = _to_python(message)
    return record_type.model_validate({name: fields[name] for name in record_type.model_fields})


def _to_python(value: Any) -> Any:
    if isinstance(value, Value):
        return json_format.MessageToDict(value)
    if isinstance(value, Timestamp):
        return value.ToDatetime(UTC)
    if isinstance(value, Message):
        return {
            field.name: None
            if field.has_presence and not value.HasField(field.name)
            else _to_python(getattr(value, field.name))
            for field in value.DESCRIPTOR.fields
        }
    if isinstance(value, str | bytes | int | float):
        return value
    if hasattr(value, "items"):
        return {key: _to_python(each) for key, each in sorted(value.items())}
    return [_to_python(each) for each in value]
