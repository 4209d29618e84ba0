"""The loop of docs/guides/hospital.md against real peers: HAPI, DCMTK, Keycloak and Orthanc.

Every case's order and recording arrive before the first test, so their analyses run side by side.
"""

import json
from contextlib import ExitStack, contextmanager
from functools import cached_property
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from pydicom import uid

from endoparse.export.formats import Format
from endoparse.phantom.script import Script, scene
from endoparse.timeline.labels import Procedure
from tests.gateway.web.tab import Tab
from tests.support.clips import Study, storescu
from tests.support.connectors import Room
from tests.support.hapi import HapiReceiver, HapiSender
from tests.support.keycloak import Realm, user
from tests.support.order_feeds import (
    OrdersListener,
    merge_message,
    message,
    new_id,
    order,
    pid,
    segment,
)
from tests.support.pacs import Orthanc, dicom_errors
from tests.support.phantoms import script_drawer
from tests.support.processes import eventually, free_port
from tests.support.receivers import HttpReceiver
from tests.support.records import ReviewedProcedure
from tests.support.relay import Relay
from tests.support.systems import ADMIN_KEY, Serve
from tests.support.videos import write

SITE_FILE = """
patient_authority = "GENERAL"

[procedures]
"45378" = "colonoscopy"

[indications]
"Z12.11" = "screening"
"""
# The fields that are the same in every case's ORU.
COMMON_FIELDS = {
    "PID-3-4": "GENERAL",
    "PV1-19-1": "VISIT-1",
    "OBR-10-1": "S1",
    "OBR-32-1-1": "S2",
    "OBR-32-1-2": "Reviewer",
    "OBR-32-1-3": "Test",
}
OWN_FIELDS = ("PID-3-1", "ORC-2", "OBR-2", "OBR-3", "OBR-18", "OBR-25")


class Exam(Study):
    """An order, and its recorder's files. The recorder makes up a study UID of its own."""

    def __init__(self, folder):
        super().__init__(folder, IssuerOfPatientID="GENERAL")
        self.order_id, self.study_uid, self.stills = new_id(), uid.generate_uid(), 1
        self.accession_number = self.header["AccessionNumber"]
        request = {4: "45378^Colonoscopy^C4", 31: "Z12.11^Screening^I10", 36: "202603040930"}
        self.order = message(
            "ORM^O01",
            pid(self.patient_id),
            segment("PV1", {2: "O", 19: "VISIT-1"}),
            order(self.order_id, self.accession_number, obr=request | {32: "S1&Endoscopist&Test"}),
            f"ZDS|{self.study_uid}^HIS^Application^DICOM",
        )

    @cached_property
    def files(self):
        return [self.clip(0, 17), self.clip(20, 40), self.still(13)]


class Hospital:
    """The server, its peers, and the three connectors, each with only its documented roles."""

    def __init__(self, stack, keycloak, folder):
        start = stack.enter_context
        self.sender = start(HapiSender())
        self.engine = start(HapiReceiver(folder("engine"), *COMMON_FIELDS, *OWN_FIELDS))
        self.pacs, self.fhir = start(Orthanc(folder("pacs"))), start(HttpReceiver())
        users = [
            user("reviewer", "Test", "Reviewer", "Endoscopy reviewers", staff_id="S2"),
            user("endoscopist", "Test", "Endoscopist", "Endoscopists", staff_id="S1"),
        ]
        self.realm = Realm(keycloak, users)
        fhir = {"kind": "fhir", "name": "record", "url": self.fhir.url}
        settings = self.realm.settings | {
            "admin_key": ADMIN_KEY,
            "destinations": [self.engine.settings(), self.pacs.settings(), fhir],
        }
        serve = self.serve = start(Serve(folder("serve"), **settings))
        self.relay, self.share, port = start(Relay(serve)), folder("share"), free_port()

        def room(*arguments, roles, **options):
            server = SimpleNamespace(url=self.relay.url, token=serve.new_key(*roles))
            return Room(server, folder(arguments[0]), *arguments, **options)

        options = {"site": SITE_FILE, "token": serve.new_key("match"), "url": self.relay.url}
        self.orders = OrdersListener(serve, folder("orders"), **options)
        self.receive = room("receive", "--port", port, port=port, roles=["submit"])
        arguments = ("watch", self.share, "--quiet-seconds", 0.2)
        self.watch = room(*arguments, roles=["submit", "read", "match"])
        for connector in (self.orders, self.receive, self.watch):
            stack.push(connector.start())
        for connector in (self.orders, self.receive, self.watch):
            connector.ready()

    def send(self, text):
        return self.sender.send(self.orders.port, text).code

    def store(self, exam, **options):
        return storescu(self.receive.port, *exam.files, **options)

    @contextmanager
    def killing(self, connector, has_acted):
        """Kills the connector once the server has acted, before it hears so. Then restarts it."""
        self.relay.on_answer = lambda: has_acted() and connector.kill()
        yield
        eventually(lambda: not connector.is_running)
        self.relay.on_answer = lambda: None
        connector.start().ready()

    def analysed(self, exam):
        found, _ = exam.joined(self.serve, clips=2, stills=exam.stills)
        return ReviewedProcedure(self.serve, found.id)

    def results(self, exam, count):
        """The ORUs for the exam's order, once there are at least this many."""

        def received():
            found = [each for each in self.engine.received if each["OBR-2"] == exam.order_id]
            return len(found) >= count and found

        return eventually(received)

    def bundles(self, exam):
        posts = [each.body for each in self.fhir.received if exam.order_id.encode() in each.body]
        return [[each["resource"] for each in json.loads(post)["entry"]] for post in posts]


