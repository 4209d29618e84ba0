"""Clips and stills that may belong to one exam."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_report.tables.base import EnumValue, OwnerId, ReportRow, Sha256
from endoparse_runtime.persistence.rows import NULLABLE_JSON


class ClipRow(ReportRow):
    """A procedure whose recording may be one clip of an exam. See `ClipDescription`."""

    __tablename__ = "report_clips"

    procedure_id: Mapped[OwnerId]
    source: Mapped[EnumValue]
    series_sha256: Mapped[Sha256] = mapped_column(index=True)
    patient_sha256: Mapped[Sha256 | None]
    number: Mapped[int | None]
    clock_seconds: Mapped[float | None]
    replaces: Mapped[list[str]] = mapped_column(sa.JSON)
    # When to look for the procedure's other clips and its stills. Null while nothing has changed.
    due_epoch_seconds: Mapped[float | None] = mapped_column(index=True)
    # The stills that have been found in the video, and those of them that a person has declined.
    still_ids: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    declined_still_ids: Mapped[list[str] | None] = mapped_column(NULLABLE_JSON)
    # Each Still that arrived after signing, and waits for a person.
    waiting_stills: Mapped[list[dict[str, Any]] | None] = mapped_column(NULLABLE_JSON)


class ClipPairRow(ReportRow):
    """Two procedures that may show one exam, and that only a person may join."""

    __tablename__ = "report_clip_pairs"

    # The lower id comes first.
    procedure_id: Mapped[OwnerId]
    other_id: Mapped[OwnerId] = mapped_column(index=True)
    # A WhyAsked.
    reason: Mapped[EnumValue]
    is_kept_apart: Mapped[bool]


class StillRow(ReportRow):
    """What is needed to find a still in its study's video. See `NewStill`."""

    __tablename__ = "report_stills"

    id: Mapped[str] = mapped_column(sa.String(36), primary_key=True)
    series_sha256: Mapped[Sha256] = mapped_column(index=True)
    patient_sha256: Mapped[Sha256 | None]
    clock_seconds: Mapped[float | None]
    grid: Mapped[bytes]
    received_epoch_seconds: Mapped[float] = mapped_column(index=True)
