import uuid

import pytest

from endoparse import Report, Request
from endoparse_api.convert import to_record
from endoparse_api.v1 import procedures_pb2 as api
from tests.support.problems import assert_problem, refused

URL = "/v1/procedures"
CONTEXT = {
    "patient": {
        "id": "MRN|1^~\\&",
        "authority": "Test hospital",
        "family_name": "Tést'; DROP TABLE report_procedures; --",
        "given_name": "試験",
        "birth_date": "1960-02-29",
        "sex": "female",
    },
    "order_id": "A 100%",
    "endoscopist": "E-17",
    "unit": "Day unit",
    "performed_at": "2026-03-01T09:30:00+09:00",
    "indication": "Screening",
    "intended_extent": "cecum",
    "altered_anatomy": True,
    "from_seconds": 1.5,
    "to_seconds": 90.0,
    "model": "starter",
}


def create(serve, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return serve.http.post(URL, json={"procedure": "colonoscopy"} | fields, headers=headers)


@pytest.mark.parametrize("name", ["real_clip", "colonoscopy", "egd"])
def test_serve_gives_the_report_of_analyze_over_rest_and_grpc(serve, stub, name, request):
    case = request.getfixturevalue(name)
    procedure_id = case.submit(serve)

    assert serve.report(procedure_id).model_dump_json() == case.report.model_dump_json()
    message = stub.GetReport(api.GetReportRequest(procedure_id=procedure_id))
    assert to_record(message, Report) == case.report


def test_a_time_range_is_analysed_as_by_analyze(serve, short, phantom):
    expected = phantom.run([short.video], Request(short.report.procedure, 2.3, 37.1)).report

    assert serve.report(short.submit(serve, from_seconds=2.3, to_seconds=37.1)) == expected


def test_a_range_past_the_end_fails_with_the_reason(serve, short):
    procedure_id = short.submit(serve, from_seconds=100)

    failed = serve.finished(procedure_id)
    assert (failed.state, failed.error.reason) == ("failed", "BAD_TIME")
    assert_problem(serve.http.get(f"{URL}/{procedure_id}/report"), 409, "REPORT_NOT_READY", "0:40")


def test_the_context_comes_back_as_it_was_sent(serve):
    created = create(serve, **CONTEXT)

    assert created.status_code == 201
    found = serve.http.get(created.headers["Location"]).json()
    assert found == created.json()
    assert {name: found[name] for name in CONTEXT} == CONTEXT
    assert found["state"] == "created"


def test_the_time_of_upload_is_not_the_time_of_the_exam(serve, completed):
    assert serve.client.get(completed).performed_at is None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"procedure": "bronchoscopy"}, "procedure"),
        ({"pateint": {}}, "pateint"),
        ({"patient": {"id": "a\0b"}}, "patient.id"),
        ({"performed_at": 1772613000}, "performed_at: write a real date"),
        ({"from_seconds": 9, "to_seconds": 3}, "must end after it starts"),
        ({"id": "MRN-1"}, "UUID"),
        ({"model": "/etc"}, "starter-"),
    ],
)
def test_a_bad_create_names_its_cause(serve, fields, words):
    assert_problem(create(serve, **fields), 422, "INVALID_ARGUMENT", words)


def test_grpc_checks_a_create_as_rest_does(stub):
    with refused("INVALID_ARGUMENT", "INVALID_ARGUMENT"):
        stub.CreateProcedure(api.CreateProcedureRequest(procedure={"procedure": "bronchoscopy"}))


def test_json_sent_as_a_form_says_so(serve):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = serve.http.post(URL, content='{"procedure": "egd"}', headers=headers)

    assert_problem(answer, 422, "INVALID_ARGUMENT", "Content-Type")


def test_a_huge_body_is_refused(serve):
    assert_problem(create(serve, unit="x" * 2**21), 413, "OVER_LIMIT")


def test_a_create_is_idempotent_by_its_key(serve, stub):
    key = str(uuid.uuid4())
    first = create(serve, key, unit="A").json()["id"]

    over_grpc = api.CreateProcedureRequest(
        request_id=key, procedure={"procedure": "colonoscopy", "unit": "A"}
    )
    assert create(serve, key, unit="A").json()["id"] == stub.CreateProcedure(over_grpc).id == first
    assert_problem(create(serve, key, unit="B"), 409, "ALREADY_EXISTS", "different request")
    serve.client.delete(first)
    assert_problem(create(serve, key, unit="A"), 409, "ALREADY_EXISTS", "erased")


def test_an_id_of_the_callers_is_used_once(serve):
    procedure_id = str(uuid.uuid4())

    assert create(serve, id=procedure_id.upper()).json()["id"] == procedure_id
    assert_problem(create(serve, id=procedure_id), 409, "ALREADY_EXISTS")
    serve.client.delete(procedure_id)
    assert_problem(create(serve, id=procedure_id), 409, "ALREADY_EXISTS")


