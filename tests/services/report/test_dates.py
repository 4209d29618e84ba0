"""Dates at a server whose hospital is far from UTC, and what it says of bad input."""

import json
import sqlite3
from contextlib import closing

import grpc
import pytest

from endoparse_api import ApiError
from endoparse_api.v1 import procedures_pb2 as api
from endoparse_api.v1.procedures_pb2_grpc import ProcedureServiceStub
from tests.support.connectors import new_dicom
from tests.support.problems import assert_problem
from tests.support.systems import Serve

URL = "/v1/procedures"


@pytest.fixture(scope="module")
def tokyo(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("tokyo"), time_zone="Asia/Tokyo") as running:
        yield running


def test_local_dates_mean_the_same_in_a_header_a_list_and_quality(tokyo, short, tmp_path):
    header = {"StudyDate": None, "TimezoneOffsetFromUTC": None, "ContentDate": "20260304"}
    day_only = tokyo.submit(new_dicom(tmp_path / "a.dcm", **header), unit="Dates")
    early = short.submit(tokyo, unit="Dates", performed_at="20260304083000")
    next_day = tokyo.submit(None, unit="Dates", performed_at="2026-03-04T15:30:00Z")
    found = [tokyo.finished(each).performed_at.isoformat() for each in (day_only, early)]
    assert found == ["2026-03-04T00:00:00+09:00", "2026-03-04T08:30:00+09:00"]

    query = {"procedure": "colonoscopy", "unit": "Dates"}
    query |= {"performed_from": "2026-03-04", "performed_before": "20260305"}
    listed = tokyo.http.get(URL, params=query).json()["procedures"]
    quality = tokyo.http.get("/v1/quality", params=query).json()

    assert [each["id"] for each in listed] == [early, day_only]
    assert quality["rows"][0]["exams"] == 2
    (late,) = tokyo.client.procedures(unit="Dates", performed_from="2026-03-05")
    assert str(late.id) == next_day


def test_a_birth_in_the_future_is_refused_but_one_that_was_stored_opens(tokyo):
    impossible = {"patient": {"id": "TEST-OLD", "birth_date": "2950-01-01"}}
    answer = tokyo.http.post(URL, json={"procedure": "egd"} | impossible)
    assert_problem(answer, 422, "INVALID_ARGUMENT", "the date of birth is in the future")
    procedure_id = tokyo.submit(None)
    answer = tokyo.http.put(f"{URL}/{procedure_id}/context", json=impossible)
    assert_problem(answer, 422, "INVALID_ARGUMENT", "the date of birth is in the future")

    # Release 0.3.0 took this birth, and made this year of "20260304093000".
    stored = impossible | {"performed_at": "2612-01-10T07:14:53Z"}
    with closing(sqlite3.connect(tokyo.data_dir / "endoparse.db")) as database, database:
        change = "UPDATE report_procedures SET fields = json_patch(fields, ?) WHERE id IN (?, ?)"
        database.execute(change, [json.dumps(stored), procedure_id, procedure_id.replace("-", "")])

    assert tokyo.http.get(f"{URL}/{procedure_id}").json()["performed_at"] == stored["performed_at"]
    assert tokyo.client.patch_context(procedure_id, unit="Room 1").birth_date.year == 2950


def test_acg_asge_s_withdrawal_time_goes_by_the_patient_s_age(tokyo, short, tmp_path):
    context = {"unit": "Ages", "performed_at": "20260304", "had_intervention": False}
    for born in ("19810304", "19810305", None):
        exam = short.afresh(tmp_path)
        tokyo.report(exam.submit(tokyo, patient={"birth_date": born}, **context))
    query = {"procedure": "colonoscopy", "unit": "Ages", "guideline": "acg_asge_2024"}

    indicators = tokyo.http.get("/v1/quality", params=query).json()["rows"][0]["indicators"]

    (withdrawal,) = (each for each in indicators if each["name"] == "withdrawal_seconds")
    assert (withdrawal["measured"], withdrawal["eligible"]) == (1, 2)
    assert "45 and over" in withdrawal["note"]


def test_an_excluded_exam_is_counted_apart_within_the_date_range(tokyo, short, tmp_path):
    for day in ("20260304", "20260404"):
        procedure_id = short.afresh(tmp_path).submit(tokyo, unit="Excluded", performed_at=day)
        tokyo.client.exclude(procedure_id, "A test of the recorder")
    query = {"procedure": "colonoscopy", "unit": "Excluded", "performed_from": "20260401"}

    quality = tokyo.http.get("/v1/quality", params=query).json()

    assert (quality["rows"][0]["exams"], quality["excluded"]) == (0, 1)


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        (
            {"study_instance_uid": "1.x"},
            "study_instance_uid: a study UID is numbers joined by dots, such as 1.2.840.1",
        ),
        ({"from_seconds": 9, "to_seconds": 3}, "the range to analyse must end after it starts"),
    ],
)
def test_rest_and_grpc_refuse_in_the_same_plain_words(tokyo, fields, detail):
    procedure = {"procedure": "egd"} | fields
    request = api.CreateProcedureRequest(procedure=procedure)
    with pytest.raises(grpc.RpcError) as raised:
        ProcedureServiceStub(tokyo.channel).CreateProcedure(request)

    assert ApiError.from_rpc_error(raised.value).message == detail
    assert tokyo.http.post(URL, json=procedure).json()["detail"] == detail


def test_a_body_that_is_missing_or_broken_is_named(tokyo):
    headers = {"Content-Type": "application/json"}

    details = [
        tokyo.http.post(URL, content=content, headers=headers).json()["detail"]
        for content in ("", "{")
    ]

    assert details[0] == "body: this is required"
    assert details[1].startswith("body: this is not valid JSON")
