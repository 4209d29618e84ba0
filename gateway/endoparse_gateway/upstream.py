"""The gateway's gRPC client, which sends each call to the service that implements it."""

from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from endoparse_api.errors import ApiError
from endoparse_runtime.rpc.caller import Caller, refuse_limited_callers
from endoparse_runtime.rpc.client import (
    CHANNEL_OPTIONS,
    internal_credentials,
    internal_metadata,
)
from endoparse_runtime.settings import ServiceSettings

# Long enough for a report's pictures to be cut from a four-hour recording.
_DEADLINE_SECONDS = 600


class Upstream:
    """Channels to the report and ingest services. Create it in the event loop that will use it."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._metadata = internal_metadata(settings)
        self._report, self._ingest = (
            grpc.aio.secure_channel(address, credentials, CHANNEL_OPTIONS)
            if (credentials := internal_credentials(settings))
            else grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
            for address in (settings.report_address, settings.ingest_address)
        )

    def start(
        self, method: MethodDescriptor, caller: Caller, request: Message | None = None
    ) -> Any:
        """Starts a call for `caller`.

        If the method takes a stream, write the requests to the result.
        """
        service = method.containing_service
        channel = self._ingest if service.name == "RecordingService" else self._report
        streams_in, streams_out = method.client_streaming, method.server_streaming
        if streams_in:
            # The service would refuse too, but gRPC can lose a refusal that arrives during a write.
            refuse_limited_callers(method.name, caller, request)
        shape = f"{'stream' if streams_in else 'unary'}_{'stream' if streams_out else 'unary'}"
        call = getattr(channel, shape)(
            f"/{service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return call(
            request,
            metadata=(*self._metadata, *caller.metadata),
            timeout=None if streams_in or streams_out else _DEADLINE_SECONDS,
        )

    async def close(self) -> None:
        await self._report.close()
        await self._ingest.close()


async def get_response(call: Any) -> Any:
    try:
        return await call
    except grpc.RpcError as error:
        raise ApiError.from_rpc_error(error) from error


async def read_response(call: Any) -> Any:
    """Returns the next response of a stream, or None at the end."""
    response = await get_response(call.read())
    return None if response is grpc.aio.EOF else response
