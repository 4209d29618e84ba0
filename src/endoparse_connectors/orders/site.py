"""The site file, which says what a hospital's codes mean and where its systems put each value."""

import codecs
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, FilePath, ValidationError

from endoparse.context import IndicationCategory, Text
from endoparse.record import Record
from endoparse.validation import describe_errors, explain_pattern

Service = Literal["colonoscopy", "sigmoidoscopy", "egd", "both"]
# These SNOMED CT codes are understood without a site file.
_STANDARD_SERVICES: dict[str, Service] = {"73761001": "colonoscopy", "76009000": "egd"}


def _require_codec(name: str) -> str:
    try:
        b"MSH".decode(name)
    except LookupError:
        raise ValueError("name a character set, such as utf-8 or windows-1252") from None
    return codecs.lookup(name).name


FieldName = Annotated[
    str,
    Field(pattern=r"^[A-Z][A-Z0-9]{2}-[1-9][0-9]?(\.[1-9][0-9]?)?$"),
    explain_pattern("name a field or a component, such as OBR-18 or PV1-3.2"),
]
AeTitle = Annotated[
    str,
    Field(pattern=r"^[!-\[\]-~][ -\[\]-~]{0,15}$"),
    explain_pattern("an AE title has 1 to 16 ASCII characters, and no backslash"),
]


class _Table(Record):
    # A misspelt setting would otherwise be dropped silently.
    model_config = ConfigDict(extra="forbid")


class Hl7Settings(_Table):
    # For a message whose MSH-18 is empty.
    character_set: Annotated[str, AfterValidator(_require_codec)] = "utf-8"
    processing_ids: tuple[Literal["P", "T", "D"], ...] = ("P",)
    # Some engines resend only if the connection breaks, and never after a negative answer.
    on_outage: Literal["answer", "hang_up"] = "answer"
    # In each list, the first field that has a value is used.
    accession_number: tuple[FieldName, ...] = ("OBR-18", "OBR-3", "ORC-3")
    scheduled_at: tuple[FieldName, ...] = ("OBR-36", "TQ1-7", "OBR-27.4", "ORC-7.4", "OBR-6")
    endoscopist: tuple[FieldName, ...] = ("OBR-32", "OBR-34")
    room: tuple[FieldName, ...] = ()


class WorklistSettings(_Table):
    host: Text
    port: Annotated[int, Field(ge=1, le=65535)]
    ae_title: AeTitle
    calling_ae_title: AeTitle = "ENDOPARSE"
    modality: Annotated[str, Field(pattern=r"^[A-Z]{1,16}$")] = "ES"
    # For an item that has no Specific Character Set.
    character_set: Annotated[str, AfterValidator(_require_codec)] = "utf-8"
    days_back: Annotated[int, Field(ge=0, le=365)] = 1
    days_ahead: Annotated[int, Field(ge=0, le=365)] = 1
    poll_seconds: Annotated[float, Field(ge=0.1, le=86400)] = 60
    # Either file turns TLS on. The certificate's file also holds its key.
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None


class Site(_Table):
    patient_authority: Text | None = None
    procedures: dict[str, Service] = Field(default_factory=dict)
    indications: dict[str, IndicationCategory] = Field(default_factory=dict)
    hl7: Hl7Settings = Hl7Settings()
    worklist: WorklistSettings | None = None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from error
        except ValidationError as error:
            raise ValueError(f"{path}: {describe_errors(error.errors())}") from error
        except ValueError as error:
            raise ValueError(f"{path} is not TOML: {error}") from error

    def find_service(self, codes: Iterable[str]) -> Service | None:
        known = _STANDARD_SERVICES | self.procedures
        return next((known[code] for code in codes if code in known), None)

    def find_category(self, codes: Iterable[str]) -> IndicationCategory | None:
        """None if the codes disagree, because a wrong category would distort a detection rate."""
        found = {self.indications[code] for code in codes if code in self.indications}
        return found.pop() if len(found) == 1 else None
