"""The codes under which other systems file a result.

The project's own code for a label, measure, event or reason is its name in the report, so a
bundle's custom labels need no entry here. If a standard code is known, both codes are sent.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints
from pydantic_settings import BaseSettings, SettingsConfigDict

from endoparse.context import Text
from endoparse.record import Record
from endoparse.timeline.labels import BUILT_IN

Uri = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9+.-]*:\S+$")]
ReferenceKind = Literal["order", "accession", "visit", "provider"]


class Coding(Record):
    model_config = ConfigDict(extra="forbid")

    code: Text
    # The code system, as FHIR and as HL7 v2 name it.
    system: Uri
    hl7_system: Text
    display: Text | None = None


def _snomed(code: int) -> Coding:
    return Coding(code=str(code), system="http://snomed.info/sct", hl7_system="SCT")


def _loinc(code: str) -> Coding:
    return Coding(code=code, system="http://loinc.org", hl7_system="LN")


_STANDARD = {
    "colonoscopy": _snomed(73761001),
    "colonoscopy_report": _loinc("18746-8"),
    "egd": _snomed(76009000),
    "egd_report": _loinc("28014-9"),
    **{name: _snomed(each.snomed_code) for name, each in BUILT_IN.items() if each.snomed_code},
    # No label is built in for the rectum, but bundles that learn the colon's segments have one.
    "rectum": _snomed(34402009),
}


class Vocabulary(BaseSettings):
    """A hospital's own codes and identifier systems, from `ENDOPARSE_*` environment variables."""

    model_config = SettingsConfigDict(env_prefix="ENDOPARSE_", frozen=True)

    # By the project's code: a code that replaces the standard one, or null for no second code.
    codes: dict[str, Coding | None] = Field(default_factory=dict)
    # By a patient id's authority ("" for none): the system URI on the hospital's FHIR server.
    identifier_systems: dict[str, Uri] = Field(default_factory=dict)
    # The system URIs of the other ids to which a FHIR report refers.
    reference_systems: dict[ReferenceKind, Uri] = Field(default_factory=dict)
    # DEVAST means asserted by a device, and AIAST by artificial intelligence. AIAST is newer than
    # R4, so a server that validates against R4's code systems refuses it.
    fhir_security_label: Literal["DEVAST", "AIAST"] = "DEVAST"

    def codings(self, name: str, title: str) -> list[Coding]:
        """The project's own coding, then the hospital's or the standard one if there is one."""
        own = Coding(code=name, system="urn:endoparse:code", hl7_system="99ENDO", display=title)
        other = self.codes.get(name, _STANDARD.get(name))
        return [own, other] if other else [own]
