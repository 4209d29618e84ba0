"""Bundles, the choice of a default, and how reviewers judged each."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import NEVER_REUSE_KEYS, EnumValue, OwnerId, ReportRow, Sha256
from endoparse_runtime.persistence.rows import SerialKey


class ManifestRow(ReportRow):
    """A bundle's manifest, kept so that its reports can be edited after the bundle is removed."""

    __tablename__ = "report_manifests"

    model: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[Sha256]
    manifest: Mapped[str]


class BundleRow(ReportRow):
    """A bundle that an administrator has installed. Its manifest is a `ManifestRow`."""

    __tablename__ = "report_bundles"

    model: Mapped[str] = mapped_column(primary_key=True)
    # A ModelState, and for a failed bundle the reason.
    state: Mapped[EnumValue]
    problem: Mapped[str | None]
    installed_by: Mapped[str]
    installed_epoch_seconds: Mapped[float]
    removed_epoch_seconds: Mapped[float | None]


class BundleChunkRow(ReportRow):
    """A piece of an installed bundle's zip file."""

    __tablename__ = "report_bundle_chunks"

    model: Mapped[str] = mapped_column(
        sa.ForeignKey("report_bundles.model", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DefaultRow(ReportRow):
    """An administrator's choice of the default bundle. Going back deletes the latest."""

    __tablename__ = "report_defaults"
    __table_args__ = NEVER_REUSE_KEYS

    sequence: Mapped[SerialKey]
    model: Mapped[str]


class CecumReviewRow(ReportRow):
    """How a signed colonoscopy's cecum compares with the model's."""

    __tablename__ = "report_cecum_reviews"

    procedure_id: Mapped[OwnerId]
    # The signed revision and its bundle. The row is out of date if another revision is the report.
    revision: Mapped[int]
    signed_model: Mapped[str]
    # Whether that revision gives a time of arrival, or says that the cecum was not reached.
    has_answer: Mapped[bool]
    # The bundle whose answer the reviewer saw, and an Outcome. Null if there is nothing to compare.
    model: Mapped[str | None]
    outcome: Mapped[EnumValue | None]
    move_seconds: Mapped[float | None]
