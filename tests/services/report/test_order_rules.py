"""The rules of matching, on SQLite and PostgreSQL. A recording here is only its DICOM header."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from endoparse.context import Context
from endoparse_api.errors import ApiError
from endoparse_api.resources import orders as api
from endoparse_api.resources.procedures import NewProcedure, ProcedureSearch
from endoparse_report.delivery.holdings import find_wrong_studies
from endoparse_report.delivery.outbox import Outbox
from endoparse_report.endoscopists.roster import build_roster, fetch_endoscopists
from endoparse_report.orders.changes import OrderChanges
from endoparse_report.orders.meeting import fetch_order_match
from endoparse_report.orders.patient_changes import PatientChanges
from endoparse_report.orders.store import search_orders
from endoparse_report.procedures.listing import get_procedure, search
from endoparse_report.procedures.matching import Matching, match_new_recording
from endoparse_report.procedures.store import ProcedureStore, update
from endoparse_report.removal.erasure import Erasure
from endoparse_report.removal.orders import expire_orders
from endoparse_report.tables import MessageRow, OrderRow, PatientRow

ANN = {"id": "P1", "authority": "H", "family_name": "Müller", "birth_date": "1960-01-02"}
BEN = {"id": "P2", "authority": "H", "family_name": "Other", "birth_date": "1970-03-04"}
ORDER = {
    "order_id": "O1",
    "accession_number": "A1",
    "procedure": "colonoscopy",
    "patient": ANN,
    "visit": {"id": "V1"},
    "performing_provider": {"id": "77", "family_name": "Round", "given_name": "Test"},
    "indication": "Screening",
}


class Unit:
    """The report service's own objects, without its server."""

    def __init__(self, database):
        self.database, self.store, outbox = database, ProcedureStore(database), Outbox([])
        self._orders = OrderChanges(self.store, outbox)
        self._patients = PatientChanges(self.store, outbox)
        self._matching, self.erasure = Matching(self.store, outbox), Erasure(self.store, outbox)

    def put(self, base=ORDER, **fields):
        return self._orders.put(api.OrderChange(**{"source": "HIS"} | base | fields), "a").effect

    def cancel(self, **fields):
        message = api.OrderCancellation(**{"source": "HIS", "order_id": "O1"} | fields)
        return self._orders.cancel(message, "a").effect

    def update(self, patient, **fields):
        message = api.PatientUpdate(source="ADT", patient=patient, **fields)
        return self._patients.update(message, "a").effect

    def merge(self, former, patient, **fields):
        message = api.PatientMerge(source="ADT", patient=patient, former_patient=former, **fields)
        return self._patients.merge(message, "a").effect

    def create(self, **fields):
        created = self.store.create(NewProcedure(procedure="colonoscopy", **fields), None, "a")
        self._orders.offer_waiting(created, "a")
        return created

    def record(self, procedure="colonoscopy", **header):
        created = self.store.create(NewProcedure(procedure=procedure), None, "a")
        with self.store.lock(created) as (connection, _):
            update(connection, created, run_number=1)
            match_new_recording(connection, created, [Context(**{"order_id": "A1"} | header)])
        return created

    def save(self, procedure_id, etag=None, **fields):
        self._matching.change_context(procedure_id, Context(**fields), list(fields), etag, "b")

    def __getitem__(self, procedure_id):
        return get_procedure(self.database, procedure_id)

    def problem(self, procedure_id):
        row = self.store.row(procedure_id)
        with self.database.reading() as connection:
            found = fetch_order_match(connection, row)
        assert (row.match == "conflict") == bool(found.problem)
        return found.problem and (found.problem, *found.differing_fields)

    def orders(self, **filters):
        return search_orders(self.database, api.OrderSearch(**filters), "a").orders

    def listed(self, **filters):
        return [
            str(each.id)
            for each in search(self.database, ProcedureSearch(**filters), "a").procedures
        ]

    def count(self, table):
        with self.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(table))


@pytest.fixture
def unit(empty_database):
    empty_database.migrate("endoparse_report")
    return Unit(empty_database)


# The rules that need no SQL of their own run on one database, to save time.
on_sqlite = pytest.mark.parametrize("empty_database", ["sqlite"], indirect=True)