def order_first(hospital, exam):
    assert hospital.send(exam.order) == "AA"
    hospital.store(exam)


def recording_only(hospital, exam):
    hospital.store(exam)


def orders_killed(hospital, exam):
    def is_stored():
        return list(hospital.serve.client.orders(text=exam.order_id))

    hospital.store(exam)
    with hospital.killing(hospital.orders, is_stored):
        assert hospital.send(exam.order) == ""
    assert hospital.send(exam.order) == "AA"


def receive_killed(hospital, exam):
    """It dies with the second clip's procedure made, and its video not yet sent."""
    room = hospital.receive
    assert hospital.send(exam.order) == "AA"
    earlier = len(hospital.serve.rows("report_procedures", unit=room.unit))

    def has_begun_second_clip():
        return len(hospital.serve.rows("report_procedures", unit=room.unit)) == earlier + 2

    with hospital.killing(room, has_begun_second_clip):
        assert not hospital.store(exam, check=False)
    hospital.store(exam)


def watch_killed(hospital, exam):
    """It dies at the same step. A watcher takes no stills."""
    room, exam.stills = hospital.watch, 0
    assert hospital.send(exam.order) == "AA"

    def has_begun_second_clip():
        return len(hospital.serve.rows("report_procedures", unit=room.unit)) == 2

    with hospital.killing(room, has_begun_second_clip):
        for path in exam.files:
            path.rename(hospital.share / path.name)


def order_not_named(hospital, exam):
    """The recorder's header has the patient, and no number."""
    exam.header["AccessionNumber"] = None
    order_first(hospital, exam)


ARRIVALS = {
    "order not named": order_not_named,
    "order first": order_first,
    "order last": recording_only,
    "order after signing": recording_only,
    "orders killed": orders_killed,
    "receive killed": receive_killed,
    "watch killed": watch_killed,
}


@pytest.fixture(scope="module")
def hospital_loop(keycloak, tmp_path_factory):
    with ExitStack() as stack:
        hospital = Hospital(stack, keycloak, tmp_path_factory.mktemp)
        exams = {name: Exam(tmp_path_factory.mktemp("recorder")) for name in ARRIVALS}
        for name, arrive in ARRIVALS.items():
            arrive(hospital, exams[name])
        yield hospital, exams


@pytest.fixture(scope="module")
def site(hospital_loop):
    return hospital_loop[0]


@pytest.fixture(scope="module")
def exams(hospital_loop):
    return hospital_loop[1]


@pytest.fixture
def open_as(page, site):
    """Opens a procedure's link, and signs in through Keycloak."""
    with Tab(page, site.serve.url, provider=site.realm.origin) as tab:
        tab.expected_failures = {"401"}

        def open_procedure(username, procedure):
            page.goto(f"{site.serve.url}/#/procedures/{procedure.id}")
            tab.click("Sign in")
            site.realm.sign_in(page, username)
            expect(tab.measure("withdrawal_seconds").first).to_have_text("0:26")
            return tab

        yield open_procedure
    page.context.clear_cookies()


def sign(tab, procedure):
    tab.open("Sign…")
    tab.click("Sign")
    expect(tab.card("Revisions")).to_contain_text("Signed by Test Reviewer")
    procedure.settle()


def assert_filed_in_pacs(site, exam, procedure, patient_id):
    held = list(site.pacs.objects(AccessionNumber=exam.accession_number).values())
    (report,) = [each for each in held if each.SOPClassUID == uid.EncapsulatedPDFStorage]
    pictures = [each for each in held if each.SOPClassUID == uid.VLEndoscopicImageStorage]
    assert {(each.PatientID, each.StudyInstanceUID) for each in held} == {
        (patient_id, exam.study_uid)
    }
    assert len(held) - 1 == len(pictures) > 0
    pdf = report.EncapsulatedDocument[: report.EncapsulatedDocumentLength]
    assert (report.VerificationFlag, pdf) == ("VERIFIED", procedure.export(Format.PDF))
    assert [error for each in held for error in dicom_errors(each)] == []


