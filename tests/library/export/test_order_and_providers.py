"""The order, the visit and the clinicians, in each format."""

import base64
import json

import pytest

from endoparse.context import Context, Provider
from endoparse.export.codes import Vocabulary
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse.export.providers import find_endoscopist
from endoparse.report import Status
from tests.support.documents import CONTEXT, ORDERED, make_document, pictures_for, words_on

KNOWN = Provider(id="1234", authority="NPI", family_name="van Test", given_name="One")


@pytest.fixture(scope="module")
def ordered(phantom):
    return make_document(phantom, status=Status.FINAL, **ORDERED)


@pytest.mark.parametrize(
    ("written", "parts"),
    [
        ("1234^Family^Given", ("1234", None, "Family", "Given")),
        ("AB^Family^Given^M^^Dr^^^NPI&1.2&ISO", ("AB", "NPI", "Family", "Given M")),
        ("^Family^Given", (None, None, "Family", "Given")),
        ("1234^Family", ("1234", None, "Family", None)),
        ("1234^", ("1234", None, None, None)),
        ("Family^Given", (None, None, "Family", "Given")),
        ("Family^Given^^Dr", (None, None, "Family", "Given")),
        ("Dr Given Family", (None, None, "Dr Given Family", None)),
        ("^^", (None, None, "^^", None)),
    ],
)
def test_a_typed_endoscopist_is_read_into_parts(written, parts):
    assert tuple(dict(find_endoscopist(Context(endoscopist=written))).values()) == parts


@pytest.mark.parametrize(
    ("written", "is_same_person"),
    [
        *((each, True) for each in (None, "One van Test", "VAN TEST, ONE", "1234", "1234^X^Y")),
        *((each, False) for each in ("Two van Test", "One van Tester", "12345^Other^One")),
    ],
)
def test_another_endoscopist_never_gets_the_ordered_one_s_id(written, is_same_person):
    found = find_endoscopist(Context(endoscopist=written, performing_provider=KNOWN))
    assert (found.id == "1234") is is_same_person


@pytest.mark.parametrize("format", [Format.HTML, Format.PDF])
def test_a_reader_sees_names(format, ordered):
    words = words_on(format, ordered)
    for each in ("Test Endoscopist", "Test Signer & Co", "Referrer", "ACC-1"):
        assert each in words
    assert "oidc:" not in words
    assert "1234^" not in words


def test_the_oru_has_a_visit_and_an_order_only_if_they_are_known(ordered, phantom):
    def segments(document):
        return render(Format.HL7, document).decode().split("\r")

    _, _, visit, order, request, *_ = segments(ordered)
    assert visit == "PV1|1|O|ENDO^3" + "|" * 16 + "VISIT-1^^^TEST^VN"
    filler = ordered.filler_order_number
    assert order == f"ORC|RE|ORDER\\S\\1|{filler}" + "|" * 9 + "77^Referrer^^^^^^^NPI"
    assert request.endswith("|S\\F\\1&Signer \\T\\ Co&Test")
    bare = make_document(phantom, context=Context(patient=CONTEXT.patient))
    assert [each[:3] for each in segments(bare)[:4]] == ["MSH", "PID", "OBR", "OBX"]


def test_fhir_refers_to_the_order_the_visit_and_the_people(ordered):
    systems = {"order": "urn:oid:2.999.1", "visit": "urn:oid:2.999.2"}
    options = Options(fhir_attach_pdf=True, vocabulary=Vocabulary(reference_systems=systems))
    pictures = pictures_for(ordered)
    bundle = json.loads(render(Format.FHIR, ordered, pictures, options))
    report, _, procedure, *_ = (each["resource"] for each in bundle["entry"])

    def named(reference):
        identifier = reference["identifier"]
        return reference["type"], identifier.get("system"), identifier["value"]

    assert [*map(named, report["basedOn"]), named(report["encounter"])] == [
        ("ServiceRequest", "urn:oid:2.999.1", "ORDER^1"),
        ("ServiceRequest", None, "ACC-1"),
        ("Encounter", "urn:oid:2.999.2", "VISIT-1"),
    ]
    people = report["resultsInterpreter"][0], procedure["performer"][0]["actor"]
    assert [(each["identifier"]["value"], each["display"]) for each in people] == [
        ("S|1", "Test Signer & Co"),
        ("1234", "Test Endoscopist"),
    ]
    (attachment,) = report["presentedForm"]
    assert base64.b64decode(attachment["data"]) == render(Format.PDF, ordered, pictures)
    assert b"presentedForm" not in render(Format.FHIR, ordered, pictures)
