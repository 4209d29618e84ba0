"""Documents to export and deliver. Their patients are placeholders."""

from datetime import UTC, datetime

import cv2
import pypdfium2

from endoparse import Procedure, Statements
from endoparse.context import Context, IndicationCategory, Provider, Visit
from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.histology import Addendum
from endoparse.phantom.drawing import draw_picture
from endoparse.report import Status, build_report
from endoparse.video.pixels.view import View
from tests.support.page import Page
from tests.support.phantoms import SHORT_COLONOSCOPY
from tests.support.timelines import make_tracks

# Accents, CJK, every HL7 delimiter, and what would be an escape or markup if it were not text.
FAMILY_NAME = "Tést-Łřễ 試験 |^~\\&"
GIVEN_NAME = "テスト 시험 \\.br\\ <b>#x</b>"
PATIENT_ID = "TEST|0001,$"
CONTEXT = Context.model_validate(
    {
        "patient": {
            "id": PATIENT_ID,
            "authority": "Test & Trial",
            "family_name": FAMILY_NAME,
            "given_name": GIVEN_NAME,
            "birth_date": "1960-01-02",
            "sex": "female",
        },
        "order_id": "ORDER^1",
        "endoscopist": "Test Endoscopist",
        "unit": "Room 3",
        "performed_at": "2026-03-04T09:30:00+01:00",
        "indication": "Screening",
        "intended_extent": "cecum",
        "study_instance_uid": "2.25.1234567890",
    }
)
# The fields of a document whose exam was ordered, and whose signer used an identity provider.
ORDERED = {
    "context": CONTEXT.model_copy(
        update={
            "endoscopist": "1234^Endoscopist^Test",
            "accession_number": "ACC-1",
            "visit": Visit(id="VISIT-1", authority="TEST", patient_class="O", location="ENDO^3"),
            "ordering_provider": Provider(id="77", authority="NPI", family_name="Referrer"),
        }
    ),
    "signed_by": "oidc:f81d4fae",
    "signer": Provider(id="S|1", family_name="Signer & Co", given_name="Test"),
}


def make_document(
    analyzer, procedure=Procedure.COLONOSCOPY, *, spans=None, stated=None, status=None, **fields
):
    """Five minutes. The colonoscopy's cecum is at 1:40 and its exit at 4:50."""
    seen = (
        {"cecum": [(100, 120)], "tool": [(150, 160)], "uninformative": [(30, 40)]}
        if procedure is Procedure.COLONOSCOPY
        else {"upper_tract": [(0, 300)], "esophagus": [(10, 40)], "z_line": [(40, 50)]}
    )
    tracks = make_tracks(300, **{"outside": [(0, 10), (290, 300)]} | seen | (spans or {}))
    report = build_report(tracks, analyzer.bundle, procedure, Statements(**stated or {}), 60)
    defaults = {
        "report": report.model_copy(update={"status": status or report.status}),
        "context": CONTEXT,
        "procedure_id": "0b6f3c1e-7a52-4f0e-9d3a-5c1d2e3f4a5b",
        "revision": 1,
        "issued_at": datetime(2026, 3, 5, 12, tzinfo=UTC),
    }
    return Document(**defaults | fields)


# The first two photographs are at the freezes in `PHOTOS`, and the third is not.
PHOTOS = {"views": [(View.UNCHANGED, 104, 106), (View.UNCHANGED, 112, 114)]}
NOTES = "Diverticula | ^ in the <b>sigmoid</b> & #left colon.\r\n\r\nRepeat in 3 years."
FINDINGS = {
    "preparation": {"right": 2, "transverse": 3, "left": 3},
    "notes": NOTES,
    "photographs": [
        {"landmark": "appendiceal_orifice", "at_seconds": 105},
        {"landmark": "ileocecal_valve", "at_seconds": 112},
        {"landmark": "rectal_retroflexion", "at_seconds": 270},
    ],
    "lesions": [
        {"id": "a", "at_seconds": 152, "site": "Ascending", "size_mm": 7, "removal": "cold_snare"},
        {"id": "b|2", "kind": "biopsy", "site": "<i>Sigmoid</i> ^ colon"},
        {"id": "c", "at_seconds": 250, "size_mm": 2.5, "removal": "left_in_place"},
    ],
}


def make_addendum(lesion_id, histology, text=None, day=9):
    """By default, four days after a document is issued."""
    created_at = datetime(2026, 3, day, 8, tzinfo=UTC)
    fields = {"author": "Test & Secretary", "created_at": created_at, "text": text}
    return Addendum(lesion_id=lesion_id, histology=histology, **fields)


def make_amended_document(analyzer, **fields):
    """A signed report with every kind of finding, and one lesion's histology corrected since."""
    addenda = [
        make_addendum("a", "hyperplastic"),
        make_addendum("a", "adenoma", "Tubular | low grade.\nMargin clear.", day=10),
    ]
    signed = {"status": Status.FINAL, "signed_by": "Test Signer", "revision": 3}
    context = CONTEXT.model_copy(
        update={"indication_category": IndicationCategory.SURVEILLANCE, "age_years": 66}
    )
    defaults = {"stated": FINDINGS, "addenda": addenda, "context": context, "spans": PHOTOS}
    return make_document(analyzer, **signed | defaults | fields)


def pictures_for(document):
    picture = cv2.cvtColor(draw_picture(SHORT_COLONOSCOPY, 12, 600), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    frames = (*document.report.all_key_frames, *document.report.storyboard)
    return {frame.at_seconds: jpeg for frame in frames}


def words_on(format, document):
    content = render(format, document, pictures_for(document))
    if format is Format.HTML:
        return Page(content.decode()).text
    pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(content)]
    return " ".join(" ".join(pages).split())