def assert_result(result, exam, procedure, patient_id, status):
    expected = COMMON_FIELDS | {"PID-3-1": patient_id, "OBR-18": exam.accession_number}
    expected |= {"ORC-2": exam.order_id, "OBR-2": exam.order_id, "OBR-25": status}
    assert {path: result[path] for path in expected} == expected
    values = {code: value for code, _, value, _ in result["OBX"]}
    assert float(values["withdrawal_seconds"]) == pytest.approx(26, abs=1)
    assert values["study_instance_uid"] == exam.study_uid
    listed = procedure.serve.client.procedures(patient_id=patient_id)
    assert [str(each.id) for each in listed] == [procedure.id]


def remove_by_hand(site, procedure):
    """Orthanc does not honour rejection notes, so an operator does as the outbox says."""
    procedure.settle()
    (delivery,) = procedure.deliveries(state="to_remove")
    for each in delivery["removals"]:
        site.pacs.remove(each["sop_instance_uid"])
    site.serve.http.post(f"/v1/deliveries/{delivery['id']}:confirmRemoval").raise_for_status()


@pytest.mark.parametrize("case", ["order last", "orders killed", "receive killed", "watch killed"])
def test_one_signed_report_reaches_the_order_s_study_and_the_engine(site, exams, open_as, case):
    exam = exams[case]
    procedure = site.analysed(exam)
    if case == "order last":
        assert site.send(exam.order) == "AA"

    sign(open_as("reviewer", procedure), procedure)

    assert_filed_in_pacs(site, exam, procedure, exam.patient_id)
    (result,) = site.results(exam, 1)
    assert_result(result, exam, procedure, exam.patient_id, "F")
    assert procedure.now.indication_category == "screening"


def test_with_the_order_first_a_merge_after_signing_corrects_everything(site, exams, open_as):
    exam, survivor = exams["order first"], new_id()
    procedure = site.analysed(exam)
    sign(open_as("reviewer", procedure), procedure)
    assert_filed_in_pacs(site, exam, procedure, exam.patient_id)
    (signed,) = site.results(exam, 1)
    assert_result(signed, exam, procedure, exam.patient_id, "F")

    assert site.send(merge_message(survivor, exam.patient_id)) == "AA"

    remove_by_hand(site, procedure)
    assert_filed_in_pacs(site, exam, procedure, survivor)
    assert site.pacs.objects(PatientID=exam.patient_id) == {}
    _, merged = site.results(exam, 2)
    assert_result(merged, exam, procedure, survivor, "C")
    assert merged["OBR-3"] == signed["OBR-3"]
    (first, _, *before), (second, patient, *after) = site.bundles(exam)
    assert [each["id"] for each in (first, *before)] == [each["id"] for each in (second, *after)]
    assert (second["status"], patient["identifier"][0]["value"]) == ("corrected", survivor)


@pytest.mark.parametrize("case", ["order after signing", "order not named"])
def test_a_signed_report_moves_into_the_study_of_the_order_that_it_meets(
    site, exams, open_as, case
):
    exam = exams[case]
    procedure = site.analysed(exam)
    sign(tab := open_as("reviewer", procedure), procedure)
    recorder_study = {"StudyInstanceUID": exam.header["StudyInstanceUID"]}
    assert site.pacs.objects(**recorder_study)

    if case == "order after signing":
        assert site.send(exam.order) == "AA"
    else:
        tab.open("Change details")
        tab.dialog.locator("[name=order_id]").fill(exam.order_id)
        tab.click("Save details")
        expect(tab.card("Revisions")).to_contain_text("HIS@GENERAL (via Test Reviewer)")

    remove_by_hand(site, procedure)
    assert site.pacs.objects(**recorder_study) == {}
    assert_filed_in_pacs(site, exam, procedure, exam.patient_id)
    assert_result(site.results(exam, 1)[-1], exam, procedure, exam.patient_id, "C")


def test_the_order_s_endoscopist_is_offered_only_what_they_may_do(site, exams, open_as, tmp_path):
    """The tab fails this test if the page makes a call that the server refuses."""
    procedure = site.analysed(exams["receive killed"])
    out = scene(3, "outside")
    scenes = (out, scene(5), scene(5, "cecum"), scene(4), scene(7, "outside"), scene(10), out)
    script = Script(Procedure.COLONOSCOPY, scenes, seed=7)
    video = write(tmp_path / "exam.mp4", script_drawer(script), script.duration_seconds, rate=5)
    doubtful_id = site.serve.submit(video, endoscopist=procedure.now.endoscopist)

    tab = open_as("endoscopist", procedure)

    expect(tab.text("Joined from 2 clips")).to_be_visible()
    expect(tab.page.locator(".heading .actions button")).to_have_text(["Change details"])
    site.serve.finished(doubtful_id)
    tab.page.goto(f"{site.serve.url}/#/procedures/{doubtful_id}")
    expect(tab.card("One patient or two?").get_by_role("button")).to_have_text(["Same exam"])
