"""Whether the `ENDOPARSE_*` variables are known, valid and enough."""

import os
import ssl
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from importlib import import_module
from typing import TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsError

from endoparse.export.codes import Vocabulary
from endoparse_cli.doctor.finding import Finding
from endoparse_cli.server.serve import ServiceName
from endoparse_gateway.service import check_access
from endoparse_runtime.settings import ServiceSettings

S = TypeVar("S", bound=BaseSettings)
_PREFIX = "ENDOPARSE_"
_MEND = "correct it as docs/reference/settings.md describes"


def read(services: Collection[str]) -> tuple[ServiceSettings | None, list[Finding]]:
    """The settings, if they can be read. No services means `serve`."""
    settings, invalid = parse(ServiceSettings)
    faults = [*_unknown_names(), *invalid, *parse(Vocabulary)[1]]
    if settings:
        faults += [*_missing_credentials(settings, services), *_unusable_tls_files(settings)]
    return settings, faults or [Finding("every name is known and every value is valid")]


def parse(kind: type[S]) -> tuple[S | None, list[Finding]]:
    """A fault names the setting, and never its value."""
    try:
        return kind(), []
    except SettingsError as error:
        return None, [Finding(str(error), "write it as JSON")]
    except ValidationError as error:
        faults = []
        for each in error.errors():
            text = each["msg"].removeprefix("Value error, ")
            if each["loc"]:
                name, *within = map(str, each["loc"])
                text = f"{'.'.join([_PREFIX + name.upper(), *within])}: {text}"
            faults.append(Finding(text, _MEND))
        return None, faults


def _unknown_names() -> Iterator[Finding]:
    """A service passes over a misspelt name in silence, and runs with the default."""
    for module in (
        "endoparse_cli.client.connection",
        *(f"endoparse_{each}.service" for each in ServiceName),
    ):
        import_module(module)
    known = set(_names_under(BaseSettings))
    for name in sorted(os.environ):
        if name.upper().startswith(_PREFIX) and name.upper() not in known:
            near = get_close_matches(name.upper(), known, 1, cutoff=0.85)
            yield Finding(
                f"{name} is not a setting", f"rename it to {near[0]}" if near else "remove it"
            )


def _names_under(kind: type[BaseSettings]) -> Iterator[str]:
    if kind.model_config.get("env_prefix") == _PREFIX:
        yield from (_PREFIX + name.upper() for name in kind.model_fields)
    for each in kind.__subclasses__():
        yield from _names_under(each)


def _missing_credentials(settings: ServiceSettings, services: Collection[str]) -> Iterator[Finding]:
    if not services or "gateway" in services:
        try:
            check_access(settings)
        except ValueError as error:
            yield Finding(str(error), "set one of them, or listen on 127.0.0.1")
    if services and settings.lacks_internal_token:
        fix = "give every service the same ENDOPARSE_INTERNAL_TOKEN"
        yield Finding(f"on {settings.host} the services need a token", fix)


def _unusable_tls_files(settings: ServiceSettings) -> Iterator[Finding]:
    for name, file in settings:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if file and name.endswith("_ca_file"):
                context.load_verify_locations(file)
            elif file and name.endswith("_cert_file"):
                key_file = getattr(settings, name.replace("_cert_", "_key_"))
                # With no password given, OpenSSL would wait for one to be typed.
                context.load_cert_chain(file, key_file, password="")
        except OSError as error:
            text = f"{_PREFIX}{name.upper()} cannot be used: {error.strerror}"
            yield Finding(text, "give readable PEM files; a key must match and have no password")