def test_pages_hold_each_match_once_while_others_are_added(serve):
    unit = str(uuid.uuid4())
    made = [create(serve, unit=unit).json()["id"] for _ in range(5)]
    found, query = [], {"unit": unit, "page_size": 2}

    for _ in range(3):
        page = serve.http.get(URL, params=query).json()
        found += [each["id"] for each in page["procedures"]]
        query["page_token"] = page["next_page_token"]
        create(serve, unit=unit)

    assert found == made[::-1]
    assert query["page_token"] is None


def test_filters(serve):
    who = str(uuid.uuid4())
    early = create(serve, endoscopist=who, performed_at="2026-03-01T00:30:00+09:00").json()["id"]
    late = create(serve, endoscopist=who, performed_at="2026-02-28T23:00:00-05:00").json()["id"]
    egd = create(serve, endoscopist=who, procedure="egd", order_id=who).json()["id"]

    def found(**filters):
        page = serve.http.post(f"{URL}:search", json={"endoscopist": who} | filters).json()
        return [each["id"] for each in page["procedures"]]

    assert found(performed_before="2026-03-01T00:00:00Z") == [early]
    assert found(performed_from="2026-03-01T00:00:00Z") == [late]
    assert found(procedure="egd") == found(order_id=who) == [egd]
    assert found(state="created") == [egd, late, early]
    assert found(state="completed") == []
    assert_problem(serve.http.get(URL, params={"order_id": who}), 422, "INVALID_ARGUMENT")


def test_a_recording_seen_before_is_flagged_until_its_original_goes(serve, short, tmp_path):
    video = short.afresh(tmp_path).video
    first, second = serve.submit(video), serve.submit(video)

    assert serve.finished(first).duplicate_of is None
    assert str(serve.finished(second).duplicate_of) == first
    serve.client.delete(first)
    assert serve.client.get(second).duplicate_of is None


def test_erasing_leaves_nothing_of_the_patient_on_disk(serve, short):
    procedure_id = short.submit(serve, patient={"family_name": "Erasable"})
    serve.report(procedure_id)
    serve.client.export(procedure_id, "html")

    def on_disk():
        files = [each for each in serve.data_dir.rglob("*") if each.is_file()]
        return [f for f in files if procedure_id in str(f) or b"Erasable" in f.read_bytes()]

    assert len(on_disk()) > 2
    assert [serve.http.delete(f"{URL}/{procedure_id}").status_code for _ in "12"] == [204, 204]
    assert on_disk() == []
    assert_problem(serve.http.get(f"{URL}/{procedure_id}/report"), 404, "NOT_FOUND")
    assert_problem(
        serve.http.put(f"{URL}/{procedure_id}/recording", content=b"x"), 404, "NOT_FOUND"
    )


def test_the_phantom_is_never_the_default(serve):
    models = serve.http.get("/v1/models").json()["models"]

    assert {each["name"]: each["is_default"] for each in models} == {
        "starter": True,
        "phantom": False,
    }


def test_events_go_on_from_the_last_one_received(serve, stub, completed):
    events = list(serve.events(completed))
    middle = len(events) // 2

    assert [name for _, name, _ in events] == ["findings"] * (len(events) - 1) + ["outcome"]
    assert events[-1][2] == {"state": "completed", "error": None, "latest_revision": 1}
    assert list(serve.events(completed, events[middle][0])) == events[middle + 1 :]
    after_all = serve.http.get(
        f"{URL}/{completed}/events", headers={"Last-Event-ID": events[-1][0]}
    )
    assert after_all.status_code == 204
    over_grpc = stub.WatchProcedure(api.WatchProcedureRequest(procedure_id=completed))
    assert [each.id for each in over_grpc] == [event_id for event_id, _, _ in events]


@pytest.mark.parametrize(
    "headers",
    [{"Host": "rebound.example"}, {"Origin": "https://elsewhere.example"}, {"Origin": "null"}],
)
def test_a_web_page_from_elsewhere_cannot_call_a_loopback_server(serve, headers):
    assert_problem(serve.http.get(URL, headers=headers), 403, "PERMISSION_DENIED")
    assert serve.http.get(URL, headers={"Origin": serve.url}).is_success


def test_a_browser_cannot_post_from_another_site(serve):
    answer = serve.http.post(f"{URL}:search", json={}, headers={"Sec-Fetch-Site": "cross-site"})

    assert_problem(answer, 403, "PERMISSION_DENIED")


def test_an_open_server_makes_no_keys(serve):
    answer = serve.http.post("/v1/keys", json={"name": "engine", "roles": ["read"]})

    assert_problem(answer, 409, "WRONG_STATE", "ENDOPARSE_ADMIN_KEY")
