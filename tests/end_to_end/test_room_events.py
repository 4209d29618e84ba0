"""Each thing that happens in a room gives the right measures, in `analyze` and `serve` alike."""

import pytest

from endoparse import Procedure, Reason, Request, Statements
from tests.support.room import (
    CECUM_SECONDS,
    EVENTS,
    phantom_footage,
    simulated_footage,
    write_event,
)

STATED = {"cecum_at_seconds": CECUM_SECONDS}


@pytest.fixture(scope="module", params=["phantom", "starter"])
def material(request):
    """A bundle's analyzer, with phantoms or with a procedure simulated from real stills."""
    if request.param == "phantom":
        return request.getfixturevalue("phantom"), phantom_footage()
    shared_data = request.getfixturevalue("shared_data")
    return request.getfixturevalue("starter"), simulated_footage(shared_data)


def analyse(analyzer, video, **statements):
    request = Request(Procedure.COLONOSCOPY, statements=Statements(**statements))
    return analyzer.run([video], request).report


def edit(serve, procedure_id, **statements):
    body = {"etag": f"r{serve.client.get(procedure_id).latest_revision}", "statements": statements}
    serve.http.post(f"/v1/procedures/{procedure_id}/revisions", json=body).raise_for_status()
    return serve.client.report(procedure_id)


@pytest.mark.parametrize("name", EVENTS)
def test_measures_are_right_or_withheld_for_the_right_reason(name, material, serve, tmp_path):
    (analyzer, footage), event = material, EVENTS[name]
    video = write_event(tmp_path / "a.mkv", name, footage)
    procedure_id = serve.submit(video, model=analyzer.bundle.manifest.name)

    report = analyse(analyzer, video, **STATED)

    found = {
        key: report.measures[key].reason or report.measures[key].value for key in event.expected
    }
    assert found == {
        key: pytest.approx(each, abs=0.5)
        if key.endswith("_seconds") and not isinstance(each, Reason)
        else each
        for key, each in event.expected.items()
    }
    assert (tuple(each.kind for each in report.no_view), len(report.photos)) == event[2:]
    unseen = [each.span for each in report.no_view]
    assert not any(a <= frame.at_seconds < b for a, b in unseen for frame in report.all_key_frames)
    served = serve.report(procedure_id)
    if served.problem:
        assert served.no_view == report.no_view
        assert (served.measures, served.procedures_found) == (
            report.measures,
            report.procedures_found,
        )
    else:
        assert edit(serve, procedure_id, **STATED) == report


def test_same_exam_gives_the_figures_that_were_offered(phantom, serve, tmp_path):
    video = write_event(tmp_path / "a.mkv", "paused between patients", phantom_footage())
    procedure_id = serve.submit(video)
    offered = serve.report(procedure_id)

    joined = edit(serve, procedure_id, same_exam=True)

    assert (offered.problem, offered.key_frames) == (Reason.MULTIPLE_PROCEDURES, ())
    assert (joined.problem, joined.measures_if_same_exam) == (None, {})
    assert joined.measures == offered.measures_if_same_exam
    assert joined.measures["insertion_seconds"].value == pytest.approx(3, abs=0.5)
    assert joined == analyse(phantom, video, same_exam=True)
