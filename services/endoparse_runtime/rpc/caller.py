"""Who is calling. The gateway authenticates the caller, and names them to the other services."""

import json
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.message import Message

from endoparse.context import Provider
from endoparse.record import Record
from endoparse_api.errors import ApiError, ErrorReason

_ACTOR_KEY = "endoparse-actor-bin"
_DETAILS_KEY = "endoparse-caller-bin"


class Caller(Record):
    # The caller's name in the audit record.
    actor: str
    # The staff id and the name in a person's token.
    person: Provider | None = None
    is_limited_to_own_exams: bool = False

    @property
    def metadata(self) -> tuple[tuple[str, bytes], ...]:
        details = self.model_dump_json(exclude={"actor"}, exclude_defaults=True)
        return (_ACTOR_KEY, self.actor.encode()), (_DETAILS_KEY, details.encode())


def read_caller(context: grpc.ServicerContext) -> Caller:
    """The caller that the gateway named. A call between services has the actor "service"."""
    metadata: dict[str, Any] = dict(context.invocation_metadata())
    actor = metadata.get(_ACTOR_KEY, b"service").decode()
    return Caller(actor=actor, **json.loads(metadata.get(_DETAILS_KEY, "{}")))


# Takes out of a response what its caller may not see, or raises an `ApiError`.
ResponseFilter = Callable[[Message], None]
# Runs before every call, with the method's name, the caller and the request. It may narrow the
# request, or raise an `ApiError` to refuse the call.
Admission = Callable[[str, Caller, Any], ResponseFilter | None]


def refuse_limited_callers(_method: str, caller: Caller, _request: Any) -> None:
    """The admission of a service that cannot tell whose exam a call is about."""
    if caller.is_limited_to_own_exams:
        raise not_for_limited_callers()


def not_for_limited_callers() -> ApiError:
    message = "the role read_own limits you to your own exams, and does not allow this"
    return ApiError(ErrorReason.PERMISSION_DENIED, message)
