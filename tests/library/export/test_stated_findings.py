"""What a person has stated or added, in every format."""

import json

import hl7
import pytest

from endoparse.export.formats import Format, render
from endoparse.export.view.report_view import build_view
from endoparse.report import Status
from endoparse.timecode import format_seconds
from tests.support.documents import (
    FINDINGS,
    make_addendum,
    make_amended_document,
    make_document,
    words_on,
)


def resources(document):
    return [each["resource"] for each in json.loads(render(Format.FHIR, document))["entry"]]


def observations(document, code):
    return [
        each
        for each in resources(document)
        if each["resourceType"] == "Observation" and each["code"]["coding"][0]["code"] == code
    ]


def segments(document, code):
    message = hl7.parse(render(Format.HL7, document).decode())
    return [each for each in message.segments("OBX") if str(each[3]).startswith(f"{code}^")]


@pytest.mark.parametrize("format", [Format.HTML, Format.PDF])
def test_a_reader_sees_the_findings_and_then_the_histology_outside_the_signed_part(format, phantom):
    words = words_on(format, make_amended_document(phantom))

    signed, addendum = words.split("Addendum: histology")
    expected = [
        "Amended: histology added after signing",
        "Indication category Surveillance",
        "Findings stated by a person",
        "Boston score 8 of 9 (right 2, transverse 3, left 3). Adequate",
        "Complete. Photos show the appendiceal orifice and the ileocecal valve",
        "Rectal retroflexion 4:30 A video frame, not a photo",
        "Polyp 1 2:32 Ascending 7 mm Cold snare",
        "Biopsy 2 <i>Sigmoid</i> ^ colon",
        "Polyp 3 4:10 2.5 mm Left in place",
        "Diverticula | ^ in the <b>sigmoid</b> & #left colon. Repeat in 3 years.",
        "This report makes no diagnosis",
    ]
    assert [text for text in expected if text not in signed] == []
    assert "Adenoma" not in signed
    expected = [
        "Polyp 1 (Ascending, 7 mm) Adenoma Tubular | low grade. Margin clear.",
        "Corrects an earlier result (hyperplastic, entered 2026-03-09",
        "Entered by Test & Secretary, 2026-03-10",
        "colon) Pending",
    ]
    assert [text for text in expected if text not in addendum] == []
    assert "Polyp 3" not in addendum


@pytest.mark.parametrize("format", [Format.HTML, Format.PDF])
def test_the_guidelines_withdrawal_time_leads_with_the_others_beneath_it(format, phantom):
    words = words_on(format, make_document(phantom))
    lead = "Withdrawal time 3:10 First cecum to last exit, as in guidelines"
    assert f"{lead} Net withdrawal 3:00 Effective withdrawal 3:00" in words
    assert words.index(lead) < words.index("Cecum reached")


def test_no_other_withdrawal_time_stands_in_for_one_that_is_withheld(starter):
    lead = build_view(make_document(starter).report).headlines[0]
    assert (lead.name, lead.is_measured, lead.beneath) == ("withdrawal_seconds", False, [])


def test_the_html_report_has_the_storyboard_with_its_times(phantom):
    document = make_amended_document(phantom)
    storyboard = words_on(Format.HTML, document).partition("Storyboard")[2]
    frames = document.report.storyboard
    assert {each.label for each in frames} == {"photo", "view"}
    assert (
        " ".join(f"{e.label.title()} {format_seconds(e.at_seconds)}" for e in frames) in storyboard
    )


def test_fhir_marks_a_finding_as_a_person_s_and_ties_histology_to_its_lesion(phantom):
    document = make_amended_document(phantom)
    report, lesions = resources(document)[0], observations(document, "lesion")
    (histology,), (total,) = (observations(document, e) for e in ("histology", "preparation_total"))

    assert (report["status"], report["issued"]) == ("amended", "2026-03-10T08:00:00+00:00")
    assert [each["status"] for each in lesions] == ["final"] * 3
    assert total["valueQuantity"]["value"] == 8
    sizes = [e["valueQuantity"] for e in lesions[0]["component"] if e["code"]["text"] == "Size"]
    assert [(each["value"], each["code"]) for each in sizes] == [(7, "mm")]
    assert histology["focus"] == [{"reference": f"urn:uuid:{lesions[0]['id']}"}]
    assert (histology["valueCodeableConcept"]["text"], histology["status"]) == (
        "Adenoma",
        "corrected",
    )
    assert histology["performer"] == [{"display": "Test & Secretary"}]
    for each in (*lesions, histology, total):
        assert each["method"]["text"] == "Stated by a person"
        assert not {"device", "meta"} & each.keys()
        assert {"reference": f"urn:uuid:{each['id']}"} in report["result"]


def test_hl7_marks_a_finding_as_a_person_s_and_sends_a_line_in_each_segment(phantom):
    document = make_amended_document(phantom)
    (histology,), notes = segments(document, "histology"), segments(document, "notes")

    fields = [str(histology[number]) for number in (4, 5, 11, 17, 18, 19)]
    person = "person^Stated by a person^99ENDO"
    assert fields == ["1", "adenoma^Adenoma^99ENDO", "C", person, "", "20260310080000+0000"]
    assert [str(each[4]) for each in segments(document, "lesion_site")] == ["1", "2"]
    assert [str(each[5]) for each in notes] == [
        r"Diverticula \F\ \S\ in the <b>sigmoid</b> \T\ #left colon.",
        "Repeat in 3 years.",
    ]
    assert str(segments(document, "withdrawal_seconds")[0][11]) == "F"


@pytest.mark.parametrize(
    ("status", "day", "fhir_status", "hl7_status"),
    [
        (Status.FINAL, 9, "amended", "C"),
        (Status.FINAL, 4, "final", "F"),
        (Status.PRELIMINARY, 9, "preliminary", "P"),
    ],
)
def test_only_histology_after_a_signature_is_an_amendment(
    status, day, fhir_status, hl7_status, phantom
):
    addenda = [make_addendum("a", "adenoma", day=day)]
    document = make_amended_document(phantom, status=status, addenda=addenda)
    order = hl7.parse(render(Format.HL7, document).decode()).segment("OBR")

    assert (resources(document)[0]["status"], str(order[25])) == (fhir_status, hl7_status)
    assert document.control_id != document.model_copy(update={"addenda": ()}).control_id


@pytest.mark.parametrize(
    "change",
    [
        {"stated": FINDINGS | {"lesions": FINDINGS["lesions"][1:]}},
        {"addenda": [make_addendum("a", "adenoma"), make_addendum("a", None)]},
    ],
)
def test_histology_that_is_gone_is_retracted_where_it_was_sent(change, phantom):
    sent = make_amended_document(phantom)
    document = make_amended_document(phantom, sent_before=[sent], **change)

    (retracted,) = observations(document, "histology")
    assert retracted["id"] == observations(sent, "histology")[0]["id"]
    assert retracted["status"] == "entered-in-error"
    assert retracted["id"] not in str(resources(document)[0]["result"])
    assert [(str(e[5]), str(e[11])) for e in segments(document, "histology")] == [("", "D")]
