import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from endoparse import Report
from endoparse.cohort.table import Row
from endoparse_api import ErrorReason
from endoparse_api.convert import to_message, to_record
from endoparse_api.resources.access import (
    AccountLink,
    Accounts,
    AuditPage,
    AuditQuery,
    Keys,
    NewKey,
)
from endoparse_api.resources.clips import ClipDescription, ClipToJoin, NewStill, OtherClip
from endoparse_api.resources.common import RequestRecord, Seen
from endoparse_api.resources.deliveries import DeliveryPage, DeliveryQuery
from endoparse_api.resources.endoscopists import EndoscopistDetails, Merge
from endoparse_api.resources.external_findings import NewExternalFindings
from endoparse_api.resources.histology import NewHistology
from endoparse_api.resources.lists import ListChange, ListRequest
from endoparse_api.resources.media import Pictures, ThumbnailQuery
from endoparse_api.resources.models import DefaultChange, Models, NewDefault
from endoparse_api.resources.orders import (
    OrderCancellation,
    OrderChange,
    OrderSearch,
    PatientMerge,
    PatientUpdate,
)
from endoparse_api.resources.procedures import (
    NewExclusion,
    ProcedurePage,
    ProcedureResource,
    ProcedureSearch,
    Reanalysis,
    Split,
)
from endoparse_api.resources.quality import ExamPageQuery, QualityExport, QualityQuery
from endoparse_api.resources.recordings import Capture
from endoparse_api.resources.revisions import Edit, Revisions
from endoparse_api.resources.rooms import CecumToUndo, NewCecum
from endoparse_api.v1 import report_pb2
from endoparse_gateway.auth.roles import SERVICES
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
    for proto in (report_pb2.DESCRIPTOR, *(service.file for service in SERVICES))
    for name, message in proto.message_types_by_name.items()
}
# The records whose names differ from their messages'.
RENAMED = {
    "AcceptStillsRequest": Seen,
    "DeclineStillsRequest": Seen,
    "KeepClipApartRequest": OtherClip,
    "JoinClipRequest": ClipToJoin,
    "AddStillRequest": NewStill,
    "DescribeClipRequest": ClipDescription,
    "ListOrdersRequest": OrderSearch,
    "MergePatientsRequest": PatientMerge,
    "UpdatePatientRequest": PatientUpdate,
    "CancelOrderRequest": OrderCancellation,
    "PutOrderRequest": OrderChange,
    "LinkAccountRequest": AccountLink,
    "ListAccountsResponse": Accounts,
    "ApplyListEntryRequest": ListChange,
    "MatchListRequest": ListRequest,
    "MergeEndoscopistRequest": Merge,
    "UpdateEndoscopistRequest": EndoscopistDetails,
    "ExportQualityRequest": QualityExport,
    "ListQualityExamsRequest": ExamPageQuery,
    "GetQualitySummaryRequest": QualityQuery,
    "PostExternalFindingsRequest": NewExternalFindings,
    "AddHistologyRequest": NewHistology,
    "RollBackModelRequest": DefaultChange,
    "SetDefaultModelRequest": NewDefault,
    "ListThumbnailsRequest": ThumbnailQuery,
    "UndoCecumRequest": CecumToUndo,
    "StateCecumRequest": NewCecum,
    "CreateKeyRequest": NewKey,
    "DiscardDraftRequest": Seen,
    "EditReportRequest": Edit,
    "ExcludeProcedureRequest": NewExclusion,
    "GetQualityRequest": QualityQuery,
    "ListAuditRecordsRequest": AuditQuery,
    "ListAuditRecordsResponse": AuditPage,
    "ListDeliveriesRequest": DeliveryQuery,
    "ListDeliveriesResponse": DeliveryPage,
    "ListKeysResponse": Keys,
    "ListModelsResponse": Models,
    "ListPicturesResponse": Pictures,
    "ListProceduresRequest": ProcedureSearch,
    "ListProceduresResponse": ProcedurePage,
    "ListRevisionsResponse": Revisions,
    "PreviewReportRequest": Edit,
    "Procedure": ProcedureResource,
    "QualityRow": Row,
    "ReanalyzeProcedureRequest": Reanalysis,
    "SignReportRequest": Seen,
    "SplitProcedureRequest": Split,
    "StartCaptureRequest": Capture,
}
# The fields of a request that REST takes from its path or headers, or derives from its body.
OUTSIDE_THE_RECORD = {
    "DeclineStillsRequest": {"procedure_id"},
    "AcceptStillsRequest": {"procedure_id"},
    "KeepClipApartRequest": {"procedure_id"},
    "JoinClipRequest": {"procedure_id"},
    "DescribeClipRequest": {"procedure_id"},
    "ApplyListEntryRequest": {"procedure_id"},
    "MergeEndoscopistRequest": {"endoscopist_id"},
    "UpdateEndoscopistRequest": {"endoscopist_id"},
    "PostExternalFindingsRequest": {"procedure_id"},
    "AddHistologyRequest": {"etag", "procedure_id"},
    "ListThumbnailsRequest": {"procedure_id"},
    "UndoCecumRequest": {"procedure_id"},
    "StateCecumRequest": {"request_id", "procedure_id"},
    "DiscardDraftRequest": {"procedure_id"},
    "EditReportRequest": {"procedure_id", "request_id", "cleared"},
    "ExcludeProcedureRequest": {"procedure_id", "etag"},
    "PreviewReportRequest": {"procedure_id", "cleared"},
    "ReanalyzeProcedureRequest": {"procedure_id"},
    "SignReportRequest": {"procedure_id", "request_id"},
    "SplitProcedureRequest": {"procedure_id"},
    "StartCaptureRequest": {"procedure_id"},
}
# The other requests have no record. They hold only these parameters and mirrored messages.
PARAMETERS = {
    *("is_preview",),
    *("id",),
    *("endoscopist_id",),
    *("finding_id", "statements"),
    *("model",),
    *("procedure_id", "delivery_id", "name", "number", "revision", "format"),
    *("etag", "request_id", "last_event_id", "update_mask", "procedure", "context"),
}
# REST sends these as plain bytes, or does not offer them.
STREAMED = re.compile(
    r"ExportedReport|QualityFile|(Video|Feature|Bundle)Chunk|InstallModelRequest|Upload.*|Frame|StreamFrames.*"
)


@pytest.mark.parametrize("name", [name for name in MESSAGES if not STREAMED.fullmatch(name)])
def test_a_message_has_the_fields_of_its_record(name):
    message_fields = set(MESSAGES[name].fields_by_name)
    if name.endswith("Request") and name not in RENAMED:
        assert message_fields <= PARAMETERS
        return
    record = RENAMED.get(name) or records_by_name()[name]
    fields = {field.removesuffix("_base64") for field in record.model_fields}
    assert fields | OUTSIDE_THE_RECORD.get(name, set()) == message_fields


def test_every_request_record_is_checked_against_a_message():
    records = set(records_by_name(RequestRecord).values())
    checked = {base for record in RENAMED.values() for base in record.__mro__}
    assert records <= checked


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
