"""What two real PACSs hold as a signed report changes. Only one is sent rejection notes."""

from types import SimpleNamespace

import pytest
from pydicom.uid import generate_uid

from tests.support.pacs import Orthanc
from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.records import ReviewedProcedure
from tests.support.systems import Serve


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp
    with Orthanc(folder("plain")) as plain, Orthanc(folder("iocm")) as iocm:
        destinations = [
            plain.settings(name="plain"),
            iocm.settings(name="iocm", honours_rejection_notes=True),
        ]
        with Serve(folder("serve"), destinations=destinations) as serve:
            yield SimpleNamespace(serve=serve, plain=plain, iocm=iocm)


@pytest.fixture
def ordered(site, short, tmp_path):
    def analyse(patient_id):
        fields = {"study_instance_uid": generate_uid(), "accession_number": f"A-{patient_id}"}
        procedure_id = short.afresh(tmp_path).submit(
            site.serve, patient={"id": patient_id}, **fields
        )
        return ReviewedProcedure(site.serve, procedure_id)

    return analyse


def rejections(pacs, patient_id):
    """The code of the note that rejects each object."""
    return {
        item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID: (
            note.ConceptNameCodeSequence[0].CodeValue
        )
        for note in pacs.objects(PatientID=patient_id, Modality="KO").values()
        for item in note.ContentSequence
    }


def shown(pacs, patient_id):
    """What a PACS that honours rejection notes would show. Orthanc only stores them."""
    rejected, held = rejections(pacs, patient_id), pacs.objects(PatientID=patient_id)
    return {
        uid: each for uid, each in held.items() if uid not in rejected and each.Modality != "KO"
    }


def remove_by_hand(site, exam):
    """Do as the outbox says, and return the titles that it listed."""
    exam.settle()
    titles = []
    for delivery in exam.deliveries(state="to_remove"):
        for each in delivery["removals"]:
            site.plain.remove(each["sop_instance_uid"])
            titles.append(each["title"])
        url = f"/v1/deliveries/{delivery['id']}:confirmRemoval"
        assert site.serve.http.post(url).raise_for_status().json()["removals"] == []
        assert site.serve.http.post(url).status_code in (404, 409)
    return titles


def agreed(site, patient_id):
    """The patient's objects, which must be the same in both."""
    held = site.plain.objects(PatientID=patient_id)
    assert held.keys() == shown(site.iocm, patient_id).keys()
    return held


def report_titles(held):
    return [each.DocumentTitle for each in held.values() if each.Modality == "DOC"]


def test_each_change_leaves_exactly_the_current_report(site, ordered):
    title = "Colonoscopy quality report, revision"
    exam = ordered("TEST-1")
    exam.edit(lesions=[{"id": "a", "at_seconds": 12, "removal": "cold_snare"}])
    exam.sign()
    assert remove_by_hand(site, exam) == []
    signed = agreed(site, "TEST-1")
    assert {each.StudyInstanceUID for each in signed.values()} == {exam.now.study_instance_uid}
    assert "Polyp 1 at 0:12" in str([each.get("ImageComments") for each in signed.values()])

    histology = {"results": [{"lesion_id": "a", "histology": "adenoma"}]}
    exam.call("POST", "/addenda", histology).raise_for_status()
    (waiting,) = eventually(lambda: exam.deliveries(state="to_remove"))
    gauge = 'endoparse_outbox_deliveries{destination="plain",state="to_remove"} 1.0'
    eventually(lambda: gauge in site.serve.metrics())
    assert [each.state for each in exam.now.failing_deliveries] == ["to_remove"]
    discard = site.serve.http.post(f"/v1/deliveries/{waiting['id']}:discard")
    assert_problem(discard, 409, "WRONG_STATE")
    assert remove_by_hand(site, exam) == [f"{title} 3"]
    assert len(agreed(site, "TEST-1")) == len(signed)

    survivor = {"id": "TEST-10", "family_name": "試験"}
    site.serve.client.merge_patients(
        source="ADT", patient=survivor, former_patient={"id": "TEST-1"}
    )
    assert eventually(lambda: exam.now.failing_deliveries)[0].patient.id == "TEST-1"
    assert len(remove_by_hand(site, exam)) == len(signed)
    assert agreed(site, "TEST-1") == {}
    merged = agreed(site, "TEST-10")
    assert {(str(each.PatientName), each.StudyInstanceUID) for each in merged.values()} == {
        ("=試験^", exam.now.study_instance_uid)
    }
    assert report_titles(merged) == [f"{title} 4, amendment 1"]
    assert set(rejections(site.iocm, "TEST-1").values()) == {"113037"}
    assert exam.now.failing_deliveries == ()


def test_a_moved_report_leaves_the_first_patient_s_study_and_can_return(site, ordered):
    exam = ordered("TEST-2")
    exam.sign()
    exam.settle()
    first, study_uid = agreed(site, "TEST-2"), exam.now.study_instance_uid

    site.serve.client.patch_context(exam.id, patient={"id": "TEST-3"})
    exam.sign()
    remove_by_hand(site, exam)

    assert agreed(site, "TEST-2") == {}
    assert rejections(site.iocm, "TEST-2") == dict.fromkeys(first, "113038")
    moved = agreed(site, "TEST-3").values()
    ((own_uid, accession_number),) = {(e.StudyInstanceUID, e.AccessionNumber) for e in moved}
    assert (own_uid == study_uid, accession_number) == (False, "")

    site.serve.client.patch_context(exam.id, patient={"id": "TEST-2"})
    exam.sign()
    remove_by_hand(site, exam)

    back = agreed(site, "TEST-2")
    assert (len(back), agreed(site, "TEST-3")) == (len(first), {})
    assert {each.StudyInstanceUID for each in back.values()} == {study_uid}


def test_what_never_reached_the_pacs_need_not_be_removed(site, ordered):
    exam = ordered("TEST-4")
    site.plain.relay.kill()
    exam.sign()
    eventually(lambda: exam.deliveries(destination="plain")[0]["last_error"])

    site.serve.client.patch_context(exam.id, patient={"id": "TEST-5"})
    site.plain.relay.start().ready()
    exam.sign()

    assert remove_by_hand(site, exam) == []
    assert agreed(site, "TEST-4") == {}
    assert len(report_titles(site.plain.objects(PatientID="TEST-5"))) == 1
    for each in site.plain.objects(PatientID="TEST-5").values():
        assert each.StudyInstanceUID != exam.now.study_instance_uid
        assert each.AccessionNumber == ""


def test_the_list_of_removals_outlives_an_erasure_until_it_is_done(site, ordered):
    exam = ordered("TEST-6")
    exam.sign()
    exam.settle()
    site.serve.client.patch_context(exam.id, patient={"id": "TEST-7"})
    eventually(lambda: exam.deliveries(state="to_remove"))

    site.serve.client.delete(exam.id)

    assert remove_by_hand(site, exam)
    assert agreed(site, "TEST-6") == {}
    assert site.serve.rows("report_deliveries", procedure_id=exam.id) == []
    assert "TEST-" not in site.serve.log.read_text()