@pytest.mark.parametrize("is_order_first", [True, False])
def test_a_recording_takes_its_order_whichever_comes_first(unit, is_order_first):
    if is_order_first:
        unit.put(room="Room 1")
    header = {"patient": {"id": "P1", "family_name": "MULLER"}, "room": "ENDO2"}
    exam = unit.record(**header)
    if not is_order_first:
        unit.put(room="Room 1")

    got = unit[exam]
    assert (got.match, got.order_id, got.accession_number) == ("matched", "O1", "A1")
    assert got.patient == Context(patient=ANN).patient
    assert (got.visit.id, got.endoscopist, got.indication) == ("V1", "Test Round", "Screening")
    assert (got.performing_provider.id, got.room, got.performed_at) == ("77", "ENDO2", None)
    assert [(each.state, each.procedure_ids) for each in unit.orders()] == [("recorded", (got.id,))]
    assert unit.listed(order_id="A1") == unit.listed(text="o1") == [exam]


@on_sqlite
@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ({"patient": {"id": "P2"}}, ("details_differ", "patient.id")),
        ({"patient": {"id": "P1", "authority": "X"}}, ("details_differ", "patient.authority")),
        ({"patient": {"birth_date": "1961-01-02"}}, ("details_differ", "patient.birth_date")),
        ({"endoscopist": "Dr Square"}, ("details_differ", "endoscopist")),
        ({"procedure": "egd"}, ("other_procedure",)),
    ],
)
def test_a_disagreement_takes_nothing_until_a_person_settles_it(unit, header, problem):
    unit.put()
    exam = unit.record(**header)

    assert (unit.problem(exam), unit[exam].visit) == (problem, None)
    assert (unit.listed(is_matched=False), unit.orders()[0].state) == ([exam], "open")
    unit.save(exam, unit="North")
    assert unit.problem(exam) == problem

    unit.save(exam, patient=ANN)
    unit.put()
    assert (unit.problem(exam), unit[exam].visit.id) == (None, "V1")
    # The order's provider is another person than the endoscopist who was kept.
    assert (unit[exam].performing_provider is None) == ("endoscopist" in header)


@on_sqlite
def test_an_order_that_a_person_decided_against_gives_nothing_later(unit):
    unit.put()
    exam = unit.record(patient=BEN)
    unit.save(exam, patient=BEN)
    unit.put(indication="Changed", patient=ANN | {"family_name": "Changed"})

    assert (unit.problem(exam), unit[exam].indication, unit[exam].visit) == (None, None, None)
    assert (unit[exam].patient.family_name, unit.orders()[0].state) == ("Other", "open")


@on_sqlite
def test_a_changed_order_is_followed_but_undoes_no_correction_and_moves_nobody(unit):
    unit.put()
    exam = unit.record()
    unit.save(exam, endoscopist="Dr Square")
    unit.put(indication="Bleeding", visit=None, cleared_fields=["visit"])
    got = unit[exam]
    assert (got.match, got.indication, got.visit) == ("matched", "Bleeding", None)
    assert (got.endoscopist, got.performing_provider) == ("Dr Square", None)

    unit.put(patient=BEN)
    assert unit.problem(exam) == ("details_differ", "patient.id")
    assert unit[exam].patient.family_name == "Müller"
    unit.put()
    assert unit.problem(exam) is None


@on_sqlite
def test_moving_a_recording_away_from_its_orders_patient_is_asked_once_more(unit):
    unit.put()
    exam = unit.record()
    unit.save(exam, patient=BEN)
    assert (unit.problem(exam)[:2], unit[exam].visit) == (("details_differ", "patient.id"), None)
    unit.save(exam, patient=BEN)
    assert (unit.problem(exam), unit.orders()[0].state) == (None, "open")


@on_sqlite
def test_a_move_leaves_behind_what_the_first_patients_order_gave(unit):
    def ordered():
        got = unit[exam]
        return got.order_id, got.accession_number, got.study_instance_uid

    unit.put(study_instance_uid="1.2.3")
    exam = unit.record()
    unit.save(exam, patient=BEN)
    assert ordered() == ("O1", None, None)
    unit.save(exam, patient=ANN)
    assert ordered() == ("O1", "A1", "1.2.3")


