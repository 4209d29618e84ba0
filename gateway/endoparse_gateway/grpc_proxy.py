"""The gRPC API at one address: each call is admitted, and then relayed to its service."""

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
from endoparse_gateway.upstream import Upstream, answer_of, next_of
from endoparse_runtime.errors import to_api_error
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.rpc.server import SERVER_OPTIONS

Context = grpc.aio.ServicerContext[Any, Any]


async def grpc_server(guard: Authorizer, upstream: Upstream) -> grpc.aio.Server:
    server = grpc.aio.server(options=SERVER_OPTIONS)
    for service in SERVICES:
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            method.name: grpc.stream_stream_rpc_method_handler(_relay(method, guard, upstream))
            for method in service.methods
        }
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service.full_name, handlers)]
        )
    names = [*(each.full_name for each in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Reflection(names, guard), server)
    checks = health.aio.HealthServicer()
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    return server


def _relay(
    method: MethodDescriptor, guard: Authorizer, upstream: Upstream
) -> Callable[[AsyncIterator[bytes], Context], Awaitable[None]]:
    """On the wire every call is a stream each way, so one handler serves all four shapes."""

    def parsed(content: bytes) -> Any:
        try:
            return GetMessageClass(method.input_type).FromString(content)
        except DecodeError as error:
            message = f"the request is not a {method.input_type.name}"
            raise ApiError(ErrorReason.INVALID_ARGUMENT, message) from error

    async def forward(requests: AsyncIterator[bytes], call: Any) -> None:
        # If the service has ended the call, its answer says why.
        with suppress(grpc.RpcError, asyncio.InvalidStateError):
            try:
                async for content in requests:
                    await call.write(parsed(content))
            finally:
                await call.done_writing()

    async def relay(requests: AsyncIterator[bytes], context: Context) -> None:
        async with _answering(method.name, context):
            actor = (await guard.admit(_authorization(context), method.name)).actor
            request = None if method.client_streaming else parsed(await anext(requests, b""))
            call = upstream.start(method, actor, request)
            sending = asyncio.create_task(forward(requests, call)) if request is None else None
            try:
                if not method.server_streaming:
                    await context.write((await answer_of(call)).SerializeToString())
                while method.server_streaming and (answer := await next_of(call)) is not None:
                    await context.write(answer.SerializeToString())
                if sending and sending.done():
                    sending.result()
            finally:
                call.cancel()
                if sending:
                    sending.cancel()

    return relay


class _Reflection:
    def __init__(self, names: list[str], guard: Authorizer) -> None:
        self._servicer: Any = reflection.aio.ReflectionServicer(names)
        self._guard = guard

    async def ServerReflectionInfo(  # noqa: N802
        self, request_iterator: AsyncIterator[Any], context: Context
    ) -> AsyncIterator[Any]:
        async with _answering("ServerReflectionInfo", context):
            await self._guard.identify(_authorization(context))
        async for answer in self._servicer.ServerReflectionInfo(request_iterator, context):
            yield answer


@asynccontextmanager
async def _answering(method: str, context: Context) -> AsyncIterator[None]:
    try:
        yield
        metrics.CALLS.labels(method, "OK").inc()
    except Exception as error:
        failure = to_api_error(error)
        metrics.CALLS.labels(method, failure.reason).inc()
        status = failure.grpc_status
        await context.abort(status.code, status.details, status.trailing_metadata)


def _authorization(context: Context) -> str | None:
    given = (value for key, value in context.invocation_metadata() or () if key == "authorization")
    return next(map(str, given), None)
