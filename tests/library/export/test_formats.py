import json
import subprocess
import sys
from urllib.parse import parse_qs

import hl7
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from endoparse import Cause, Procedure, RefusedError, Report
from endoparse.context import Context, Patient
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse.quality.measure import Measure
from endoparse.report import Status
from endoparse.timeline.timeline import Basis, Segment
from endoparse.video.pixels.view import View
from tests.support.documents import (
    CONTEXT,
    FAMILY_NAME,
    GIVEN_NAME,
    PATIENT_ID,
    make_document,
    pictures_for,
    words_on,
)

PAGES = [Format.HTML, Format.PDF]
OTHER_PATIENT = CONTEXT.model_copy(update={"patient": Patient(id="TEST-0002")})


@pytest.fixture(scope="module")
def document(phantom):
    return make_document(phantom)


def changed(record, **fields):
    return record.model_copy(update=fields)


def hl7_message(document):
    return hl7.parse(render(Format.HL7, document).decode())


def obx_by_code(document):
    return {obx[3][0][0][0]: obx for obx in hl7_message(document).segments("OBX")}


def fhir_entries(document, bundle_type="transaction"):
    return json.loads(render(Format.FHIR, document, options=Options(fhir_bundle=bundle_type)))[
        "entry"
    ]


def fhir_resources(document):
    """The resources by their code, or by their type if they have no code."""
    resources = [entry["resource"] for entry in fhir_entries(document)]
    return {
        r["code"]["coding"][0]["code"] if "code" in r else r["resourceType"]: r for r in resources
    }


def test_another_process_renders_the_same_bytes(document):
    program = """import sys
from endoparse.export.document import Document
from endoparse.export.formats import Format, render
document = Document.model_validate_json(sys.stdin.buffer.read())
sys.stdout.buffer.write(b"".join(render(each, document) for each in Format))"""
    given = document.model_dump_json().encode()
    there = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True)
    assert there.stdout == b"".join(render(each, document) for each in Format)
    assert Report.model_validate_json(render(Format.JSON, document)) == document.report


@pytest.mark.parametrize("format", PAGES)
def test_a_page_shows_whose_it_is_as_text(format, phantom):
    signed = make_document(phantom, status=Status.FINAL, signed_by="Test Signer", revision=3)
    words = words_on(format, signed)
    expected = (FAMILY_NAME, GIVEN_NAME, PATIENT_ID, "ORDER^1", "2026-03-04 09:30 +0100", "3:10")
    for each in (*expected, "Revision 3", "Signed by Test Signer", "Final"):
        assert each in words
    assert "wrong patient" not in words
    assert "wrong patient" in words_on(format, changed(signed, is_withdrawn=True))


@pytest.mark.parametrize("format", PAGES)
@pytest.mark.parametrize(
    ("spans", "advice"),
    [
        ({}, "Possible cecum at 1:40"),
        ({"upper_tract": [(0, 300)]}, "Analyse it as: Upper-GI endoscopy"),
        ({"outside": [(0, 10), (100, 200), (290, 300)]}, "Colonoscopy, 3:10–5:00"),
        ({"outside": [(0, 300)]}, "No endoscopy was found"),
    ],
)
def test_advice_names_no_command_line_flag(format, spans, advice, starter):
    words = words_on(format, make_document(starter, spans=spans))
    assert advice in words
    assert not any(flag in words for flag in ("--cecum", "--procedure", "--from"))


@pytest.mark.parametrize("format", [Format.HTML, Format.PDF, Format.HL7, Format.FHIR])
def test_every_export_says_what_a_person_stated(format, starter):
    stated = {"cecum_at_seconds": 100, "altered_anatomy": True, "had_intervention": False}
    document = make_document(starter, stated=stated)

    if format is Format.FHIR:
        words = render(format, document, {}).decode()
    else:
        words = str(hl7_message(document)) if format is Format.HL7 else words_on(format, document)

    assert "A person stated that the anatomy is altered" in words
    assert "A person stated that no biopsy or polypectomy was done" in words
    assert "Cecum (suggested)" not in words


