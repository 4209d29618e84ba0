"""Making features for procedures that have none."""

import shutil

import pytest

from endoparse.models.bundle import load_bundle
from endoparse_report.procedures.store import update
from tests.support.checkout import ROOT
from tests.support.cli import invoke
from tests.support.phantoms import SHORT_COLONOSCOPY, assert_matches_script
from tests.support.problems import assert_problem
from tests.support.processes import eventually
from tests.support.systems import ADMIN_KEY, Serve

SIGNED_ID = "00000000-0000-4000-8000-000000000001"
CUT_OFF_ID = "00000000-0000-4000-8000-000000000002"


def run_backfill(serve, *options):
    return invoke("backfill", "--server", serve.url, *options, env={"ENDOPARSE_TOKEN": ADMIN_KEY})


def count_reviews_to_backfill(serve):
    return sum(each.reviews_to_backfill for each in serve.client.review_figures().models)


def ended(serve, procedure_id, model=None):
    def look():
        found = serve.client.get_backfill(procedure_id, model)
        return found.state != "running" and found

    return eventually(look)


@pytest.mark.parametrize("version", [2, 4])
def test_an_earlier_release_gets_features_and_nothing_else_changes(version, tmp_path):
    """The second procedure was in flight when its release stopped."""
    shutil.unpack_archive(ROOT / f"tests/stored/serve-{version}.zip", tmp_path)

    with Serve(tmp_path, admin_key=ADMIN_KEY) as serve:

        def visible():
            tables = (
                "report_procedures",
                "report_revisions",
                "report_deliveries",
                "report_findings",
            )
            return [serve.rows(table) for table in tables]

        assert_matches_script(serve.report(CUT_OFF_ID), SHORT_COLONOSCOPY)
        for procedure_id in (SIGNED_ID, CUT_OFF_ID):
            answer = serve.http.get(f"/v1/procedures/{procedure_id}/features")
            assert_problem(answer, 409, "NO_FEATURES")
        before = visible()
        assert count_reviews_to_backfill(serve) == 1

        first, second = run_backfill(serve), run_backfill(serve)

        assert (first.exit_code, first.stdout) == (0, "Made features for 2 of 2 procedures\n")
        assert second.stdout == "Made features for 0 of 2 procedures\n  2 had features already\n"
        assert visible() == before
        assert count_reviews_to_backfill(serve) == 0
        features = serve.client.features(SIGNED_ID)
        assert features.fits(load_bundle("phantom").manifest)
        assert features.features.any(axis=1).all()

        # An analysis from those features needs no video, and survives a kill.
        shutil.rmtree(serve.data_dir / "recordings" / CUT_OFF_ID / "parts")
        serve.http.post(f"/v1/procedures/{CUT_OFF_ID}/analyses").raise_for_status()
        if version == 4:
            serve.kill()
            serve.start().ready()
        assert_matches_script(serve.report(CUT_OFF_ID), SHORT_COLONOSCOPY)
        assert serve.client.get(CUT_OFF_ID).latest_revision == 2

        shutil.rmtree(serve.data_dir / "recordings" / SIGNED_ID / "parts")
        with serve.database.writing() as connection:
            update(connection, CUT_OFF_ID, kept_since_epoch_seconds=None, is_recording_expired=True)
        third = run_backfill(serve, "--model", "starter")
        assert third.exit_code == 1
        assert SIGNED_ID in third.stderr
        assert third.stdout.splitlines()[1:] == [
            "  1 skipped: the recording has expired",
            "  1 failed",
        ]


def test_a_failed_backfill_leaves_the_procedure_alone_and_can_be_tried_again(serve, completed):
    parts, before = serve.data_dir / "recordings" / completed / "parts", serve.client.get(completed)
    moved = parts.rename(parts.with_name("moved"))

    serve.client.start_backfill(completed, "starter")
    failed = ended(serve, completed, "starter")
    moved.rename(parts)
    serve.client.start_backfill(completed, "starter")

    assert (failed.state, failed.error.reason) == ("failed", "RECORDING_LOST")
    assert ended(serve, completed, "starter").state == "stored"
    assert serve.client.get(completed) == before
    for model in ("starter", "phantom"):
        assert serve.client.features(completed, model).fits(load_bundle(model).manifest)


def test_an_edit_and_an_analysis_go_ahead_during_a_backfill(serve, completed):
    url = f"/v1/procedures/{completed}"
    assert serve.client.start_backfill(completed, "starter").state == "running"

    edit = {"etag": "r1", "statements": {"cecum_at_seconds": 8}}
    serve.http.post(f"{url}/revisions", json=edit).raise_for_status()
    serve.http.post(f"{url}/analyses", json={"etag": "r2"}).raise_for_status()

    report = serve.report(completed)
    assert (report.model.name, report.events["cecum_arrival"].value) == ("phantom", 8)
    assert len(serve.client.revisions(completed)) == 3
    assert ended(serve, completed, "starter").state in ("missing", "stored")
    assert not serve.rows("temporal_batches", procedure_id=completed)


def test_an_erasure_during_a_backfill_leaves_nothing(serve, completed):
    serve.client.start_backfill(completed, "starter")
    eventually(lambda: serve.rows("temporal_checkpoints", procedure_id=completed, run_number=2))

    serve.client.delete(completed)

    tombstones = {f"{owner}_tombstones" for owner in ("ingest", "temporal", "report")}
    assert serve.tables_that_hold(completed) == {
        *tombstones,
        "report_audit",
        "report_pending_tasks",
    }


def test_a_procedure_with_no_report_is_not_backfilled(serve):
    assert serve.client.start_backfill(serve.submit(None)).state == "not_analysed"