@on_sqlite
@pytest.mark.parametrize(
    ("patients", "is_ordered", "wrong"),
    [
        ([BEN, ANN], False, [("1.2.3", "A1")]),
        ([BEN, None, ANN], False, [("1.2.3", "A1")]),
        ([BEN, ANN], True, [("1.2.3", None)]),
        ([ANN, BEN, ANN], False, []),
        ([None, ANN], False, []),
        ([ANN | {"authority": None}, ANN], False, []),
    ],
)
def test_a_study_belongs_to_the_patient_it_was_first_given_for(unit, patients, is_ordered, wrong):
    if is_ordered:
        unit.put(order_id=None)
    exam = unit.record(patient=patients[0], study_instance_uid="1.2.3")
    for patient in patients[1:]:
        unit.save(exam, patient=patient)

    studies = find_wrong_studies(unit.store.row(exam), Context(patient=ANN))

    assert [(each.uid, each.accession_number) for each in studies] == wrong


@on_sqlite
def test_a_cancelled_order_holds_its_recording(unit):
    unit.put()
    before = unit.record()
    unit.cancel()
    after = unit.record()
    assert unit.problem(before) == unit.problem(after) == ("cancelled",)

    unit.put(source="Worklist")
    assert unit.orders()[0].state == "cancelled"
    unit.save(before, patient=ANN)
    assert (unit.problem(before), unit.problem(after)) == (None, ("cancelled",))
    unit.put()
    assert unit.problem(after) is None


@on_sqlite
def test_an_egd_and_a_colonoscopy_share_an_order_or_a_number(unit):
    unit.put(procedure=None)
    both = [unit.record(procedure) for procedure in ("egd", "colonoscopy")]
    assert [str(each) for each in unit.orders()[0].procedure_ids] == both

    for order_id, procedure in (("O2", "egd"), ("O3", "colonoscopy")):
        unit.put(order_id=order_id, accession_number="A2", procedure=procedure)
    assert unit[unit.record("egd", order_id="A2")].order_id == "O2"
    assert unit[unit.record(order_id="A2")].order_id == "O3"


@on_sqlite
def test_one_message_never_reaches_the_orders_of_two_patients(unit):
    unit.put()
    unit.put(accession_number="A2", patient=BEN)
    before = unit.orders()

    for send in (unit.cancel, lambda: unit.put(accession_number=None)):
        with pytest.raises(ApiError, match="several patients"):
            send()
    assert unit.orders() == before
    unit.cancel(accession_number="A2")
    assert [each for each in unit.orders() if each in before] == [
        each for each in before if each.accession_number == "A1"
    ]


@on_sqlite
def test_two_authorities_with_one_number_are_told_apart_by_the_patient_alone(unit):
    unit.put(order_authority="North", accession_number=None)
    unit.put(order_authority="South", accession_number=None, patient=BEN, procedure="egd")
    named, nameless = unit.record(order_id="O1", patient={"id": "P1"}), unit.record(order_id="O1")

    assert (unit.problem(named), unit[named].patient.family_name) == (None, "Müller")
    unit.save(nameless, patient=None)
    assert (unit.problem(nameless), unit[nameless].patient) == (("several_orders",), None)
    unit.save(nameless, patient=ANN)
    assert (unit.problem(nameless), unit[nameless].visit.id) == (None, "V1")
    with pytest.raises(ApiError, match="order_authority"):
        unit.cancel()


def test_a_repeat_or_a_late_message_undoes_nothing(unit):
    first = {"message_id": "1", "sent_at": "2026-03-04 09:00"}
    assert unit.put(**first) == unit.put(indication="Later", sent_at="2026-03-04 10:00") == "stored"
    assert unit.put(**first) == "repeat"
    assert unit.put(**first | {"message_id": "2"}) == "outdated"
    assert unit.cancel(sent_at="2026-03-04 09:30") == "outdated"
    assert [(each.state, each.indication) for each in unit.orders()] == [("open", "Later")]

    # The same id with other content is another order of the same message.
    other = {"order_id": "O2", "accession_number": "A2"}
    unit.cancel(**other, sent_at="2026-03-04 10:00")
    assert unit.put(**first, **other) == "outdated"
    assert [each.patient.id for each in unit.orders(state="cancelled")] == ["P1"]
    unit.put(sent_at="2999-01-01")
    assert unit.cancel(sent_at="2026-03-04 11:00") == "stored"