def test_a_pdf_shows_photos_and_stretches_with_no_live_view(phantom):
    views = [(View.CARD, 60, 70), (View.UNCHANGED, 200, 203)]
    words = words_on(Format.PDF, make_document(phantom, spans={"views": views}))
    assert "There is no live view at 1:00–1:10" in words
    assert words.count("No live view") == 2
    assert "Photo" in words


def test_a_pdf_numbers_a_character_that_it_has_no_font_for(document):
    assert "A[U+0E17]B" in words_on(Format.PDF, changed(document, signed_by="AทB"))


@pytest.mark.parametrize(
    "name", ["\x01\n", "\ufeff\u202e\u2028\x85\xad", "😀\ufe0f\u0301", "ท\u0312"]
)
def test_no_name_stops_a_pdf(name, document):
    assert "Signed by Test" in words_on(Format.PDF, changed(document, signed_by=f"Test{name}"))


def test_a_pdf_holds_the_pictures_and_the_sites(phantom):
    egd = make_document(phantom, Procedure.EGD)
    pdf = pypdfium2.PdfDocument(render(Format.PDF, egd, pictures_for(egd)))
    kinds = [type(each) for page in pdf for each in page.get_objects()]
    assert kinds.count(pypdfium2.PdfImage) == len(egd.report.all_key_frames) == 2
    assert "Esophagus Seen 0:30 Z-line Seen 0:10 Cardia, forward view Missed" in words_on(
        Format.PDF, egd
    )


def test_revisions_replace_each_other_and_a_move_replaces_nothing(document):
    second = changed(document, revision=2)
    withdrawal = changed(second, is_withdrawn=True)
    reissue = changed(document, revision=3, context=OTHER_PATIENT)
    history = [document, second, withdrawal, reissue]
    assert len({hl7_message(each)["MSH.10"] for each in history}) == 4
    orders = [hl7_message(each)["OBR.3"] for each in history]
    assert orders[0] == orders[1] == orders[2] != orders[3]

    puts = [{entry["request"]["url"] for entry in fhir_entries(each)} for each in history]
    assert puts[0] == puts[1] == puts[2]
    assert {url.partition("/")[0] for url in puts[2] & puts[3]} == {"Device", "Patient"}
    statuses = {each.get("status") for each in fhir_resources(withdrawal).values()}
    assert statuses == {"entered-in-error", None}


@pytest.mark.parametrize(("status", "code"), list(zip(Status, "PFC", strict=True)))
def test_status(status, code, phantom):
    document = make_document(phantom, status=status)
    assert hl7_message(document)["OBR.25"] == code
    assert {str(obx[11]) for obx in obx_by_code(document).values()} == {code}
    assert {each["status"] for each in fhir_resources(document).values() if "issued" in each} == {
        status
    }


def test_fhir_values(document, monkeypatch):
    resources = fhir_resources(document)
    withdrawal = resources["withdrawal_seconds"]
    assert (withdrawal["valueQuantity"]["value"], withdrawal["valueQuantity"]["code"]) == (190, "s")
    assert withdrawal["meta"]["security"][0]["code"] == "DEVAST"
    assert withdrawal["device"]["reference"] == f"urn:uuid:{resources['Device']['id']}"
    assert resources["rectal_retroflexion_seen"]["valueBoolean"] is False
    assert resources["reinsertions"]["valueInteger"] == 0
    assert resources["Patient"]["name"] == [{"family": FAMILY_NAME, "given": [GIVEN_NAME]}]
    monkeypatch.setenv("ENDOPARSE_FHIR_SECURITY_LABEL", "AIAST")
    assert fhir_resources(document)["timeline"]["meta"]["security"][0]["code"] == "AIAST"


