"""Export options, which depend on the reader or the receiving system and not on the report."""

from typing import Literal

from pydantic import ConfigDict, Field

from endoparse.context import Text
from endoparse.export.codes import Vocabulary
from endoparse.export.view.advice import Advice
from endoparse.record import Record


class Hl7Options(Record):
    model_config = ConfigDict(extra="forbid")

    # MSH-3 to MSH-6.
    sending_application: Text = "ENDOPARSE"
    sending_facility: Text | None = None
    receiving_application: Text | None = None
    receiving_facility: Text | None = None
    # Off by default, as some engines stop at a few million characters.
    attach_pdf: bool = False


class Options(Record):
    vocabulary: Vocabulary = Field(default_factory=Vocabulary)
    hl7: Hl7Options = Hl7Options()
    # A collection is for download; a transaction is for posting to a FHIR server.
    fhir_bundle: Literal["collection", "transaction"] = "collection"
    # Puts the PDF in the DiagnosticReport.
    fhir_attach_pdf: bool = False
    # For HTML and PDF: the name of the recording.
    source: str = ""
    # For HTML: how the reader can make a statement.
    advice: Advice = Advice()
