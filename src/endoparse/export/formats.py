"""Rendering a document in any export format."""

from collections.abc import Mapping
from enum import StrEnum

from endoparse.export.document import Document
from endoparse.export.fhir import render_fhir
from endoparse.export.hl7 import render_hl7
from endoparse.export.html import render_html
from endoparse.export.options import Options
from endoparse.export.pdf import render_pdf
from endoparse.export.view.heading import build_heading


class Format(StrEnum):
    JSON = "json"
    HTML = "html"
    PDF = "pdf"
    FHIR = "fhir"
    HL7 = "hl7"

    @property
    def media_type(self) -> str:
        return _MEDIA_TYPES[self]

    @property
    def suffix(self) -> str:
        return ".fhir.json" if self is Format.FHIR else f".{self}"

    @property
    def needs_pictures(self) -> bool:
        """HL7 and FHIR also need them if the options attach the PDF, which this does not cover."""
        return self in (Format.HTML, Format.PDF)


_MEDIA_TYPES = {
    Format.JSON: "application/json",
    Format.HTML: "text/html; charset=utf-8",
    Format.PDF: "application/pdf",
    Format.FHIR: "application/fhir+json",
    Format.HL7: "x-application/hl7-v2+er7; charset=utf-8",
}


def render(
    format: Format,
    document: Document,
    pictures: Mapping[float, bytes] | None = None,
    options: Options | None = None,
) -> bytes:
    """The same arguments give the same bytes. `pictures` holds JPEGs by key-frame time.

    HL7 and a FHIR transaction raise `RefusedError` without a patient id.
    """
    pictures, options = pictures or {}, options or Options()
    match format:
        case Format.JSON:
            return document.report.model_dump_json(indent=1).encode()
        case Format.HTML:
            return render_html(
                document.report,
                pictures,
                options.source,
                heading=build_heading(document),
                advice=options.advice,
            ).encode()
        case Format.PDF:
            return render_pdf(document, pictures, options.source)
        case Format.FHIR:
            return render_fhir(document, pictures, options)
        case Format.HL7:
            return render_hl7(document, pictures, options)
