"""Records who read, changed or erased what. Records name no patient, and survive an erasure."""

import time
from enum import StrEnum

import sqlalchemy as sa

from endoparse_api.resources.access import AuditPage, AuditQuery, AuditRecord
from endoparse_report.paging import fetch_page
from endoparse_report.tables import AuditRow
from endoparse_runtime.persistence.database import Database

# Repeated reads within this time are recorded once, or a polling client would flood the record.
_SAME_READ_SECONDS = 60


class Action(StrEnum):
    CREATE = "procedure.create"
    READ = "procedure.read"
    LIST = "procedure.list"
    WATCH = "procedure.watch"
    REANALYZE = "procedure.reanalyze"
    ERASE = "procedure.erase"
    CHANGE_CONTEXT = "procedure.change_context"
    ADD_RECORDED_CONTEXT = "procedure.add_recorded_context"
    EXCLUDE = "procedure.exclude"
    INCLUDE = "procedure.include"
    SPLIT = "procedure.split"
    EXPIRE_RECORDING = "recording.expire"
    SEND_RECORDING = "recording.send"
    READ_REPORT = "report.read"
    EDIT = "report.edit"
    SIGN = "report.sign"
    DISCARD_DRAFT = "report.discard_draft"
    READ_VIDEO = "video.read"
    READ_WHOLE_VIDEO = "video.read_whole"
    READ_REDACTED_VIDEO = "video.read_redacted"
    READ_QUALITY = "quality.read"
    ADD_HISTOLOGY = "report.add_histology"
    POST_FINDINGS = "external_finding.post"
    DISMISS_FINDING = "external_finding.dismiss"
    RESTORE_FINDING = "external_finding.restore"
    READ_LIST = "list.read"
    APPLY_LIST = "list.apply"
    READ_FEATURES = "features.read"
    READ_WHOLE_FEATURES = "features.read_whole"
    BACKFILL = "features.backfill"
    STATE_CECUM = "room.state_cecum"
    UNDO_CECUM = "room.undo_cecum"
    EXPORT_QUALITY = "quality.export"
    UPDATE_ENDOSCOPIST = "endoscopist.update"
    MERGE_ENDOSCOPIST = "endoscopist.merge"
    UNMERGE_ENDOSCOPIST = "endoscopist.unmerge"
    INSTALL_MODEL = "model.install"
    READ_MODEL = "model.read"
    SET_DEFAULT_MODEL = "model.set_default"
    FORCE_DEFAULT_MODEL = "model.set_default_with_losses"
    ROLL_BACK_MODEL = "model.roll_back"
    REMOVE_MODEL = "model.remove"
    LINK_ACCOUNT = "account.link"
    UNLINK_ACCOUNT = "account.unlink"
    PUT_ORDER = "order.put"
    CANCEL_ORDER = "order.cancel"
    LIST_ORDERS = "order.list"
    ERASE_ORDER = "order.erase"
    EXPIRE_ORDER = "order.expire"
    MEET_ORDER = "procedure.meet_order"
    HOLD_FOR_ORDER = "procedure.hold_for_order"
    REPLACE = "procedure.replace"
    UPDATE_PATIENT = "patient.update"
    MERGE_PATIENTS = "patient.merge"
    JOIN_CLIP = "clip.join"
    KEEP_CLIP_APART = "clip.keep_apart"
    RELEASE_CLIP = "clip.release"
    ADD_STILLS = "still.add"
    DECLINE_STILLS = "still.decline"
    DELIVER = "delivery.send"
    REPLAY = "delivery.replay"
    DISCARD = "delivery.discard"
    CONFIRM_REMOVAL = "delivery.confirm_removal"
    CREATE_KEY = "key.create"
    REVOKE_KEY = "key.revoke"


def record(
    connection: sa.Connection, actor: str, action: Action, *targets: str, source: str | None = None
) -> None:
    """Record a change. Call this in the change's transaction, so that both commit or neither."""
    entry = {"at_epoch_seconds": time.time(), "actor": actor, "action": action, "source": source}
    connection.execute(sa.insert(AuditRow), [entry | {"target": target} for target in targets])


def record_access(database: Database, actor: str, action: Action, *targets: str) -> None:
    """Record a read or an upload, before handling it. Repeats within a minute are recorded once."""
    recent = sa.select(AuditRow.target).where(
        AuditRow.target.in_(targets),
        AuditRow.actor == actor,
        AuditRow.action == action,
        AuditRow.at_epoch_seconds > time.time() - _SAME_READ_SECONDS,
    )
    with database.reading() as connection:
        new = set(targets) - set(connection.scalars(recent))
    if new:
        with database.writing() as connection:
            record(connection, actor, action, *sorted(new))


def list_records(database: Database, wanted: AuditQuery) -> AuditPage:
    filters = wanted.model_dump(include={"actor", "target"}, exclude_none=True)
    with database.reading() as connection:
        query = sa.select(AuditRow).filter_by(**filters)
        rows, token = fetch_page(connection, query, AuditRow.sequence, wanted)
    records = tuple(AuditRecord(at=row.at_epoch_seconds, **row.as_dict()) for row in rows)
    return AuditPage(records=records, next_page_token=token)
