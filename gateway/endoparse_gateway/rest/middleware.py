"""Middleware for every HTTP request: origin checks, a body limit, security headers and metrics."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_gateway.rest.problems import problem_response
from endoparse_runtime.monitoring import metrics
from endoparse_runtime.settings import ServiceSettings

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# The limit is for bodies that are read into memory. Recordings and bundles are streamed.
_MAX_BODY_MIB = 1
# A unit's list comes with the name of every video. Its caller is authorized before it is read.
_LARGER_BODIES_MIB = {"/v1/lists:match": 16}
_STREAMED_PATHS = ("/recording", "/v1/models")
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
}


class GatewayMiddleware:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._is_loopback = app, settings.is_loopback
        self._hosts = {*_LOOPBACK_NAMES, settings.host, *map(str.lower, settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, received_bytes = None, 0

        async def receive_with_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            limit_mib = _LARGER_BODIES_MIB.get(scope["path"], _MAX_BODY_MIB)
            if not scope["path"].endswith(_STREAMED_PATHS) and received_bytes > limit_mib * 2**20:
                raise HTTPException(413, f"the body is over {limit_mib} MiB")
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_origin(scope["method"], Headers(scope=scope))
            await self._app(scope, receive_with_limit, send_with_headers)
        except Exception as error:
            problem = problem_response(error)
            if status is None:
                await problem(scope, receive, send_with_headers)
        # The label is the route's name, because a path could hold anything, even a patient's id.
        metrics.CALLS.labels(getattr(scope.get("route"), "name", "unknown"), status).inc()

    def _check_origin(self, method: str, headers: Headers) -> None:
        """Refuses other sites' pages, which a user's browser would let call a loopback server."""
        # A proxy that turns a cookie into a credential would also authenticate another site's form.
        if method != "GET" and headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise ApiError(ErrorReason.PERMISSION_DENIED, "a page of another site cannot call this")
        if not self._is_loopback:
            return
        host, origin = headers.get("Host", ""), headers.get("Origin")
        try:
            is_own_origin = urlsplit(f"//{host}").hostname in self._hosts
            is_own_origin &= origin is None or urlsplit(origin).netloc == host
        except ValueError:
            is_own_origin = False
        if not is_own_origin:
            message = "the Host or Origin is not this server's; see ENDOPARSE_ALLOWED_HOSTS"
            raise ApiError(ErrorReason.PERMISSION_DENIED, message)
