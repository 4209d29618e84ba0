"""Orders from DCMTK's worklist server."""

import tomllib

import pytest
from pynetdicom import AE, evt
from pynetdicom.sop_class import ModalityWorklistInformationFind

from endoparse.dates import now
from endoparse_api import Client
from endoparse_connectors.access import mutual_tls
from endoparse_connectors.orders.site import Site
from endoparse_connectors.orders.worklist import WorklistPoller
from tests.support.order_feeds import OrdersListener, new_id
from tests.support.processes import eventually, free_port
from tests.support.servers import Certificates
from tests.support.worklist import Worklist, code, worklist_item

CODES = '[procedures]\nCOL = "colonoscopy"\n[indications]\n"Z12.11" = "screening"\n'


@pytest.fixture
def worklist(tmp_path, request):
    with Worklist(tmp_path, getattr(request, "param", "--keep-char-set")) as running:
        yield running


@pytest.fixture
def poll(hospital, worklist, tmp_path):
    """Each query is made by a new poller, as after a restart. Gives the orders of this test."""
    site, unit = Site(**tomllib.loads(CODES + worklist.site_text())), new_id()

    def poll(client=hospital.client):
        WorklistPoller(client, site, site.worklist, tmp_path / "state", unit).poll()
        return {
            each.accession_number: each for each in hospital.client.orders() if each.unit == unit
        }

    return poll


def test_the_command_stores_an_item_and_names_nobody(hospital, worklist, tmp_path):
    patient_id, number, order_id = new_id(), new_id(), new_id()
    step = {"ScheduledPerformingPhysicianName": "Doctor^Test", "ScheduledStationName": "Raum Süd"}
    item = worklist_item(
        patient_id,
        number,
        step,
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Müller^Test",
        PatientBirthDate="19600102",
        AdmissionID="V1",
        PlacerOrderNumberImagingServiceRequest=order_id,
        RequestedProcedureCodeSequence=code("COL", "Colonoscopy"),
        ReasonForTheRequestedProcedure="Screening",
    )

    with OrdersListener(hospital, tmp_path, site=CODES + worklist.site_text()) as listener:
        worklist.put("a", item)
        (found,) = eventually(listener.orders)
        assert listener.stop() == 0

    assert (found.order_id, found.accession_number, found.source) == (order_id, number, "WORKLIST")
    assert (found.patient.id, found.patient.family_name) == (patient_id, "Müller")
    assert (found.procedure, found.room, found.visit.id) == ("colonoscopy", "Raum Süd", "V1")
    assert (found.indication, found.indication_category) == ("Screening", None)
    assert (found.performing_provider.family_name, found.study_instance_uid) == ("Doctor", "2.25.1")
    assert found.scheduled_at == now().replace(hour=9, minute=30, second=0)
    log = listener.log.read_text()
    assert [each for each in (patient_id, number, order_id, "ller") if each in log] == []


@pytest.mark.parametrize("worklist", ["--return-no-char-set"], indirect=True)
def test_an_item_with_no_character_set_is_read_as_the_site_says(worklist, poll):
    step = {"ScheduledStationName": "Süd"}
    worklist.put("a", worklist_item(new_id(), new_id(), step, PatientName="Łódź^Test"))

    (found,) = poll().values()

    assert (found.patient.family_name, found.room) == ("Łódź", "Süd")


def test_only_endoscopies_of_these_days_with_a_number_are_taken(worklist, poll, caplog):
    wanted, bronchoscopy = new_id(), code("BRO", "Bronchoscopy")
    items = [
        worklist_item(new_id(), ""),
        worklist_item(new_id(), new_id(), {"Modality": "CT"}),
        worklist_item(new_id(), new_id(), {"ScheduledProcedureStepStartDate": "20010101"}),
        worklist_item(new_id(), new_id(), RequestedProcedureCodeSequence=bronchoscopy),
        worklist_item(new_id(), wanted),
    ]
    for name, item in enumerate(items):
        worklist.put(name, item)

    assert poll().keys() == {wanted}
    assert "skipped a worklist item" in caplog.text


def test_a_change_is_stored_and_an_item_that_disappears_stays_open(worklist, poll):
    patient_id, number = new_id(), new_id()
    for time in ("0930", "14", "0930"):
        worklist.put(
            "a", worklist_item(patient_id, number, {"ScheduledProcedureStepStartTime": time})
        )
        assert f"{poll()[number].scheduled_at:%H%M}" == f"{time:0<4}"

    worklist.remove("a")

    assert poll()[number].state == "open"


def test_an_unchanged_item_does_not_bring_back_an_erased_order(hospital, worklist, poll):
    worklist.put("a", worklist_item(new_id(), number := new_id()))

    hospital.client.delete_order(poll()[number].id)
    worklist.relay.kill()
    poll()
    worklist.relay.start().ready()

    assert poll() == {}


def test_an_item_is_sent_again_after_an_outage_of_the_server(worklist, poll, caplog):
    worklist.put("a", worklist_item(new_id(), number := new_id()))

    with Client(f"http://127.0.0.1:{free_port()}") as unreachable:
        assert poll(unreachable) == {}

    assert "will be queried again" in caplog.text
    assert poll().keys() == {number}


def test_over_tls_a_status_cancels_and_a_failed_answer_changes_nothing(hospital, tmp_path):
    """DCMTK's server has no TLS, gives no step's status, and cannot be made to fail."""
    files, number, entity = Certificates(tmp_path / "tls"), new_id(), AE("WORKLIST")
    (both := tmp_path / "both.pem").write_text(files.key.read_text() + files.cert.read_text())
    scheduled, cancelled = (
        (0xFF00, worklist_item("1", number, {"ScheduledProcedureStepStatus": status}))
        for status in ("SCHEDULED", "CANCELED")
    )
    answers = iter([[scheduled], [cancelled, (0xA700, None)], [cancelled]])
    entity.add_supported_context(ModalityWorklistInformationFind)
    server = entity.start_server(
        ("127.0.0.1", 0),
        block=False,
        ssl_context=mutual_tls(files.cert, files.key, files.ca),
        evt_handlers=[(evt.EVT_C_FIND, lambda _: iter(next(answers)))],
    )
    address = {"host": "127.0.0.1", "port": server.server_address[1], "ae_title": "WORKLIST"}
    site = Site(worklist=address | {"tls_ca_file": files.ca, "tls_cert_file": both})
    poller, states = WorklistPoller(hospital.client, site, site.worklist, tmp_path), []
    try:
        for _ in range(3):
            poller.poll()
            states += [each.state for each in hospital.client.orders(text=number)]
    finally:
        entity.shutdown()

    assert states == ["open", "open", "cancelled"]
