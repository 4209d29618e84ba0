"""The services' `ENDOPARSE_*` settings. docs/reference/settings.md describes each."""

import time
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import quote

from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import NoDecode, SettingsConfigDict

from endoparse.settings import Settings
from endoparse_api.resources.access import Role


def _split_at_commas(value: object) -> object:
    if isinstance(value, str):
        return [each.strip() for each in value.split(",") if each.strip()]
    return value


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)]
Port = Annotated[int, Field(ge=0, le=65535)]
Credential = Annotated[SecretStr, Field(min_length=24)]

DEFAULT_GRPC_PORTS = {
    "gateway": 50051,
    "report": 50052,
    "ingest": 50053,
    "temporal": 50054,
    "embedding": 50055,
}


class ServiceSettings(Settings):
    model_config = SettingsConfigDict(env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: Port = 8080
    grpc_port: Port | None = None
    health_port: Port | None = None
    metrics_port: Port | None = None

    data_dir: Path = Path("endoparse-data")
    database_url: SecretStr | None = None
    storage_url: str | None = None
    recording_retention_days: PositiveFloat | None = None
    order_retention_days: PositiveFloat = 30
    models: Annotated[CommaSeparated, Field(min_length=1)] = ("starter", "phantom")
    rtsp_sources: dict[str, SecretStr] = Field(default_factory=dict)

    admin_key: Credential | None = None
    oidc_issuer: str | None = None
    oidc_audience: str | None = None
    oidc_roles_claim: str = "roles"
    oidc_groups_claim: str = "groups"
    oidc_group_roles: dict[str, tuple[Role, ...]] = Field(default_factory=dict)
    oidc_staff_id_claim: str | None = None
    oidc_client_id: str | None = None
    oidc_scope: str = "openid profile"
    allowed_hosts: CommaSeparated = ()
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_client_ca_file: FilePath | None = None

    report_address: str = f"127.0.0.1:{DEFAULT_GRPC_PORTS['report']}"
    ingest_address: str = f"127.0.0.1:{DEFAULT_GRPC_PORTS['ingest']}"
    temporal_address: str = f"127.0.0.1:{DEFAULT_GRPC_PORTS['temporal']}"
    internal_token: Credential | None = None
    internal_tls_cert_file: FilePath | None = None
    internal_tls_key_file: FilePath | None = None
    internal_tls_ca_file: FilePath | None = None

    kafka_servers: CommaSeparated = ("127.0.0.1:9092",)
    kafka_tls: bool = False
    kafka_tls_ca_file: FilePath | None = None
    kafka_tls_cert_file: FilePath | None = None
    kafka_tls_key_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_prefix: str = "endoparse"
    kafka_partitions: PositiveInt = 12
    kafka_replicas: PositiveInt | None = None
    kafka_retention_hours: Annotated[int, Field(ge=2)] = 6
    kafka_session_seconds: PositiveFloat = 15
    # This is just under the largest message that a Kafka broker accepts by default.
    max_message_bytes: PositiveInt = 1_000_000

    triton_address: str = "127.0.0.1:8001"
    triton_tls_ca_file: FilePath | None = None
    triton_tls_cert_file: FilePath | None = None
    triton_tls_key_file: FilePath | None = None
    encoder_requests: PositiveInt = 4

    decode_workers: PositiveInt = 2
    live_delay_seconds: PositiveFloat = 0.4
    window_samples: PositiveInt = 512
    lease_seconds: PositiveFloat = 20
    stall_seconds: PositiveFloat = 60
    silence_seconds: PositiveFloat = 120

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def retention_cutoff_epoch_seconds(self) -> float:
        """Recordings older than this time are due for removal. It is 0 if they are kept forever."""
        days = self.recording_retention_days
        return time.time() - days * 24 * 3600 if days else 0

    @property
    def requires_credentials(self) -> bool:
        return bool(self.admin_key or self.oidc_issuer)

    @property
    def lacks_internal_token(self) -> bool:
        return not self.is_loopback and not self.internal_token

    @property
    def serve_database_file(self) -> Path:
        return self.data_dir.resolve() / "endoparse.db"

    @property
    def serve_database_url(self) -> SecretStr:
        return self.database_url or SecretStr(f"sqlite:///{quote(str(self.serve_database_file))}")

    @property
    def serve_storage_url(self) -> str:
        return self.storage_url or str(self.data_dir.resolve() / "recordings")

    def kafka_topic(self, name: str) -> str:
        return f"{self.kafka_prefix}.{name}"

    @model_validator(mode="after")
    def _check_required_pairs(self) -> Self:
        """Refuse an incomplete security setting, such as a certificate without its key."""
        for name, needed in _REQUIRED_PAIRS:
            if getattr(self, name) and not getattr(self, needed):
                raise ValueError(f"ENDOPARSE_{name.upper()} needs ENDOPARSE_{needed.upper()} too")
        return self


def _require_each_other(*names: str) -> list[tuple[str, str]]:
    return [(one, other) for one in names for other in names if one != other]


# If the first setting of a pair is given, the second is required.
_REQUIRED_PAIRS = [
    *_require_each_other("oidc_issuer", "oidc_audience"),
    ("oidc_client_id", "oidc_issuer"),
    *_require_each_other("tls_cert_file", "tls_key_file"),
    ("tls_client_ca_file", "tls_cert_file"),
    *_require_each_other("internal_tls_cert_file", "internal_tls_key_file", "internal_tls_ca_file"),
    *_require_each_other("kafka_sasl_mechanism", "kafka_username", "kafka_password"),
    *_require_each_other("kafka_tls_cert_file", "kafka_tls_key_file"),
    ("kafka_tls_ca_file", "kafka_tls"),
    ("kafka_tls_cert_file", "kafka_tls"),
    *_require_each_other("triton_tls_cert_file", "triton_tls_key_file"),
    ("triton_tls_cert_file", "triton_tls_ca_file"),
]
