"""The roster, and what follows it."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.problems import assert_problem

URL = "/v1/endoscopists"


class Names:
    """Adds procedures under names that are unique to one test: each ends in the same number."""

    def __init__(self, serve):
        self.serve, self.end = serve, f" {uuid.uuid4().int % 10**12}"

    def add(self, *names):
        for name in names:
            self.serve.submit(None, endoscopist=name + self.end)
        return [self.people()[name]["id"] for name in names if name in self.people()]

    def people(self):
        everyone = self.serve.http.get(URL).json()["endoscopists"]
        own = [each for each in everyone if each["name"].endswith(self.end)]
        return {each["name"].removesuffix(self.end): each for each in own}

    def counts(self):
        return {name: each["procedures"] for name, each in self.people().items()}

    def merge(self, person, into):
        return self.serve.http.post(f"{URL}/{person}:merge", json={"into": into})

    def unmerge(self, spelling):
        return self.serve.http.post(f"{URL}/{spelling}:unmerge")

    def update(self, person, name, **more):
        return self.serve.http.put(f"{URL}/{person}", json={"name": name + self.end, **more})

    def listed(self, name_or_id):
        found = self.serve.http.get("/v1/procedures", params={"endoscopist": name_or_id})
        return len(found.json()["procedures"])

    def is_offered(self, person, into):
        matches = self.serve.http.get(URL).json()["likely_matches"]
        return {"endoscopist_id": person, "into": into} in matches


@pytest.fixture
def names(serve):
    return Names(serve)


def test_a_likely_match_is_merged_only_by_a_person_and_can_be_undone(serve, names):
    kept, other = names.add("Dr Round", "dr  round", "Round, A.")
    assert names.counts() == {"Dr Round": 2, "Round, A.": 1}
    assert names.is_offered(other, kept)
    assert names.listed(f"DR ROUND{names.end}") == 2

    for _ in "12":
        assert names.merge(other, kept).json()["id"] == kept
    names.add("ROUND,A.")

    assert names.counts() == {"Dr Round": 4}
    assert [names.listed(each) for each in (kept, other, f"round, a.{names.end}")] == [4, 4, 4]

    for _ in "12":
        assert names.unmerge(other).json()["id"] == other

    assert names.counts() == {"Dr Round": 2, "Round, A.": 2}
    records = serve.http.get("/v1/audit", params={"target": other}).json()["records"]
    assert [each["action"] for each in records] == ["endoscopist.unmerge", "endoscopist.merge"]


def test_a_merge_moves_the_figures_and_leaves_a_signed_report_as_it_was(
    serve, names, short, tmp_path
):
    (kept,) = names.add("Dr Round")
    procedure_id = short.afresh(tmp_path).submit(serve, endoscopist=f"A Round{names.end}")
    serve.report(procedure_id)
    url = f"/v1/procedures/{procedure_id}"
    serve.http.post(f"{url}/signatures", json={"etag": "r1"}).raise_for_status()
    before = serve.http.get(url).json(), serve.client.export(procedure_id, "html")

    names.merge(names.people()["A Round"]["id"], kept).raise_for_status()

    query = {"procedure": "colonoscopy", "group_by": "endoscopist", "endoscopist": kept}
    row = serve.http.get("/v1/quality", params=query).json()["rows"][0]
    assert (row["group"], row["exams"]) == (f"Dr Round{names.end}", 1)
    assert (serve.http.get(url).json(), serve.client.export(procedure_id, "html")) == before


def test_undoing_a_later_merge_keeps_an_earlier_one(names):
    first, second, third = names.add("Arc", "Cone", "Cube")
    names.merge(first, second)
    names.merge(second, third)
    assert names.counts() == {"Cube": 3}
    assert_problem(names.merge(third, first), 409, "WRONG_STATE", "has been merged")

    names.unmerge(second)

    assert names.counts() == {"Cone": 2, "Cube": 1}


def test_two_opposite_merges_at_once_leave_one_person(names):
    one, other = names.add("Arc", "Cone")

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(names.merge, (one, other), (other, one)))

    assert sorted(each.status_code for each in answers) == [200, 409]
    assert list(names.counts().values()) == [2]


def test_a_new_name_becomes_a_spelling_and_keeps_the_id(names):
    person, other = names.add("Dr Round", "Dr Square")

    names.update(person, "Dr Alpha Round", staff_id=names.end).raise_for_status()

    assert names.add("dr alpha round", "Dr Alpha Round") == [person]
    assert names.counts() == {"Dr Alpha Round": 3, "Dr Square": 1}
    assert_problem(names.update(other, "DR ROUND"), 409, "ALREADY_EXISTS", "this name")
    taken = names.update(other, "Dr Square", staff_id=names.end)
    assert_problem(taken, 409, "ALREADY_EXISTS", "this staff id")


def test_two_staff_ids_are_two_people(names):
    one, other = names.add("A Round", "Alpha Round")
    names.update(one, "A Round", staff_id=f"1{names.end}")
    names.update(other, "Alpha Round", staff_id=f"2{names.end}")

    assert not names.is_offered(one, other)
    assert not names.is_offered(other, one)
    assert_problem(names.merge(one, other), 409, "WRONG_STATE", "different staff ids")
    assert_problem(names.merge(one, one), 422, "INVALID_ARGUMENT")
    assert_problem(names.merge(one, str(uuid.uuid4())), 404, "NOT_FOUND")


def test_a_corrected_name_leaves_the_roster(serve, names):
    procedure_id = serve.submit(None, endoscopist=f"Mistyped{names.end}")

    serve.client.patch_context(procedure_id, endoscopist=f"Dr Round{names.end}")

    assert names.counts() == {"Dr Round": 1}
    assert names.listed(f"dr round{names.end}") == 1
