"""Connects each REST route to the gRPC method that it calls, and enforces that method's role."""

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
from endoparse_gateway.auth.roles import METHODS, ROLES
from endoparse_gateway.upstream import Upstream, get_response
from endoparse_runtime.rpc.caller import Caller

R = TypeVar("R", bound=BaseModel)
_METHOD_KEY = "x-grpc-method"


@dataclass(frozen=True)
class Rpc:
    """A gRPC method, and a caller who has been authorized to call it."""

    name: str
    caller: Caller
    upstream: Upstream

    def start(self, **fields: Any) -> Any:
        """Starts the call with these request fields. A field's value may be a pydantic record."""
        method = METHODS[self.name]
        request = ParseDict(to_jsonable_python(fields), GetMessageClass(method.input_type)())
        return self.upstream.start(method, self.caller, request)

    def start_writing(self) -> Any:
        return self.upstream.start(METHODS[self.name], self.caller)

    async def call(self, **fields: Any) -> Any:
        return await get_response(self.start(**fields))

    async def call_as(self, record_type: type[R], /, **fields: Any) -> R:
        return to_record(await self.call(**fields), record_type)


def calls_rpc(method: str, **openapi: object) -> dict[str, Any]:
    """Returns the arguments for a route's decorator that name the gRPC method behind the route."""
    access = {"x-role": ROLES[method], "security": [{"bearer": []}]}
    return {"openapi_extra": {_METHOD_KEY: method, **access, **openapi}}


class _AuthorizedRoute(APIRoute):
    """Authorizes the caller first, so that the body of an unauthorized request is never parsed."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle, method = super().get_route_handler(), (self.openapi_extra or {})[_METHOD_KEY]

        async def authorize_and_handle(request: Request) -> Response:
            state = request.app.state
            caller = await state.authorizer.authorize(request.headers.get("Authorization"), method)
            request.state.rpc = Rpc(method, caller, state.upstream)
            return await handle(request)

        return authorize_and_handle


def authorized_router(tag: str, prefix: str = "/v1") -> APIRouter:
    """Returns a router whose routes must all name their gRPC method with `calls_rpc`."""
    return APIRouter(prefix=prefix, tags=[tag], route_class=_AuthorizedRoute)


async def _get_rpc(request: Request) -> Rpc:
    rpc: Rpc = request.state.rpc
    return rpc


RouteRpc = Annotated[Rpc, Depends(_get_rpc)]
IdempotencyKey = Annotated[str | None, Header(max_length=250)]
