"""Checks that the `ENDOPARSE_*` variables are known, valid and complete."""

import os
import ssl
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from importlib import import_module
from typing import TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsError

from endoparse.export.codes import Vocabulary
from endoparse_cli.doctor.result import CheckResult
from endoparse_cli.server.serve import ServiceName
from endoparse_gateway.service import check_access
from endoparse_runtime.settings import ServiceSettings

S = TypeVar("S", bound=BaseSettings)
_PREFIX = "ENDOPARSE_"
_FIX = "correct it as docs/reference/settings.md describes"


def read(services: Collection[str]) -> tuple[ServiceSettings | None, list[CheckResult]]:
    """The settings (None if invalid) and the check results. Empty `services` means `serve`."""
    settings, invalid = parse(ServiceSettings)
    faults = [*_unknown_names(), *invalid, *parse(Vocabulary)[1]]
    if settings:
        faults += [*_missing_credentials(settings, services), *_unusable_tls_files(settings)]
    return settings, faults or [CheckResult("every name is known and every value is valid")]


def parse(settings_class: type[S]) -> tuple[S | None, list[CheckResult]]:
    """Read one class of settings. A fault names the setting but never gives its value."""
    try:
        return settings_class(), []
    except SettingsError as error:
        return None, [CheckResult(str(error), "write it as JSON")]
    except ValidationError as error:
        faults = []
        for each in error.errors():
            text = each["msg"].removeprefix("Value error, ")
            if each["loc"]:
                name, *within = map(str, each["loc"])
                text = f"{'.'.join([_PREFIX + name.upper(), *within])}: {text}"
            faults.append(CheckResult(text, _FIX))
        return None, faults


def _unknown_names() -> Iterator[CheckResult]:
    """Find misspelt variables. A service ignores them silently, and runs with the default."""
    # Importing these modules defines every class of settings, for the search below.
    for module in (
        "endoparse_cli.client.connection",
        *(f"endoparse_{each}.service" for each in ServiceName),
    ):
        import_module(module)
    known = set(_setting_names(BaseSettings))
    for name in sorted(os.environ):
        if name.upper().startswith(_PREFIX) and name.upper() not in known:
            near = get_close_matches(name.upper(), known, 1, cutoff=0.85)
            yield CheckResult(
                f"{name} is not a setting", f"rename it to {near[0]}" if near else "remove it"
            )


def _setting_names(settings_class: type[BaseSettings]) -> Iterator[str]:
    if settings_class.model_config.get("env_prefix") == _PREFIX:
        yield from (_PREFIX + name.upper() for name in settings_class.model_fields)
    for each in settings_class.__subclasses__():
        yield from _setting_names(each)


def _missing_credentials(
    settings: ServiceSettings, services: Collection[str]
) -> Iterator[CheckResult]:
    if not services or "gateway" in services:
        try:
            check_access(settings)
        except ValueError as error:
            yield CheckResult(str(error), "set one of them, or listen on 127.0.0.1")
    if services and settings.lacks_internal_token:
        fix = "give every service the same ENDOPARSE_INTERNAL_TOKEN"
        yield CheckResult(f"on {settings.host} the services need a token", fix)


def _unusable_tls_files(settings: ServiceSettings) -> Iterator[CheckResult]:
    for name, file in settings:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if file and name.endswith("_ca_file"):
                context.load_verify_locations(file)
            elif file and name.endswith("_cert_file"):
                key_file = getattr(settings, name.replace("_cert_", "_key_"))
                # Without this empty password, OpenSSL would prompt for one and wait.
                context.load_cert_chain(file, key_file, password="")
        except OSError as error:
            text = f"{_PREFIX}{name.upper()} cannot be used: {error.strerror}"
            yield CheckResult(
                text, "give readable PEM files; a key must match and have no password"
            )
