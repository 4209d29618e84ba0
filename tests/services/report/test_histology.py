"""Addenda: what they change, what they leave alone, and what receivers are told."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from endoparse.cohort.facts import Facts
from endoparse_report.delivery.webhook import WebhookDestination
from tests.support.documents import make_amended_document
from tests.support.problems import assert_problem
from tests.support.records import ReviewedProcedure, results_at, told

LESIONS = [{"id": "a", "site": "Cecum"}, {"id": "b"}, {"id": "c", "removal": "left_in_place"}]


@pytest.fixture
def exam(hospital, short, tmp_path):
    """Signed, with its lesions."""
    procedure_id = hospital.submit(None, patient={"id": "H1"})
    hospital.client.patch_statements(procedure_id, lesions=LESIONS)
    hospital.client.upload(procedure_id, short.afresh(tmp_path).video)
    made = ReviewedProcedure(hospital, procedure_id)
    made.sign()
    return made


def add(exam, **results):
    body = {"results": [{"lesion_id": key, "histology": each} for key, each in results.items()]}
    return exam.call("POST", "/addenda", body)


def standings(exam):
    return [each.standing for each in exam.serve.client.addenda(exam.id)]


def has_adenoma(exam):
    """What the indicators read."""
    (row,) = exam.serve.rows("report_procedures", id=exam.id)
    return Facts.model_validate_json(row.facts).values.get("adenoma_found")


def test_histology_amends_a_signed_report_and_leaves_the_signed_revision(hospital, exam):
    signed, etag = exam.export("json"), exam.now.etag
    assert has_adenoma(exam) is None

    for _ in range(2):
        add(exam, a="adenoma", b="hyperplastic").raise_for_status()
    assert has_adenoma(exam) is True
    add(exam, a="hyperplastic", b="hyperplastic").raise_for_status()
    assert has_adenoma(exam) is False
    add(exam, a=None).raise_for_status()
    assert has_adenoma(exam) is None

    assert (exam.export("json"), exam.now.etag) == (signed, etag)
    assert standings(exam) == ["superseded", "current", "superseded", "current"]
    assert json.loads(exam.export("fhir"))["entry"][0]["resource"]["status"] == "amended"
    _, final, *amendments = results = results_at(hospital.engine, exam)
    assert [each.status for each in results] == ["P", "F", "C", "C", "C"]
    assert {(e.filed_as, e.revision) for e in amendments} == {(final.filed_as, final.revision)}
    assert "Adenoma" not in final.summary
    for each, result in zip(amendments, ["Adenoma", "Hyperplastic", "Pending"], strict=True):
        assert f"Polyp 1 (Cecum): {result}. Entered by" in each.summary
    assert len({each["control_id"] for each in exam.deliveries()}) == 5


def test_bad_histology_is_refused_whole(exam):
    assert_problem(add(exam, a="adenoma", x="adenoma"), 422, "INVALID_ARGUMENT", "no such lesion")
    assert_problem(add(exam, c="adenoma"), 422, "INVALID_ARGUMENT", "left in place")
    assert_problem(add(exam, a="benign"), 422, "INVALID_ARGUMENT", "choose")
    omitted = exam.call("POST", "/addenda", {"results": [{"lesion_id": "a"}]})
    assert_problem(omitted, 422, "INVALID_ARGUMENT", "histology: this is required")
    assert standings(exam) == []


def test_histology_is_sent_and_counted_only_while_the_report_has_its_lesion(hospital, exam):
    add(exam, a="adenoma", b="hyperplastic").raise_for_status()
    exam.edit(lesions=[*LESIONS[1:], {"id": "new"}])
    add(exam, new="sessile_serrated_lesion").raise_for_status()

    assert [status for _, status in told(hospital.engine, exam)] == ["P", "F", "C"]
    assert has_adenoma(exam) is True
    exam.sign()

    corrected = results_at(hospital.engine, exam)[-1]
    assert "Adenoma" not in corrected.summary
    assert "Sessile serrated lesion" in corrected.summary
    control_id = exam.deliveries()[-1]["control_id"].encode()
    (message,) = (each for each in hospital.engine.received if control_id in each)
    assert b"|lesion_site^Site^99ENDO|1|||||||D|" in message
    assert has_adenoma(exam) is False
    assert standings(exam) == ["lesion_removed", "current", "current"]


def test_histology_stays_with_its_patient_and_is_erased_with_the_procedure(hospital, exam):
    add(exam, a="adenoma").raise_for_status()
    hospital.client.post_findings(exam.id, "Test detector", [{"at_seconds": 20}])
    exam.settle()

    exam.move_to("H2")

    *_, withdrawal, moved = results_at(hospital.engine, exam)
    assert [(e.patient_id, e.status) for e in (withdrawal, moved)] == [("H1", "W"), ("H2", "P")]
    assert "Adenoma" not in moved.summary
    assert b"Adenoma" not in exam.export("html")
    assert (standings(exam), has_adenoma(exam)) == (["other_patient"], None)
    exam.move_to("H1")
    assert (standings(exam), has_adenoma(exam)) == (["current"], True)
    exam.settle()
    tables = {"report_addenda", "report_early_statements", "report_external_findings"}
    assert tables <= hospital.tables_that_hold(exam.id)
    hospital.client.delete(exam.id)
    assert not tables & hospital.tables_that_hold(exam.id)


def test_a_webhook_hears_of_a_revision_before_its_amendment(phantom):
    hook = WebhookDestination(name="hook", url="https://hook.example", secret="whsec_" + "A" * 32)
    signed = make_amended_document(phantom, addenda=[])

    documents = [make_amended_document(phantom, sent_before=sent) for sent in ([signed], [])]

    events = [json.loads(hook.payload(each)) for each in documents]
    assert [each["type"] for each in events] == ["report.amended", "report.issued"]
    assert "adenoma" not in str(events)


def test_of_two_results_entered_at_once_the_second_is_refused(exam):
    def enter(histology, replaces=0):
        result = {"lesion_id": "a", "histology": histology, "replaces": replaces}
        return exam.call("POST", "/addenda", {"results": [result]})

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(enter, ["adenoma", "hyperplastic"]))

    first, second = sorted(answers, key=lambda each: each.status_code)
    assert second.json()["reason"] == "STALE_REVISION"
    # A repeat after a lost answer is no conflict.
    assert enter(first.json()["addenda"][0]["histology"]).json() == first.json()
    assert enter("cancer", replaces=1).is_success
    assert standings(exam) == ["superseded", "current"]
