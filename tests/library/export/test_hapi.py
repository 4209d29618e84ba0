"""HAPI, the library under most integration engines, judges the HL7 v2 and FHIR exports."""

import base64
import json
import subprocess

import pytest

from endoparse import Procedure
from endoparse.context import Context, Patient
from endoparse.export.formats import Format, render
from endoparse.export.options import Options
from endoparse.report import Status
from endoparse_report.delivery.errors import DeliveryError
from endoparse_report.delivery.mllp import MllpDestination
from tests.support.documents import (
    FAMILY_NAME,
    FINDINGS,
    GIVEN_NAME,
    ORDERED,
    PATIENT_ID,
    make_amended_document,
    make_document,
    pictures_for,
)
from tests.support.hapi import HapiReceiver, java_command

SIGNED = {"status": Status.FINAL, "revision": 2, **ORDERED}
ID_ONLY = Context(patient=Patient(id="TEST-0002"))
EXPECTED = {
    "PID-3-1": PATIENT_ID,
    "PID-3-4": "Test & Trial",
    "PID-5-1": FAMILY_NAME,
    "PID-5-2": GIVEN_NAME,
    "PID-7": "19600102",
    "OBR-2": "ORDER^1",
    "OBR-4-4": "18746-8",
    "OBR-7": "20260304093000+0100",
    "OBR-25": "F",
    "PV1-2": "O",
    "PV1-3-2": "3",
    "PV1-19-1": "VISIT-1",
    "ORC-2": "ORDER^1",
    "ORC-12-1": "77",
    "OBR-10-1": "1234",
    "OBR-10-2": "Endoscopist",
    "OBR-10-3": "Test",
    "OBR-16-9": "NPI",
    "OBR-18": "ACC-1",
    "OBR-32-1-1": "S|1",
    "OBR-32-1-2": "Signer & Co",
    "OBR-32-1-3": "Test",
}


def amended_without_a_lesion(phantom):
    """It holds every kind of stated result, and retracts one that was sent before."""
    fewer = FINDINGS | {"lesions": FINDINGS["lesions"][:2]}
    sent_before = [make_amended_document(phantom, revision=2)]
    return make_amended_document(phantom, stated=fewer, sent_before=sent_before)


def test_hapi_receives_and_parses_the_oru(phantom, starter, tmp_path):
    documents = [
        make_document(phantom, **SIGNED),
        make_document(phantom, **SIGNED, is_withdrawn=True),
        make_document(phantom, Procedure.EGD),
        make_document(starter, context=ID_ONLY),
        amended_without_a_lesion(phantom),
    ]
    with HapiReceiver(tmp_path, "MSH-10", *EXPECTED) as hapi:
        engine = MllpDestination(**hapi.settings(attach_pdf=True))
        for document in documents:
            engine.send(engine.payload(document, pictures_for(document)))
        with pytest.raises(DeliveryError, match=r"answered A[ER]"):
            engine.send(engine.payload(documents[0]).replace(b"||190|", b"||3:10|"))

    assert [each["MSH-10"] for each in hapi.received] == [each.control_id for each in documents]
    signed, withdrawn, egd, unconfirmed, amended = hapi.received
    assert {path: signed[path] for path in EXPECTED} == EXPECTED
    assert ["withdrawal_seconds", "NM", "190", "F"] in signed["OBX"]
    assert ["cecum", "SN", "^100^-^120", "F"] in signed["OBX"]
    pdf = base64.b64decode(signed["OBX"][-1][2].removeprefix("^AP^PDF^Base64^"), validate=True)
    assert pdf == render(Format.PDF, documents[0], pictures_for(documents[0]))
    assert {status for *_, status in withdrawn["OBX"]} == {"W"}
    assert ["site_coverage", "SN", "^2^/^25", "P"] in egd["OBX"]
    assert ["esophagus_seen", "CE", "Y^Yes^HL70136", "P"] in egd["OBX"]
    assert (unconfirmed["PID-3-1"], unconfirmed["OBR-7"]) == ("TEST-0002", None)
    assert amended["OBR-25"] == "C"
    assert ["lesion_size_mm", "NM", "7", "F"] in amended["OBX"]
    assert ["histology", "CE", "adenoma^Adenoma^99ENDO", "C"] in amended["OBX"]
    assert "lesion" in [code for code, *_, status in amended["OBX"] if status == "D"]


def test_hapi_s_validator_finds_no_error_but_those_planted(phantom, starter, tmp_path):
    push = Options(fhir_bundle="transaction")
    with_pdf = push.model_copy(update={"fhir_attach_pdf": True})
    bundles = [
        render(Format.FHIR, make_document(phantom, **SIGNED), options=with_pdf),
        render(
            Format.FHIR, make_document(starter, is_withdrawn=True, context=ID_ONLY), options=push
        ),
        render(Format.FHIR, make_document(starter, Procedure.EGD, status=Status.CORRECTED)),
        render(
            Format.FHIR, make_document(starter, context=Context(), spans={"outside": [(0, 300)]})
        ),
        render(Format.FHIR, amended_without_a_lesion(phantom), options=push),
    ]
    broken = json.loads(bundles[0])
    broken["entry"][0]["resource"]["status"] = "finished"
    broken["entry"][4]["resource"]["dataAbsentReason"] = {"text": "beside a value"}
    broken["entry"][5]["resource"]["meta"]["security"][0]["code"] = "AIAST"
    files = [tmp_path / f"{number}.json" for number in range(len(bundles) + 1)]
    for file, content in zip(files, [*bundles, json.dumps(broken).encode()], strict=True):
        file.write_bytes(content)
    result = subprocess.run([*java_command("Validator"), *files], capture_output=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr.decode()
    *ours, planted = map(json.loads, result.stdout.splitlines())
    assert ours == [[]] * len(bundles)
    assert "finished" in str(planted)
    assert "obs-6" in str(planted)
    assert "AIAST" in str(planted), "HAPI now knows this label, so it can become the default"
