"""`submit` with a folder and a list."""

import json
import uuid
from pathlib import Path

import pytest

from endoparse_api import Client
from tests.support.cli import invoke
from tests.support.lists import write_distinct_copy, write_tiny_exam


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_tiny_exam(tmp_path_factory.mktemp("video") / "exam.mp4")


class Unit:
    """A folder of two videos. `{a}` and `{b}` in a table stand for their names."""

    def __init__(self, serve, original):
        self._serve, self.name = serve, uuid.uuid4().hex
        self.videos = {letter: f"{letter}-{self.name}" for letter in "ab"}
        for name in self.videos.values():
            write_distinct_copy(original, Path(f"videos/{name}.mp4"), name)

    def submit(self, table, *words, lesions=None, folder="videos"):
        for option, text in (("--list", table), ("--lesions", lesions)):
            if text:
                Path(f"{option[2:]}.csv").write_text(text.format(unit=self.name, **self.videos))
                words += (option, f"{option[2:]}.csv")
        options = ("--server", self._serve.url, "--model", "phantom")
        return invoke("submit", *filter(None, [folder]), *options, *words)

    def procedures(self):
        """In the order of their creation."""
        return list(self._serve.client.procedures(unit=self.name))[::-1]


@pytest.fixture
def unit(serve, original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Unit(serve, original)


LIST = "video,unit,patient,cecum at,BBPS\n{a},{unit},P-ONE,0:05,8\n{b},{unit},P-TWO,0:05,8\n"
LESIONS = "video,site,size\n{a},cecum,5\n{a},rectum,3"


def test_a_stopped_run_resumes_and_a_corrected_list_makes_nothing_twice(serve, unit, monkeypatch):
    assert unit.submit(LIST, "--dry-run").stdout.count("To be sent") == 2
    assert unit.procedures() == []

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Client, "upload", stop)
        unit.submit(LIST)
    # The second row's cecum time lies outside the body.
    first = unit.submit(LIST.replace("TWO,0:05", "TWO,0:01") + "gone-{unit},,,,")
    assert "row 3): the cecum time 0:01 is outside the body" in first.stderr
    assert "row 4: no video is called gone" in first.stderr
    assert "1 of 3 exams are up to date" in first.stdout

    monkeypatch.delattr(Client.upload.__module__ + ".UploadCalls.upload")
    assert unit.submit(LIST.replace("P-ONE", "P-SIX")).exit_code == 0
    procedures = unit.procedures()
    assert [each.patient_id for each in procedures] == ["P-SIX", "P-TWO"]
    assert [serve.client.report(each.id).statements.cecum_at_seconds for each in procedures] == [
        5,
        5,
    ]
    pages = [path.read_text() for path in Path("reports").glob("*.html")]
    assert (len(pages), "P-ONE" in "".join(pages)) == (2, False)
    assert unit.submit(LIST.replace("P-ONE", "P-SIX")).exit_code == 0
    assert unit.procedures() == procedures
    assert serve.tables_that_hold(unit.videos["a"]) == set()

    # The patient changes, and then the time is refused.
    assert unit.submit(LIST.replace("ONE,0:05", "TEN,0:01")).exit_code == 1
    assert not any("P-SIX" in path.read_text() for path in Path("reports").glob("*.html"))


def test_a_list_overwrites_a_reviewer_or_a_signature_only_if_asked(serve, unit):
    unit.submit(LIST)
    client, (edited, signed) = serve.client, (each.id for each in unit.procedures())
    client.patch_statements(edited, cecum_at_seconds=6)
    client.sign(signed, client.get(signed).etag)
    assert unit.submit(LIST).exit_code == 0

    corrected = LIST.replace("0:05,8", "0:04,9")
    held = unit.submit(corrected, "--json")
    assert [json.loads(line)["held"] for line in held.stdout.splitlines()] == [
        ["cecum: it was entered otherwise"],
        ["cecum: the report is signed", "preparation: the report is signed"],
    ]
    stated = client.report(edited).statements
    assert (held.exit_code, stated.cecum_at_seconds, stated.preparation.total) == (1, 6, 9)

    assert "has a draft" in unit.submit(corrected, "--overwrite").stderr
    assert [client.statements(id).statements.cecum_at_seconds for id in (edited, signed)] == [4, 4]
    assert client.report(signed).statements.cecum_at_seconds == 5


def test_histology_comes_later_without_the_videos(serve, unit):
    unit.submit(LIST, lesions=LESIONS)
    client, procedure_id = serve.client, unit.procedures()[0].id
    client.sign(procedure_id, client.get(procedure_id).etag)
    revisions = client.revisions(procedure_id)
    results = "video,site,histology\n{a},rectum,HP\n{a},cecum,adenoma"

    wrong = unit.submit("video,patient\n{a},P-SIX", lesions=results, folder=None)
    assert "under another patient" in wrong.stderr
    assert client.addenda(procedure_id) == ()
    for _ in range(2):
        assert unit.submit(None, lesions=results, folder=None).exit_code == 0

    sites = {each.id: each.site for each in client.report(procedure_id).statements.lesions}
    found = [(sites[each.lesion_id], each.histology) for each in client.addenda(procedure_id)]
    assert found == [("rectum", "hyperplastic"), ("cecum", "adenoma")]
    assert client.revisions(procedure_id) == revisions


def test_a_corrected_type_replaces_the_procedure_and_an_erased_one_stays_erased(serve, unit):
    table = "video,unit,procedure\n{a},{unit},%s"
    unit.submit(table % "EGD")
    assert unit.submit(table % "colonoscopy").exit_code == 0
    (counted,) = serve.client.procedures(unit=unit.name, is_excluded=False)
    assert counted.procedure == "colonoscopy"
    assert "overwrite to replace" in unit.submit("video,to\n{a},0:11").stderr

    serve.client.delete(counted.id)
    assert "was erased" in unit.submit(table % "colonoscopy").stderr
