"""What each message is answered, and what a real server then holds."""

from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from endoparse.dates import parse_moment
from endoparse_api import Client
from endoparse_connectors.orders.hl7_intake import Hl7Intake
from endoparse_connectors.orders.mllp import Frame
from endoparse_connectors.orders.site import Site
from tests.support.order_feeds import Answer, merge_message, message, new_id, order, pid
from tests.support.processes import free_port

SECRET = "SECRET-PATIENT"


def answer(client, text, **site):
    return Answer.parse(Hl7Intake(client, Site(**site)).answer(Frame(text.encode())))


@pytest.fixture
def send(hospital):
    def send(kind, *segments, **more):
        assert answer(hospital.client, message(kind, *segments, **more)) == ("AA", "")

    return send


@pytest.fixture
def stored(hospital):
    def stored(number):
        (only,) = hospital.client.orders(text=number)
        return only

    return stored


@pytest.fixture(scope="module")
def unreachable():
    with Client(f"http://127.0.0.1:{free_port()}") as client:
        yield client


@pytest.mark.parametrize("version", ["2.3", "2.3.1", "2.4", "2.5", "2.5.1"])
def test_an_order_is_stored_changed_and_cancelled(send, stored, version):
    patient, number, msh = pid(new_id()), new_id(), {12: version}

    send("ORM^O01", patient, order(number, obr={13: "Anemia", 32: "1^Doctor"}), msh=msh)
    send("ORM^O01", patient, order(number, "", "XO", obr={32: '""', 36: "202603040930"}), msh=msh)
    changed = stored(number)
    send("ORM^O01", f"ORC|CA|{number}", msh=msh)

    assert (changed.state, changed.source, changed.indication) == ("open", "HIS@GENERAL", "Anemia")
    assert (changed.scheduled_at, changed.endoscopist) == (parse_moment("2026-03-04 09:30"), None)
    assert stored(number).state == "cancelled"


def test_a_repeat_does_not_undo_a_later_message(hospital, send, stored):
    number = new_id()
    first = message("ORM^O01", pid(new_id()), order(number), msh={7: ""})

    answer(hospital.client, first)
    send("ORM^O01", f"ORC|CA|{number}", msh={7: ""})

    assert answer(hospital.client, first).code == "AA"
    assert stored(number).state == "cancelled"


def test_an_order_that_grows_to_both_procedures_names_neither(send, stored):
    patient, number = pid(new_id()), new_id()

    send("ORM^O01", patient, order(number))
    send("ORM^O01", patient, order(number, "", "XO"), order(number, obr={4: "76009000"}))

    assert stored(number).procedure is None


def test_an_update_keeps_what_is_empty_and_clears_what_is_null(send, stored):
    patient_id, number = new_id(), new_id()
    send("ORM^O01", pid(patient_id), order(number))

    send("ADT^A08", pid(patient_id, {5: 'Married^""', 7: "", 8: '""'}))

    assert stored(number).patient.model_dump(exclude_none=True) == {
        "id": patient_id,
        "authority": "GENERAL",
        "family_name": "Married",
        "birth_date": date(1960, 1, 2),
    }


def is_kept(hospital, text):
    files = [hospital.log, *hospital.data_dir.glob("endoparse.db*")]
    return any(text.encode() in each.read_bytes().upper() for each in files)


def test_nothing_is_stored_about_a_patient_who_has_no_order(hospital, send):
    patient_id, with_order = new_id(), new_id()
    send("ORM^O01", pid(with_order), order(new_id()))

    for event in ("A01", "A03", "A08"):
        send(f"ADT^{event}", pid(patient_id))

    assert (is_kept(hospital, patient_id), is_kept(hospital, with_order)) == (False, True)


def test_only_the_ids_are_kept_from_a_merge_of_patients_who_have_no_order(hospital, send):
    patient_id, name = new_id(), new_id()

    send("ADT^A40", pid(patient_id, {5: name}), f"MRG|{new_id()}")
    send("ADT^A08", pid(patient_id, {5: name}))

    assert (is_kept(hospital, patient_id), is_kept(hospital, name)) == (True, False)


def test_an_order_that_the_server_refuses_does_not_stop_the_others(hospital, send, stored):
    patient, shared, other = pid(new_id()), new_id(), new_id()
    send("ORM^O01", patient, order(f"{shared}^A"), order(f"{shared}^B"))

    orders = (order("too long" * 40), f"ORC|CA|{shared}", order(other))
    found = answer(hospital.client, message("ORM^O01", patient, *orders))

    assert (found.code, "several authorities" in found.text) == ("AE", True)
    assert stored(other).state == "open"