@pytest.mark.parametrize("is_recording_first", [True, False])
def test_a_waiting_procedure_and_its_recording_become_one(unit, is_recording_first):
    exam = is_recording_first and unit.record()
    waiting = unit.create(order_id="A1", patient=ANN, unit="North", age_years=66)
    exam = exam or unit.record()

    assert unit.listed() == [exam] == [str(unit[waiting].id)]
    assert (unit[exam].patient_id, unit[exam].unit, unit[exam].age_years) == ("P1", "North", 66)
    unit.merge({"id": "P1"}, BEN)
    unit.erasure.erase(waiting, None, "a")
    assert (unit.listed(), unit.count(PatientRow)) == ([], 0)
    with pytest.raises(ApiError, match="no such"):
        unit[waiting]


@on_sqlite
def test_a_waiting_procedure_of_another_patient_or_type_goes_on_waiting(unit):
    waiting = unit.create(order_id="A1", patient=ANN)
    assert unit[unit.record("egd")].patient is None
    exam = unit.record(patient={"id": "P2"})
    assert unit.problem(exam) == ("details_differ", "patient.id")

    unit.save(exam, patient=ANN)
    assert waiting not in unit.listed()
    unit.save(exam, patient=BEN)
    assert (unit.problem(exam), unit.listed(patient_id="P1")) == (None, [waiting])


@pytest.mark.parametrize("empty_database", ["postgresql"], indirect=True)
def test_replicas_that_race_end_with_one_order_and_one_procedure_for_each_exam(unit):
    def steps(n):
        patient = {"id": f"P{n}", "authority": "H"}
        order = {"order_id": f"O{n}", "accession_number": f"A{n}", "patient": patient}
        return [
            lambda: unit.put(**order),
            lambda: unit.record(order_id=f"A{n}"),
            lambda: unit.create(order_id=f"A{n}", unit="North"),
            lambda: unit.merge(patient, {"id": f"Q{n}", "authority": "H"}),
            lambda: unit.put(**order),
        ]

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda step: step(), [step for n in range(8) for step in steps(n)]))

    got = {
        (each.order_id, each.patient_id, each.unit, each.match)
        for each in map(unit.__getitem__, unit.listed())
    }
    assert got == {(f"O{n}", f"Q{n}", "North", "matched") for n in range(8)}
    assert len(unit.listed()) == len(unit.orders(state="recorded")) == len(unit.orders()) == 8


@on_sqlite
def test_an_update_reaches_only_that_authoritys_patient_and_is_not_undone(unit):
    assert unit.update(BEN, message_id="1") == "unknown_patient"
    assert unit.count(PatientRow) == unit.count(MessageRow) == 0
    unit.put(sent_at="2026-03-04 08:00")
    patients = [ANN, ANN | {"authority": None}, ANN | {"authority": "X"}, {"id": "P1"}]
    exams = [unit.record(order_id=None, patient=each) for each in patients] + [unit.record()]

    unit.update(ANN | {"family_name": "New"}, sent_at="2026-03-04 10:00")
    assert unit.update(ANN, sent_at="2026-03-04 09:00") == "outdated"
    unit.put(sent_at="2026-03-04 09:30")

    names = [unit[each].patient.family_name for each in exams]
    assert names == ["New", "New", "Müller", None, "New"]
    assert unit.orders()[0].patient.family_name == "New"
    unit.update({"id": "P1", "authority": "H"}, cleared_fields=["birth_date"])
    assert (unit[exams[-1]].birth_date, unit.problem(exams[-1])) == (None, None)


