"""Calling the service that implements a method."""

from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from endoparse_api.errors import ApiError
from endoparse_runtime.rpc.client import (
    ACTOR_KEY,
    CHANNEL_OPTIONS,
    internal_credentials,
    internal_metadata,
)
from endoparse_runtime.settings import ServiceSettings

# Long enough for a report's pictures to be cut from a four-hour recording.
_DEADLINE_SECONDS = 600


class Upstream:
    """Make it within the event loop that will use it."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._metadata = internal_metadata(settings)
        self._report, self._ingest = (
            grpc.aio.secure_channel(address, credentials, CHANNEL_OPTIONS)
            if (credentials := internal_credentials(settings))
            else grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
            for address in (settings.report_address, settings.ingest_address)
        )

    def start(self, method: MethodDescriptor, actor: str, request: Message | None = None) -> Any:
        """The call, which the caller writes to if it takes a stream."""
        service = method.containing_service
        channel = self._ingest if service.name == "RecordingService" else self._report
        takes, gives = method.client_streaming, method.server_streaming
        shape = f"{'stream' if takes else 'unary'}_{'stream' if gives else 'unary'}"
        call = getattr(channel, shape)(
            f"/{service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return call(
            request,
            metadata=(*self._metadata, (ACTOR_KEY, actor.encode())),
            timeout=None if takes or gives else _DEADLINE_SECONDS,
        )

    async def close(self) -> None:
        await self._report.close()
        await self._ingest.close()


async def answer_of(call: Any) -> Any:
    try:
        return await call
    except grpc.RpcError as error:
        raise ApiError.from_rpc_error(error) from error


async def next_of(call: Any) -> Any:
    """A streamed answer, or None at the end."""
    answer = await answer_of(call.read())
    return None if answer is grpc.aio.EOF else answer
