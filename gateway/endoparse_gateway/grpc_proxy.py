"""The public gRPC server, which authorizes each call and relays it to the service behind it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_gateway.auth.authorizer import Authorizer
from endoparse_gateway.auth.roles import SERVICES
from endoparse_gateway.upstream import Upstream, get_response, read_response
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.rpc.server import SERVER_OPTIONS

_Context = grpc.aio.ServicerContext[Any, Any]


async def grpc_server(authorizer: Authorizer, upstream: Upstream) -> grpc.aio.Server:
    server = grpc.aio.server(options=SERVER_OPTIONS)
    for service in SERVICES:
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            method.name: grpc.stream_stream_rpc_method_handler(
                _build_handler(method, authorizer, upstream)
            )
            for method in service.methods
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.full_name, handlers)]
        )
    names = [*(each.full_name for each in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(
        _Reflection(names, authorizer), server
    )
    health_servicer = health.aio.HealthServicer()
    for name in names:
        await health_servicer.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    return server


def _build_handler(
    method: MethodDescriptor, authorizer: Authorizer, upstream: Upstream
) -> Callable[[AsyncIterator[bytes], _Context], Awaitable[None]]:
    """On the wire, a unary call is a stream of one message, so one handler fits every method."""

    def parse_request(content: bytes) -> Any:
        try:
            return GetMessageClass(method.input_type).FromString(content)
        except DecodeError as error:
            message = f"the request is not a {method.input_type.name}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message) from error

    async def forward_requests(requests: AsyncIterator[bytes], call: Any) -> None:
        # A write fails if the service has ended the call. The service's response gives the reason.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            try:
                async for content in requests:
                    await call.write(parse_request(content))
            finally:
                await call.done_writing()

    async def relay(requests: AsyncIterator[bytes], context: _Context) -> None:
        async with _reporting_outcome(method.name, context):
            caller = await authorizer.authorize(_authorization(context), method.name)
            request = None if method.client_streaming else parse_request(await anext(requests, b""))
            call = upstream.start(method, caller, request)
            sending = (
                asyncio.create_task(forward_requests(requests, call)) if request is None else None
            )
            try:
                if not method.server_streaming:
                    await context.write((await get_response(call)).SerializeToString())
                while (
                    method.server_streaming and (response := await read_response(call)) is not None
                ):
                    await context.write(response.SerializeToString())
                if sending and sending.done():
                    sending.result()
            finally:
                call.cancel()
                if sending:
                    sending.cancel()

    return relay


class _Reflection:
    def __init__(self, names: list[str], authorizer: Authorizer) -> None:
        self._servicer: Any = reflection.aio.ReflectionServicer(names)
        self._authorizer = authorizer

    async def ServerReflectionInfo(  # noqa: N802
        self, request_iterator: AsyncIterator[Any], context: _Context
    ) -> AsyncIterator[Any]:
        async with _reporting_outcome("ServerReflectionInfo", context):
            await self._authorizer.authenticate(_authorization(context))
        async for response in self._servicer.ServerReflectionInfo(request_iterator, context):
            yield response


@asynccontextmanager
async def _reporting_outcome(method: str, context: _Context) -> AsyncIterator[None]:
    try:
        yield
        metrics.CALLS.labels(method, "OK").inc()
    except Exception as error:
        failure = to_api_error(error)
        metrics.CALLS.labels(method, failure.reason).inc()
        status = failure.grpc_status
        await context.abort(status.code, status.details, status.trailing_metadata)


def _authorization(context: _Context) -> str | None:
    values = (value for key, value in context.invocation_metadata() or () if key == "authorization")
    return next(map(str, values), None)
