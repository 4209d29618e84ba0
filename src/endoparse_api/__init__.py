"""The API of an endoparse server: its resources, its errors, a client and the gRPC stubs."""

from endoparse_api.client import Client
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.live_client import LiveClient

__all__ = ["ApiError", "Client", "ErrorReason", "LiveClient"]
