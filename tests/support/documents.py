"""Documents to export and deliver. Their patients are placeholders."""

from datetime import UTC, datetime

import cv2
import pypdfium2

from endoparse import Procedure, Statements
from endoparse.context import Context
from endoparse.export.document import Document
from endoparse.export.formats import Format, render
from endoparse.phantom.drawing import draw_picture
from endoparse.report import build_report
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


def pictures_for(document):
    picture = cv2.cvtColor(draw_picture(SHORT_COLONOSCOPY, 12, 600), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    return {frame.at_seconds: jpeg for frame in document.report.all_key_frames}


def words_on(format, document):
    content = render(format, document, pictures_for(document))
    if format is Format.HTML:
        return Page(content.decode()).text
    pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(content)]
    return " ".join(" ".join(pages).split())
