"""Pushes a report and its changes to HAPI's JPA server, and gets tokens from Keycloak.

The servers are slow to start, so `make test` leaves this out. Run it with:

    tests/servers/install fhir
    .venv/bin/pytest tests/servers/fhir/check_push.py
"""

import base64
import subprocess
from pathlib import Path

import httpx
import jwt
import pytest

from endoparse.export.formats import Format, render
from endoparse.report import Status
from endoparse_report.delivery.errors import DeliveryError
from endoparse_report.delivery.fhir import FhirDestination
from tests.support.documents import FINDINGS, ORDERED, make_document, pictures_for
from tests.support.keycloak import Keycloak
from tests.support.processes import Process, eventually, free_port, is_listening
from tests.support.receivers import HttpReceiver
from tests.support.records import ReviewedProcedure
from tests.support.servers import installed
from tests.support.systems import Serve


@pytest.fixture
def hapi(tmp_path):
    port, jars = free_port(), f"{installed('fhir')}/*"
    # Spring reads the class file, so the source cannot be run directly.
    source = Path(__file__).with_name("Server.java")
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", tmp_path, source], check=True)
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{tmp_path}:{jars}", "Server", port]
    with Process(command, tmp_path / "hapi.log", cwd=tmp_path) as server:
        eventually(lambda: is_listening(port) or not server.is_running, 900)
        server.ready()
        options = {"headers": {"Cache-Control": "no-cache"}, "timeout": 600}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/fhir", **options) as client:
            yield client


def test_the_server_holds_one_report_through_every_revision(hapi, phantom):
    def push(document):
        record.send(record.payload(document, pictures_for(document)))

    def find(type_name, **query):
        found = hapi.get(f"/{type_name}", params={"_count": 50} | query).raise_for_status().json()
        return [each["resource"] for each in found.get("entry", [])]

    def withdrawal_seconds():
        (observation,) = find("Observation", code="withdrawal_seconds")
        return observation["valueQuantity"]["value"]

    url = str(hapi.base_url).rstrip("/")
    record = FhirDestination(name="hapi", url=url, attach_pdf=True, timeout_seconds=600)
    signed = make_document(phantom, status=Status.FINAL, stated=FINDINGS, **ORDERED)
    for _ in "12":
        push(signed)
    (report,) = find("DiagnosticReport")
    assert (report["status"], withdrawal_seconds()) == ("final", 190)
    assert report["resultsInterpreter"][0]["display"] == "Test Signer & Co"
    assert report["basedOn"][0]["identifier"]["value"] == "ORDER^1"

    stated = FINDINGS | {"cecum_at_seconds": 110, "lesions": FINDINGS["lesions"][:2]}
    corrected = make_document(
        phantom, status=Status.CORRECTED, stated=stated, revision=2, sent_before=[signed], **ORDERED
    )
    push(corrected)
    (report,), (patient,) = find("DiagnosticReport"), find("Patient")
    assert (report["status"], withdrawal_seconds()) == ("corrected", 180)
    assert report["subject"]["reference"] == f"Patient/{patient['id']}"
    pdf = base64.b64decode(report["presentedForm"][0]["data"])
    assert pdf == render(Format.PDF, corrected, pictures_for(corrected))
    lesions = sorted(each["status"] for each in find("Observation", code="lesion"))
    assert lesions == ["corrected", "corrected", "entered-in-error"]

    push(corrected.withdrawn("wrong_patient"))
    results = find("DiagnosticReport") + find("Observation") + find("Procedure")
    assert {each["status"] for each in results} == {"entered-in-error"}


def test_a_merge_moves_the_one_report_to_the_remaining_patient(hapi, short, tmp_path):
    def find(type_name, **query):
        found = hapi.get(f"/{type_name}", params={"_count": 200} | query).raise_for_status().json()
        return {each["resource"]["id"]: each["resource"] for each in found.get("entry", [])}

    def filed_under(patient_id):
        (patient,) = find("Patient", identifier=patient_id)
        types = ("DiagnosticReport", "Procedure", "Observation")
        return {id: each for name in types for id, each in find(name, subject=patient).items()}

    url = str(hapi.base_url).rstrip("/")
    record = {"kind": "fhir", "name": "hapi", "url": url, "timeout_seconds": 600}
    former, survivor = {"id": "TEST-FORMER"}, {"id": "TEST-SURVIVOR"}
    with Serve(tmp_path, destinations=[record]) as serve:
        exam = ReviewedProcedure(serve, short.submit(serve, patient=former))
        exam.sign()
        exam.settle()
        signed = filed_under(former["id"])
        serve.client.merge_patients(source="ADT", patient=survivor, former_patient=former)
        exam.settle()

    merged = filed_under(survivor["id"])
    assert (merged.keys(), filed_under(former["id"])) == (signed.keys(), {})
    reports = [each for each in merged.values() if each["resourceType"] == "DiagnosticReport"]
    assert [each["status"] for each in reports] == ["corrected"]


def test_keycloak_grants_and_renews_a_token(tmp_path):
    secret = "a secret: with +/%"
    client = {"clientId": "endoparse", "secret": secret, "serviceAccountsEnabled": True}
    with Keycloak(tmp_path) as keycloak, HttpReceiver(200, 401) as server:
        keycloak.administer("POST", "", {"realm": "test", "enabled": True, "clients": [client]})
        token_url = f"{keycloak.url}/realms/test/protocol/openid-connect/token"

        def destination(secret):
            oauth = {"token_url": token_url, "client_id": "endoparse", "client_secret": secret}
            return FhirDestination(name="record", url=server.url, oauth=oauth)

        record = destination(secret)
        for _ in "12":
            record.send(b"{}")
        with pytest.raises(DeliveryError, match=r"HTTP 401 \(\w+_client\)"):
            destination("wrong").check()

    first, refused, renewed = (each.headers["authorization"].split()[1] for each in server.received)
    assert first == refused != renewed
    assert jwt.decode(renewed, options={"verify_signature": False})["azp"] == "endoparse"