def test_what_arrives_under_a_merged_id_goes_to_the_patient_who_remains(unit):
    unit.merge({"id": "P0"}, ANN, sent_at="2026-03-04 09:00")
    unit.merge({"id": "P1"}, BEN, sent_at="2026-03-04 10:00")
    assert unit.merge({"id": "P2"}, ANN, sent_at="2026-03-04 09:30") == "outdated"
    assert (unit.update(ANN), unit.update(BEN)) == ("outdated", "unknown_patient")
    with unit.database.reading() as connection:
        kept = list(connection.scalars(sa.select(PatientRow.patient)))
    assert kept == [{"id": "P2", "authority": "H"}] * 3

    unit.put()
    assert unit.orders()[0].patient.id == "P2"
    unit.update(BEN)
    exam = unit.record(patient={"id": "P0", "authority": "H", "family_name": "Unknown"})
    assert (unit.problem(exam), unit[exam].patient) == (None, Context(patient=BEN).patient)

    unit.merge({"id": "P2"}, ANN, sent_at="2026-03-04 11:00")
    assert unit[exam].patient == unit.orders()[0].patient == Context(patient=ANN).patient
    assert unit[unit.record(patient=ANN)].patient_id == "P1"


@on_sqlite
def test_a_merge_ends_the_conflict_that_the_two_ids_caused(unit):
    unit.put()
    exam = unit.record(patient=BEN)
    unit.merge({"id": "P2"}, ANN)
    assert (unit.problem(exam), unit[exam].patient_id, unit[exam].visit.id) == (None, "P1", "V1")


@on_sqlite
def test_only_a_caller_who_has_seen_a_merge_can_take_it_back(unit):
    exam = unit.record(patient=ANN)
    unit.merge({"id": "P1"}, BEN)
    unit.save(exam, patient=ANN)
    assert unit[exam].patient_id == "P2"

    unit.save(exam, unit[exam].etag, patient=ANN)
    assert unit[exam].patient_id == unit[unit.record(patient=ANN)].patient_id == "P1"


@on_sqlite
def test_a_staff_id_reaches_the_roster_without_a_guess(unit):
    def named(number, staff_id, given_name, family_name):
        provider = {"id": staff_id, "given_name": given_name, "family_name": family_name}
        unit.put(order_id=number, accession_number=None, performing_provider=provider)
        return unit[unit.record(order_id=number)].endoscopist

    assert named("1", "77", "Test", "Round") == named("2", "77", "T", "ROUND") == "Test Round"
    assert named("3", "77", None, None) == "Test Round"
    assert (
        named("4", "88", "Test", "Round") == named("5", "88", "Test", "Round") == "Test Round (88)"
    )
    # Another hospital's 77.
    assert named("6", "77", "Other", "Square") == "Other Square"
    with unit.database.reading() as connection:
        roster = build_roster(fetch_endoscopists(connection).values()).endoscopists
    assert [(each.staff_id, each.procedures) for each in roster] == [
        (None, 1),
        ("77", 3),
        ("88", 2),
    ]


def test_only_unused_orders_expire_and_erasure_takes_the_rest(unit):
    for number in ("used", "disputed", "unused", "future"):
        scheduled_at = "2900-01-01" if number == "future" else None
        unit.put(order_id=number, accession_number=None, scheduled_at=scheduled_at, message_id="1")
    used = [unit.record(order_id="used") for _ in range(2)]
    unit.record(order_id="disputed", patient=BEN)
    unit.merge({"id": "P8"}, {"id": "P9"})
    assert not expire_orders(unit.database, 1)

    time.sleep(0.01)
    assert expire_orders(unit.database, 1e-9)
    assert [each.order_id for each in unit.orders()] == ["future", "disputed", "used"]
    assert unit.count(PatientRow) == unit.count(MessageRow) == 0
    for exam, left in zip(used, (3, 2), strict=True):
        unit.erasure.erase(exam, None, "a")
        assert unit.count(OrderRow) == left


def test_a_rooms_list_for_a_day_includes_the_orders_that_name_no_room(unit):
    for number, room, at in (
        ("1", "Room 1", "2026-03-04 00:00"),
        ("2", "Room 2", "2026-03-04 09:00"),
        ("3", None, "2026-03-04 23:59"),
        ("4", "Room 1", "2026-03-05 00:00"),
    ):
        unit.put(order_id=number, accession_number=None, room=room, scheduled_at=at)

    assert [each.order_id for each in unit.orders(room="room-1", day="2026-03-04")] == ["3", "1"]
    assert (len(unit.orders(text="muller")), unit.orders(procedure="egd")) == (4, ())
