"""Tying a route to its gRPC twin, which also decides the role that it needs."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from endoparse_api.convert import to_record
from endoparse_gateway.auth.authorizer import Caller
from endoparse_gateway.auth.roles import METHODS, ROLES
from endoparse_gateway.upstream import Upstream, answer_of

R = TypeVar("R", bound=BaseModel)
_TWIN_KEY = "x-grpc-method"


@dataclass(frozen=True)
class Twin:
    """A gRPC method, ready to be called for someone who has been admitted to it."""

    name: str
    caller: Caller
    upstream: Upstream

    def start(self, **fields: Any) -> Any:
        """The fields are the request message's. Records among them become messages."""
        method = METHODS[self.name]
        request = ParseDict(to_jsonable_python(fields), GetMessageClass(method.input_type)())
        return self.upstream.start(method, self.caller.actor, request)

    def start_writing(self) -> Any:
        return self.upstream.start(METHODS[self.name], self.caller.actor)

    async def answer(self, **fields: Any) -> Any:
        return await answer_of(self.start(**fields))

    async def record(self, kind: type[R], /, **fields: Any) -> R:
        return to_record(await self.answer(**fields), kind)


def twin_of(method: str, **openapi: object) -> dict[str, Any]:
    """The arguments that make a route this method's twin."""
    access = {"x-role": ROLES[method], "security": [{"bearer": []}]}
    return {"openapi_extra": {_TWIN_KEY: method, **access, **openapi}}


class _GuardedRoute(APIRoute):
    """Admits the caller before the body is read, so that a stranger's is never parsed."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle, method = super().get_route_handler(), (self.openapi_extra or {})[_TWIN_KEY]

        async def guarded(request: Request) -> Response:
            state = request.app.state
            caller = await state.guard.admit(request.headers.get("Authorization"), method)
            request.state.twin = Twin(method, caller, state.upstream)
            return await handle(request)

        return guarded


def guarded_router(tag: str, prefix: str = "/v1") -> APIRouter:
    """A route that names no twin cannot be added to it."""
    return APIRouter(prefix=prefix, tags=[tag], route_class=_GuardedRoute)


async def _twin(request: Request) -> Twin:
    twin: Twin = request.state.twin
    return twin


TwinOfRoute = Annotated[Twin, Depends(_twin)]
IdempotencyKey = Annotated[str | None, Header(max_length=250)]
