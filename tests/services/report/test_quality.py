"""The summary, the exams behind a figure, and the exports."""

import csv
import uuid
from collections import Counter

import pytest

from endoparse_api.v1.quality_pb2 import ListQualityExamsRequest
from endoparse_api.v1.quality_pb2_grpc import QualityServiceStub
from tests.support.cohorts import ENDOSCOPISTS, delete_exams, made_up_unit, store_exams
from tests.support.page import Page
from tests.support.problems import assert_problem

UNIT = f"={uuid.uuid4()}"
QUERY = {"procedure": "colonoscopy", "unit": UNIT, "guideline": "acg_asge_2024"}


@pytest.fixture(scope="module")
def exams(serve):
    """Each exam's fields and facts, by its procedure's id."""
    made_up = list(made_up_unit(units=[UNIT]))
    ids = store_exams(serve.database, made_up)
    yield dict(zip(ids, made_up, strict=True))
    delete_exams(serve.database, ids)


def get(serve, path, **more):
    return serve.http.get(f"/v1/quality{path}", params=QUERY | more)


def read_csv(response):
    return list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))


def round_s_adenomas(exams):
    """ACG/ASGE's eligible exams of Dr Round, with each one's month and answer."""
    return {
        procedure_id: (f"{fields.performed_at:%Y-%m}", facts.values.get("adenoma_found"))
        for procedure_id, (fields, facts) in exams.items()
        if "round" in fields.endoscopist.lower()
        and fields.age_years >= 45
        and fields.indication_category in ("screening", "surveillance", "diagnostic")
    }


def test_a_line_has_its_person_s_rate_and_trend(serve, exams):
    answers = list(round_s_adenomas(exams).values())
    yes = Counter(month for month, answer in answers if answer)
    measured = Counter(month for month, answer in answers if answer is not None)

    summary = get(serve, "/summary", group_by="endoscopist").json()

    lines = {line["name"]: line for line in summary["lines"]}
    assert {name: line["exams"] for name, line in lines.items()} == {
        name: count for name, (count, _) in ENDOSCOPISTS.items()
    }
    (rate,) = (e for e in lines["Dr Round"]["indicators"] if e["name"] == "adenoma_detection")
    (trend,) = (e for e in lines["Dr Round"]["trends"] if e["indicator"] == "adenoma_detection")
    counts = (rate["numerator"], rate["measured"], rate["eligible"])
    assert counts == (yes.total(), measured.total(), len(answers))
    assert trend["months"] == [
        {"month": month, "value": yes[month] / count, "measured": count}
        for month, count in sorted(measured.items())
    ]
    rows = get(serve, "", endoscopist="DR ROUND").json()["rows"]
    assert rows[0]["indicators"] == lines["Dr Round"]["indicators"]


def test_the_pages_behind_a_figure_hold_its_exams_with_failed_and_unmeasured_first(serve, exams):
    outcomes = {False: "failed", None: "unmeasured", True: "measured"}
    expected = {key: outcomes[answer] for key, (_, answer) in round_s_adenomas(exams).items()}
    figure = {"endoscopist": "Dr Round", "indicator": "adenoma_detection"}

    pages = [get(serve, "/exams", **figure).json()]
    while token := pages[-1]["next_page_token"]:
        pages.append(get(serve, "/exams", **figure, page_token=token).json())

    listed = [exam for page in pages for exam in page["exams"]]
    assert (len(pages), len(listed), pages[0]["total"]) == (3, len(expected), len(expected))
    assert {exam["procedure_id"]: exam["outcome"] for exam in listed} == expected
    order = [exam["outcome"] for exam in listed]
    assert order == sorted(order, key=list(outcomes.values()).index)
    assert {"No adenoma was found.", "Histology is pending.", None} <= {e["why"] for e in listed}
    assert listed[0]["values"] == exams[listed[0]["procedure_id"]][1].values
    audited = serve.http.get("/v1/audit", params={"target": listed[0]["procedure_id"]}).json()
    assert [each["action"] for each in audited["records"]] == ["procedure.list"]

    rows = read_csv(get(serve, "/exams.csv", **figure))
    assert [row["procedure_id"] for row in rows] == [exam["procedure_id"] for exam in listed]
    stated = {(row["guideline"], row["filter_unit"], row["filter_endoscopist"]) for row in rows}
    assert stated == {("acg_asge_2024", f"'{UNIT}", "Dr Round")}
    assert (rows[0]["adenoma_found"], rows[-1]["adenoma_found"]) == ("false", "true")
    assert "TEST-" not in str(rows)


