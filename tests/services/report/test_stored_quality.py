"""Procedures that earlier releases stored appear in the quality views with all their measures."""

import json
import shutil
import sqlite3
from contextlib import closing

from tests.support.checkout import ROOT
from tests.support.systems import ADMIN_KEY, Serve


def test_a_procedure_from_release_0_3_0(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/serve-2.zip", tmp_path)
    procedure, _, report, *_ = json.loads((tmp_path / "answers.json").read_text()).values()
    with closing(sqlite3.connect(tmp_path / "data/endoparse.db")) as database, database:
        assert "net_withdrawal" not in str(
            database.execute("SELECT facts FROM report_procedures").fetchall()
        )
        database.execute(
            "UPDATE report_procedures SET endoscopist = 'Dr Round' WHERE id = ?", [procedure["id"]]
        )
    measured = {k: e["value"] for k, e in report["measures"].items() if e["value"] is not None}
    query = {"procedure": "colonoscopy", "endoscopist": "dr round"}

    with Serve(tmp_path, admin_key=ADMIN_KEY) as serve:
        figure = query | {"indicator": "net_withdrawal_seconds"}
        page = serve.http.get("/v1/quality/exams", params=figure).json()
        feedback = serve.http.get("/v1/quality/feedback.html", params=query)

    (exam,) = page["exams"]
    assert (exam["procedure_id"], exam["is_signed"]) == (procedure["id"], True)
    assert exam["values"].items() >= measured.items()
    assert page["indicator"]["value"] == measured["net_withdrawal_seconds"]
    assert "Quality feedback for Dr Round" in feedback.text
