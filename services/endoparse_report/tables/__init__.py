"""The report service's tables. They are imported together, so that `metadata` holds them all."""

from endoparse_report.tables.base import metadata
from endoparse_report.tables.procedures import ProcedureRow
from endoparse_report.tables.procedures import FindingsRow
from endoparse_report.tables.procedures import BackfillRow
from endoparse_report.tables.procedures import TombstoneRow
from endoparse_report.tables.procedures import PendingTaskRow
from endoparse_report.tables.review import RevisionRow
from endoparse_report.tables.review import AddendumRow
from endoparse_report.tables.review import EarlyStatementsRow
from endoparse_report.tables.review import ExternalFindingRow
from endoparse_report.tables.delivery import DeliveryRow
from endoparse_report.tables.delivery import SenderRow
from endoparse_report.tables.models import ManifestRow
from endoparse_report.tables.models import BundleRow
from endoparse_report.tables.models import BundleChunkRow
from endoparse_report.tables.models import DefaultRow
from endoparse_report.tables.models import CecumReviewRow
from endoparse_report.tables.orders import OrderRow
from endoparse_report.tables.orders import PatientRow
from endoparse_report.tables.orders import MessageRow
from endoparse_report.tables.clips import ClipRow
from endoparse_report.tables.clips import ClipPairRow
from endoparse_report.tables.clips import StillRow
from endoparse_report.tables.people import EndoscopistRow
from endoparse_report.tables.people import KeyRow
from endoparse_report.tables.people import AccountRow
from endoparse_report.tables.people import AuditRow

__all__ = ['AccountRow', 'AddendumRow', 'AuditRow', 'BackfillRow', 'BundleChunkRow', 'BundleRow', 'CecumReviewRow', 'ClipPairRow', 'ClipRow', 'DefaultRow', 'DeliveryRow', 'EarlyStatementsRow', 'EndoscopistRow', 'ExternalFindingRow', 'FindingsRow', 'KeyRow', 'ManifestRow', 'MessageRow', 'OrderRow', 'PatientRow', 'PendingTaskRow', 'ProcedureRow', 'RevisionRow', 'SenderRow', 'StillRow', 'TombstoneRow', 'metadata']
