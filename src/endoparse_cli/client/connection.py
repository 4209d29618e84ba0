"""Opens the API client for the commands that use a server."""

import ssl
from typing import Annotated
from urllib.parse import urlsplit

import typer
from pydantic import FilePath, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from endoparse_api import Client

SERVER_OPTION = typer.Option(
    "--server", metavar="URL", help="The server, such as http://127.0.0.1:8080"
)
ServerOption = Annotated[str, SERVER_OPTION]


class _ClientSettings(BaseSettings):
    """These are not options, because other users can see a command line in the process list."""

    model_config = SettingsConfigDict(env_prefix="ENDOPARSE_", env_ignore_empty=True)

    token: SecretStr | None = None
    server_ca_file: FilePath | None = None
    client_cert_file: FilePath | None = None
    client_key_file: FilePath | None = None


def open_client(url: str, **options: float) -> Client:
    """Raises `ValueError` for a wrong URL or setting. `options` are passed on to `Client`."""
    settings, address = _ClientSettings(), urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("--server is a URL, such as http://127.0.0.1:8080")
    try:
        tls = ssl.create_default_context(cafile=settings.server_ca_file)
        if settings.client_cert_file:
            tls.load_cert_chain(settings.client_cert_file, settings.client_key_file)
    except OSError as error:
        raise ValueError(f"the TLS files cannot be used: {error}") from error
    token = settings.token.get_secret_value().strip() if settings.token else None
    return Client(url, token, tls=tls, **options)