BAD = {
    "starts with MSH": SECRET,
    "MSH-9": message("ORU^R01", pid(SECRET)),
    "MSH-11": message("ORM^O01", pid(SECRET), order("1"), msh={11: "T"}),
    "MSH-12": message("ORM^O01", pid(SECRET), order("1"), msh={12: "2.7"}),
    "MSH-18": message("ORM^O01", pid(SECRET), order("1"), msh={18: SECRET}),
    "an ORC segment": message("ORM^O01", pid(SECRET)),
    "ORC-1": message("ORM^O01", pid(SECRET), order("1", control=SECRET)),
    "ORC-2": message("ORM^O01", pid(SECRET), order("1"), order("")),
    "OBR-4": message("ORM^O01", pid(SECRET), order("1", obr={4: ""})),
    "PID-3 has no": message("ORM^O01", order("1")),
    "PID-3 is missing": message("ADT^A08", pid(SECRET, {3: '""'})),
    "MRG-1": message("ADT^A40", pid(SECRET)),
    "longer than 250": message("ORM^O01", pid(SECRET), order(SECRET * 20)),
    "one patient": message("ORM^O01", pid(SECRET), order("1"), pid("2"), order("2")),
    "a frame of its own": message("ORM^O01", pid(SECRET), order("1")) * 2,
    "too long segments": message("ORM^O01", pid(SECRET, {30: "^" * 2**18}), order("1")),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_content_is_refused_for_good_and_names_nobody(unreachable, fault, caplog):
    found = answer(unreachable, BAD[fault])

    assert (found.code, fault in found.text, fault in caplog.text) == ("AE", True, True)
    assert SECRET not in found.text + caplog.text


@pytest.mark.parametrize(
    ("accept", "application", "codes"),
    [
        ("", "", "AA AR AE"),
        ("AL", "NE", "CA CE CR"),
        ("AL", "AL", "CA CE CR"),
        ("NE", "AL", "AA AR AE"),
        ("NE", "NE", "AA AR AE"),
    ],
)
def test_each_mode_has_its_own_codes(unreachable, accept, application, codes):
    kinds, msh = ("ADT^A01", "ADT^A08", "XXX"), {15: accept, 16: application}

    answers = [answer(unreachable, message(kind, pid("1"), msh=msh)) for kind in kinds]

    assert [each.code for each in answers] == codes.split()


def test_a_refused_token_loses_no_message(hospital, caplog):
    with Client(hospital.url, hospital.new_key("read")) as client:
        assert answer(client, message("ORM^O01", pid("1"), order("1"))).code == "AR"
    assert "role" in caplog.text


def test_a_site_can_have_an_outage_end_the_connection(unreachable):
    intake = Hl7Intake(unreachable, Site(hl7={"on_outage": "hang_up"}))

    assert intake.answer(Frame(message("ADT^A08", pid("1")).encode())) is None
    assert Answer.parse(intake.answer(Frame(b"garbage"))).code == "AE"


def test_an_answer_has_the_delimiters_version_and_character_set_of_the_message(unreachable):
    sent = "MSH#*!$-#HIS#KLINIK SÜD#ENDO#HERE#20260304##ORU*R01#7#P#2.3######8859/1\r"

    content = Hl7Intake(unreachable, Site()).answer(Frame(sent.encode("latin-1")))

    header, acknowledgment, error, _ = (
        each.split("#") for each in content.decode("latin-1").split("\r")
    )
    assert header[1:6] == ["*!$-", "ENDO", "HERE", "HIS", "KLINIK SÜD"]
    assert (header[8], header[11], header[17]) == ("ACK*R01", "2.3", "8859/1")
    assert (acknowledgment[1:3], acknowledgment[3][:9]) == (["AE", "7"], "MSH$T$9 m")
    assert error == ["ERR", "***200-Unsupported message type-HL70357"]


WHOLE = [
    message("ORM^O01", pid("1"), "PV1|1|O|A^B", order("1", "2", obr={31: "A^B", 32: "1&B"})),
    merge_message("1", "2"),
]
PIECES = [
    *(bytes([each]) for each in b'|^~\\&\r\n\0\xff"A'),
    b"",
    b'""',
    b"\rMSH",
    b"\rPID",
    b"\rOBR",
]


@settings(max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(WHOLE),
    st.lists(
        st.tuples(st.integers(0, 280), st.integers(0, 9), st.sampled_from(PIECES)), max_size=4
    ),
)
def test_a_damaged_message_is_answered_and_meets_no_unexpected_error(unreachable, text, edits):
    content = bytearray(text.encode())
    for start, length, piece in edits:
        content[start : start + length] = piece

    found = Answer.parse(Hl7Intake(unreachable, Site()).answer(Frame(bytes(content))))

    assert "unexpected" not in found.text