def test_a_mean_lists_its_shortest_exams_first_over_grpc(serve, exams):
    request = ListQualityExamsRequest(**QUERY, indicator="withdrawal_seconds", page_size=5)

    page = QualityServiceStub(serve.channel).ListQualityExams(request)

    times = sorted(
        facts.values["withdrawal_seconds"]
        for fields, facts in exams.values()
        if facts.values.get("cecum_reached")
        and not facts.had_intervention
        and fields.age_years >= 45
    )
    assert [exam.values["withdrawal_seconds"].number_value for exam in page.exams] == times[:5]


@pytest.mark.parametrize(
    ("filters", "matches"),
    [
        ({"indication_category": "screening"}, lambda f, _: f.indication_category == "screening"),
        ({"indication_category": "unknown"}, lambda *_: False),
        ({"review": "signed"}, lambda _, facts: facts.is_signed),
        ({"review": "unreviewed"}, lambda _, facts: not facts.is_signed),
        ({"without": "endoscopist"}, lambda *_: False),
        ({"endoscopist": "Nobody"}, lambda *_: False),
        ({"performed_from": "2025-12-01"}, lambda f, _: f.performed_at.month == 12),
    ],
)
def test_a_filter_selects_the_same_exams_everywhere(serve, exams, filters, matches):
    count = sum(matches(*exam) for exam in exams.values())

    assert get(serve, "", **filters).json()["rows"][0]["exams"] == count
    assert get(serve, "/summary", **filters).json()["everyone"]["exams"] == count
    assert get(serve, "/exams", **filters).json()["total"] == count


def test_the_printed_pages_state_their_filters_and_feedback_names_one_person(serve, exams):
    filters = {"indication_category": "screening", "performed_before": "2025-07-01"}

    summary = get(serve, "/summary.html", group_by="endoscopist", **filters).text
    feedback = get(serve, "/feedback.html", endoscopist="dr round", **filters).text

    for html in (summary, feedback):
        stated = f"Guideline ACG/ASGE 2024 Unit {UNIT} Indication Screening To 2025-06-30"
        assert stated in Page(html).text
        assert "TEST-" not in html
    assert [name for name in ENDOSCOPISTS if name in feedback] == ["Dr Round"]
    assert "Dr Square" in summary


def test_bad_requests_are_explained(serve, exams):
    assert_problem(get(serve, "/feedback.html"), 422, "INVALID_ARGUMENT", "needs an endoscopist")
    assert_problem(get(serve, "/feedback.html", endoscopist="Nobody"), 404, "NOT_FOUND")
    wrong = get(serve, "/exams", indicator="fundus_missed")
    assert_problem(wrong, 422, "INVALID_ARGUMENT", "no indicator of this name")
    assert get(serve, "/exams", page_token="9" * 18).json()["exams"] == []


def test_histology_that_arrives_after_signing_settles_the_rate(serve, short, tmp_path):
    query = {"procedure": "colonoscopy", "unit": uuid.uuid4().hex, "indicator": "adenoma_detection"}
    procedure_id = short.afresh(tmp_path).submit(serve, unit=query["unit"], age_years=60)
    serve.report(procedure_id)
    url = f"/v1/procedures/{procedure_id}"

    def standing():
        page = serve.http.get("/v1/quality/exams", params=query).json()
        return page["indicator"]["value"], page["exams"][0]["why"]

    assert standing() == (None, "Nobody has listed the polyps, or said that no tissue was taken.")
    edit = {"etag": "r1", "statements": {"lesions": [{"id": "1"}]}}
    serve.http.post(f"{url}/revisions", json=edit).raise_for_status()
    serve.http.post(f"{url}/signatures", json={"etag": "r2"}).raise_for_status()
    assert standing() == (None, "Histology is pending.")

    results = [{"lesion_id": "1", "histology": "adenoma"}]
    serve.http.post(f"{url}/addenda", json={"results": results}).raise_for_status()

    assert standing() == (1, None)
