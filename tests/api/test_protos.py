import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel

from endoparse import Report
from endoparse.cohort.table import Row
from endoparse_api import ErrorReason, resources
from endoparse_api.convert import to_message, to_record
from endoparse_api.v1 import report_pb2
from tests.support.checkout import ROOT
from tests.support.servers import program


def test_the_stubs_are_those_of_the_protos(tmp_path):
    """If this fails, run `make stubs`."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        [ROOT / "protos/generate", tmp_path], env=os.environ | {"PATH": path}, check=True
    )

    fresh, kept = (
        {file.name: file.read_text() for file in (folder / "endoparse_api/v1").glob("*_pb2*")}
        for folder in (tmp_path, ROOT / "src")
    )
    assert fresh
    assert fresh == kept


@pytest.mark.parametrize("check", [["lint"], ["format", "--diff", "--exit-code"]])
def test_buf_finds_no_fault(check):
    done = subprocess.run([program("buf"), *check, ROOT / "protos"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def records_by_name(base=BaseModel):
    found = {}
    for record in base.__subclasses__():
        found |= records_by_name(record)
        if record.__module__.startswith(("endoparse.", "endoparse_api.")):
            found[record.__name__] = record
    return found


MESSAGES = {
    name: message
    for proto in ("access", "deliveries", "media", "procedures", "quality", "recordings", "report")
    for name, message in import_module(
        f"endoparse_api.v1.{proto}_pb2"
    ).DESCRIPTOR.message_types_by_name.items()
}
# The records whose names differ from their messages'.
RENAMED = {
    "ListAuditRecordsResponse": resources.AuditPage,
    "ListDeliveriesResponse": resources.DeliveryPage,
    "ListKeysResponse": resources.Keys,
    "ListModelsResponse": resources.Models,
    "ListPicturesResponse": resources.Pictures,
    "ListProceduresRequest": resources.ProcedureSearch,
    "ListProceduresResponse": resources.ProcedurePage,
    "ListRevisionsResponse": resources.Revisions,
    "Procedure": resources.ProcedureResource,
    "QualityRow": Row,
}
# REST spreads a request over its path, headers and body, and sends these as plain bytes.
WITHOUT_RECORD = re.compile(r".*Request|ExportedReport|VideoChunk|Upload.*|Frame|StreamFrames.*")


@pytest.mark.parametrize(
    "name", [name for name in MESSAGES if name in RENAMED or not WITHOUT_RECORD.fullmatch(name)]
)
def test_a_message_has_the_fields_of_its_record(name):
    record = RENAMED.get(name) or records_by_name()[name]
    fields = {field.removesuffix("_base64") for field in record.model_fields}
    assert fields == set(MESSAGES[name].fields_by_name)


def test_a_report_survives_protobuf_with_no_and_zero_and_unknown_apart():
    report = Report.model_validate_json((ROOT / "tests/stored/report-1.json").read_text())
    values = {
        "cecum_reached": {"value": False},
        "tool_episodes": {"value": 0},
        "tool_seconds": {"value": 0.0},
        "ileum_seconds": {"value": None, "reason": "cecum_not_seen"},
    }
    report = Report.model_validate(dict(report) | {"measures": values})

    sent = report_pb2.Report.FromString(to_message(report, report_pb2.Report).SerializeToString())

    back = to_record(sent, Report)
    assert back == report
    assert [repr(back.measures[name].value) for name in values] == ["False", "0", "0.0", "None"]


def test_the_manual_lists_every_reason():
    manual = (ROOT / "docs/reference/api.md").read_text()
    assert [reason for reason in ErrorReason if f"`{reason}`" not in manual] == []
