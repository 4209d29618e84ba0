"""Serves the page's files, and the data that the page needs besides the public API."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field

from endoparse.video.files.part_names import find_counters, missing_before
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.access import Role
from endoparse_api.resources.common import RequestRecord
from endoparse_api.resources.recordings import MAX_PARTS
from endoparse_gateway.auth.authorizer import Authorizer, Identity
from endoparse_gateway.web.page_wording import build_wording
from endoparse_gateway.web.sign_in import SignIn

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
# The operating system's table of media types may be wrong, and a browser would then refuse scripts.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_FILES = {
    path.relative_to(_STATIC).as_posix(): path
    for path in _STATIC.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
_POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'{token_endpoint}",
        "img-src 'self' data:",
        "media-src blob:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        # These two directives stop any script from turning a string into markup.
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    )
)


class _PartNames(RequestRecord):
    # The names come in a body and not a URL, because a file's name may identify a patient.
    names: Annotated[list[Annotated[str, Field(max_length=255)]], Field(max_length=MAX_PARTS)]


async def _authenticate(request: Request) -> Identity:
    authorizer: Authorizer = request.app.state.authorizer
    return await authorizer.authenticate(request.headers.get("Authorization"))


def _get_sign_in(request: Request) -> SignIn:
    authorizer: Authorizer = request.app.state.authorizer
    return SignIn(authorizer.settings, authorizer.provider)


@router.get("/")
def get_page(sign_in: Annotated[SignIn, Depends(_get_sign_in)]) -> Response:
    return _file_response("index.html", sign_in.find_token_endpoint())


@router.get("/static/{name:path}")
def get_page_file(name: str) -> Response:
    return _file_response(name)


def _file_response(name: str, token_endpoint: str | None = None) -> Response:
    if (path := _FILES.get(name)) is None:
        raise ApiError(ErrorReason.NOT_FOUND, "the page has no such file")
    # A policy's source has no query, and a space or semicolon in it would end the source.
    source = f" {quote(token_endpoint.partition('?')[0], safe=':/%')}" if token_endpoint else ""
    headers = {"Content-Security-Policy": _POLICY.format(token_endpoint=source)}
    return Response(path.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[path.suffix])


@router.get("/page/sign-in")
def get_sign_in(sign_in: Annotated[SignIn, Depends(_get_sign_in)]) -> dict[str, Any] | None:
    """Needs no credential. It holds only what any visitor to the provider's sign-in page sees."""
    return sign_in.describe()


@router.get("/page/caller")
def get_caller(identity: Annotated[Identity, Depends(_authenticate)]) -> dict[str, Any]:
    caller, roles = identity
    is_limited = caller.is_limited_to_own_exams
    # No method of these roles is about one's own exams, so the page does not offer them.
    unusable = {Role.SUBMIT, Role.ADMIN} if is_limited else {Role.READ_OWN}
    return {
        "actor": caller.actor,
        "name": (caller.person and caller.person.full_name) or caller.actor,
        "roles": sorted(roles - unusable),
        "is_limited_to_own_exams": is_limited,
    }


@router.get("/page/wording", dependencies=[Depends(_authenticate)])
def get_wording() -> dict[str, Any]:
    return build_wording()


@router.post("/page/parts", dependencies=[Depends(_authenticate)])
def find_missing_parts(body: _PartNames) -> dict[str, Any]:
    """Returns the counter in each file's name, and the part numbers that the counters skip."""
    counters = find_counters([PurePosixPath(name) for name in body.names])
    missing = [number for numbers in missing_before(counters) for number in numbers]
    return {"counters": counters, "missing": missing}
