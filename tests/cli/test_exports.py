"""`analyze` with a context and further formats, and `redact`."""

import json
from pathlib import Path

import pytest

from tests.support.cli import invoke
from tests.support.dicom import write_dicom
from tests.support.excursions import read_frames
from tests.support.phantoms import SHORT_COLONOSCOPY, script_drawer
from tests.support.videos import write

ANALYZE = ("analyze", "--procedure", "colonoscopy", "--model", "phantom")


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "a.mp4"
    return write(path, script_drawer(SHORT_COLONOSCOPY), 12, rate=5).read_bytes()


@pytest.fixture(autouse=True)
def _in_a_folder_of_videos(content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("exam.mp4").write_bytes(content)
    write_dicom(Path("exam.dcm"), [content])


def run(*words, context=None, env=None):
    if context is not None:
        Path("context.json").write_text(json.dumps(context), "utf-8-sig")
        words += ("--context", "context.json")
    return invoke(*words, env=env)


def saved():
    return sorted(path.name for path in Path("reports").glob("[!.]*"))


def test_every_format_gets_the_header_s_context_and_the_file_s():
    Path("reports").mkdir()
    Path("reports/exam.pdf").write_text("another patient's")
    context = {"patient": {"family_name": "TEST"}, "performed_at": "2026-03-04T10:00+01:00"}
    result = run(
        *ANALYZE, "exam.dcm", "--format=pdf", "--format=fhir", "--format=hl7", context=context
    )
    assert result.exit_code == 0
    suffixes = ("fhir.json", "hl7", "html", "json", "pdf")
    assert saved() == [*(f"exam-2.{suffix}" for suffix in suffixes), "exam.pdf"]
    assert Path("reports/exam.pdf").read_text() == "another patient's"
    message = Path("reports/exam-2.hl7").read_bytes()
    assert b"|TEST-0001^^^TEST^MR||TEST^Patient|" in message
    assert b"|20260304100000+0100|" in message
    assert "ORDER-1" in Path("reports/exam-2.html").read_text()


def test_hl7_is_refused_for_the_video_that_has_no_patient():
    result = run(*ANALYZE, "exam.mp4", "exam.dcm", "--format=hl7", "--json")
    refused, reported = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, refused["error"]["cause"]) == (1, "no_patient_id")
    assert reported["events"]["entry"]["value"] == pytest.approx(4, abs=0.5)
    assert saved() == ["exam.hl7", "exam.html", "exam.json"]


@pytest.mark.parametrize(
    ("context", "field"),
    [
        ({"patient": {"id": "TEST-0002"}}, "patient.id"),
        ({"order_id": "TEST-0002"}, "order_id"),
        ({"performed_at": "2026-03-05T09:30+01:00"}, "performed_at"),
    ],
)
def test_a_context_that_conflicts_with_the_header_is_refused(context, field):
    result = run(*ANALYZE, "exam.dcm", context=context)
    assert (result.exit_code, saved()) == (1, [])
    assert f"disagree on {field}" in result.stderr
    assert "TEST" not in result.stderr


def test_two_patients_files_are_not_joined(content):
    write_dicom(Path("other.dcm"), [content], PatientID="TEST-0002")
    assert "disagree on patient.id" in run(*ANALYZE, "exam.dcm", "other.dcm", "--join").stderr


@pytest.mark.parametrize(
    ("words", "how", "complaint"),
    [
        (["exam.dcm"], {"context": {}}, "--context is for one procedure"),
        (
            [],
            {"context": {"patient": {"name": "Test"}}},
            "context.json: patient.name: there is no such",
        ),
        ([], {"context": {"performed_at": "04/03/2026"}}, "performed_at: write a real date"),
        ([], {"context": {"patient": {"birth_date": "2950-01-01"}}}, "birth is in the future"),
        (["--context", "exam.dcm"], {}, "not UTF-8"),
        (["--context", "gone.json"], {}, "gone.json: cannot be read"),
        ([], {"env": {"ENDOPARSE_CODES": '{"cecum": {}}'}}, "ENDOPARSE_CODES"),
        ([], {"env": {"ENDOPARSE_CODES": "{"}}, "codes"),
    ],
)
def test_a_wrong_call(words, how, complaint):
    result = run(*ANALYZE, "exam.mp4", *words, **how)
    assert (result.exit_code, saved()) == (2, [])
    assert complaint in result.stderr


def test_redact_writes_once():
    words = ("redact", "exam.dcm", "--out", "research.mp4", "--model", "phantom")
    assert "kept 0:06 of 0:12" in run(*words).stdout
    assert len(read_frames("research.mp4")) == pytest.approx(29, abs=2)
    assert b"TEST" not in Path("research.mp4").read_bytes()
    again = run(*words)
    assert (again.exit_code, "never replaced" in again.stderr) == (1, True)