def test_a_push_finds_the_patient_by_identifier(document, monkeypatch):
    monkeypatch.setenv("ENDOPARSE_IDENTIFIER_SYSTEMS", '{"Test & Trial": "urn:oid:2.999"}')
    request = fhir_entries(document)[1]["request"]
    assert (request["method"], request["url"]) == ("POST", "Patient")
    assert parse_qs(request["ifNoneExist"]) == {"identifier": [r"urn:oid:2.999|TEST\|0001\,\$"]}


def test_a_suggestion_is_never_a_finding(starter, document):
    def labels(exported):
        return {
            each["code"]["coding"][0]["code"]
            for each in fhir_resources(exported)["timeline"]["component"]
        }

    unsure = make_document(starter)
    assert unsure.report.candidates
    assert (
        labels(document) - labels(unsure)
        == obx_by_code(document).keys() - obx_by_code(unsure)
        == {"cecum"}
    )
    reached = fhir_resources(unsure)["cecum_reached"]
    assert "valueBoolean" not in reached
    assert reached["dataAbsentReason"]["coding"][1]["code"] == "needs_confirmation"
    assert str(obx_by_code(unsure)["cecum_reached"][5]).startswith("needs_confirmation^")
    assert b"1:40" not in render(Format.HL7, unsure) + render(Format.FHIR, unsure)


def test_the_time_of_issue_never_stands_in_for_the_time_of_the_procedure(document):
    undated = changed(document, context=changed(CONTEXT, performed_at=None))
    assert hl7_message(undated)["OBR.7"] == ""
    assert {str(obx[14]) for obx in obx_by_code(undated).values()} == {""}
    assert b"DateTime" in render(Format.FHIR, document)
    assert b"DateTime" not in render(Format.FHIR, undated)
    assert "Performed" not in words_on(Format.HTML, undated)


@pytest.mark.parametrize("context", [Context(), Context(patient=Patient(family_name="Test"))])
def test_only_what_would_be_filed_needs_a_patient_id(context, document):
    unmatched = changed(document, context=context)
    assert fhir_entries(unmatched, "collection")
    for export in (hl7_message, fhir_entries):
        with pytest.raises(RefusedError) as refused:
            export(unmatched)
        assert refused.value.cause is Cause.NO_PATIENT_ID


def test_a_hospital_s_codes_go_beside_the_project_s(document, monkeypatch):
    assert str(obx_by_code(document)["cecum"][3]) == "cecum^Cecum^99ENDO^32713005^^SCT"
    local = {"code": "WT", "system": "urn:test:codes", "hl7_system": "L"}
    monkeypatch.setenv("ENDOPARSE_CODES", json.dumps({"withdrawal_seconds": local, "cecum": None}))
    assert str(obx_by_code(document)["cecum"][3]) == "cecum^Cecum^99ENDO"
    assert str(obx_by_code(document)["withdrawal_seconds"][3]).endswith("^99ENDO^WT^^L")
    coding = fhir_resources(document)["withdrawal_seconds"]["code"]["coding"][1]
    assert coding == {"code": "WT", "system": "urn:test:codes"}


def test_a_bundle_s_own_labels_and_measures_are_exported(document):
    segment = Segment(
        label="sigmoid", start_seconds=5, end_seconds=9, confidence=1, basis=Basis.PERSON
    )
    measures = {"sigmoid_seconds": Measure(value=4.0), "anastomosis_reached": Measure(value=True)}
    report = changed(
        document.report, segments=(segment,), measures=document.report.measures | measures
    )
    own = changed(document, report=report)
    assert {"sigmoid", *measures} <= obx_by_code(own).keys()
    assert fhir_resources(own)["timeline"]["component"][0]["code"]["text"] == "Sigmoid (person)"
    assert "Anastomosis reached Yes" in words_on(Format.PDF, own)


@given(st.text(st.sampled_from("|^~\\&\r\n\x0b\x1c\0.brFXé試"), min_size=1))
def test_any_text_stays_in_its_hl7_field(document, text):
    content = render(Format.HL7, changed(document, signed_by=text))
    assert {byte for byte in content if byte < 0x20} == {0x0D}
    assert hl7.parse(content.decode())["OBR.F32.R1.C1.S2"] == text
