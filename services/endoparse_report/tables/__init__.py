"""The report service's tables. They are imported together, so that `metadata` holds them all."""

from endoparse_report.tables.base import metadata
from endoparse_report.tables.clips import ClipPairRow, ClipRow, StillRow
from endoparse_report.tables.delivery import DeliveryRow, SenderRow
from endoparse_report.tables.models import (
    BundleChunkRow,
    BundleRow,
    CecumReviewRow,
    DefaultRow,
    ManifestRow,
)
from endoparse_report.tables.orders import MessageRow, OrderRow, PatientRow
from endoparse_report.tables.people import AccountRow, AuditRow, EndoscopistRow, KeyRow
from endoparse_report.tables.procedures import (
    BackfillRow,
    FindingsRow,
    PendingTaskRow,
    ProcedureRow,
    TombstoneRow,
)
from endoparse_report.tables.review import (
    AddendumRow,
    EarlyStatementsRow,
    ExternalFindingRow,
    RevisionRow,
)

__all__ = [
    "AccountRow",
    "AddendumRow",
    "AuditRow",
    "BackfillRow",
    "BundleChunkRow",
    "BundleRow",
    "CecumReviewRow",
    "ClipPairRow",
    "ClipRow",
    "DefaultRow",
    "DeliveryRow",
    "EarlyStatementsRow",
    "EndoscopistRow",
    "ExternalFindingRow",
    "FindingsRow",
    "KeyRow",
    "ManifestRow",
    "MessageRow",
    "OrderRow",
    "PatientRow",
    "PendingTaskRow",
    "ProcedureRow",
    "RevisionRow",
    "SenderRow",
    "StillRow",
    "TombstoneRow",
    "metadata",
]
