"""The ingest service's tables. The video itself is in object storage."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from endoparse_runtime.persistence.leases import LeasedRow
from endoparse_runtime.persistence.rows import NULLABLE_JSON, BaseRow, ProcedureId
from endoparse_runtime.persistence.tombstones import BaseTombstoneRow

metadata = sa.MetaData()


class RecordingKind(StrEnum):
    UPLOAD = "upload"
    # Live JPEG frames that a caller sends over gRPC.
    FRAMES = "frames"
    # A live RTSP source that ingest connects to.
    CAPTURE = "capture"


class RecordingState(StrEnum):
    RECEIVING = "receiving"
    # Live input has been told to end, but its session may still have frames to store.
    FINISHING = "finishing"
    ACCEPTED = "accepted"
    EXPIRED = "expired"


class _Row(BaseRow):
    __abstract__ = True
    metadata = metadata


class RecordingRow(_Row, LeasedRow):
    """A procedure's recording. A live session holds the lease while it writes."""

    __tablename__ = "ingest_recordings"

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(sa.String(16))
    state: Mapped[str] = mapped_column(sa.String(16), index=True)
    # When the sender was last heard from.
    heard_epoch_seconds: Mapped[float | None]

    # The next three columns are for uploads only.
    part_count: Mapped[int | None]
    # For each piece of the recording, which video stream is the endoscope's. Null until found.
    stream_ranks: Mapped[list[int] | None] = mapped_column(NULLABLE_JSON)
    # The sampling rule, which every run and picture must keep. If null, no sample is shifted.
    max_shift_seconds: Mapped[float | None]

    # The Run that began live input, or that joined the recording from its clips.
    run: Mapped[bytes | None]

    # The remaining columns are for live input only.
    # The name of the RTSP source.
    source: Mapped[str | None]
    # A copy of `source` while it is being recorded. Being unique, it keeps other procedures out.
    busy_source: Mapped[str | None] = mapped_column(unique=True)
    # The times of the first and the last stored frame, on the sender's clock.
    origin_seconds: Mapped[float | None]
    last_frame_seconds: Mapped[float | None]
    # The SamplerState after the last stored frame.
    resume_state: Mapped[bytes | None]
    # Where the recording would have ended if the sender had not gone silent.
    gap_until_seconds: Mapped[float | None]

    @property
    def recorded_seconds(self) -> float:
        """The time from a live recording's first frame to its last stored frame."""
        return round((self.last_frame_seconds or 0.0) - (self.origin_seconds or 0.0), 3)


class PartRow(_Row):
    """One uploaded file of a recording, or the video from one live connection."""

    __tablename__ = "ingest_parts"

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # The token of the latest call to open the part. Only that call may append to it.
    writer: Mapped[str] = mapped_column(sa.String(32))
    stored_bytes: Mapped[int] = mapped_column(sa.BigInteger)
    is_complete: Mapped[bool]
    # For uploads only: the counter in the file's name, such as 3 in `part3.mp4`.
    counter: Mapped[int | None]
    # For uploads only. These let a client that resumes check that it has the same file.
    size_bytes: Mapped[int | None] = mapped_column(sa.BigInteger)
    head_sha256: Mapped[str | None] = mapped_column(sa.String(64))
    # An Excerpt, if the recording is a time range that was copied from a longer one.
    excerpt: Mapped[dict[str, Any] | None] = mapped_column(NULLABLE_JSON)


class ChunkRow(_Row):
    """One stored object, which holds a range of a part's bytes."""

    __tablename__ = "ingest_chunks"

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    offset_bytes: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    # Less than the object's size if an upload resumed from the middle of this chunk.
    size_bytes: Mapped[int]
    key: Mapped[str]


class JobRow(_Row, LeasedRow):
    """A run whose samples must be sent. A worker holds the lease while it works on the job."""

    __tablename__ = "ingest_jobs"
    __table_args__ = (sa.Index("ingest_jobs_in_order", "lane", "created_epoch_seconds"),)

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)
    run_number: Mapped[int]
    # A ClaimRunRequest: the run, and the patient and order that the recording's headers name.
    claim: Mapped[bytes]
    lane: Mapped[str] = mapped_column(sa.String(8))
    created_epoch_seconds: Mapped[float]
    # No worker takes the job before this time.
    due_epoch_seconds: Mapped[float]
    # A JobProgress.
    progress: Mapped[dict[str, Any]] = mapped_column(sa.JSON)


class VideoRow(_Row, LeasedRow):
    """A whole or redacted video for download. The replica that is encoding it holds the lease."""

    __tablename__ = "ingest_videos"

    procedure_id: Mapped[ProcedureId] = mapped_column(primary_key=True)
    # A hash of the request, which decides the video's content.
    digest: Mapped[str] = mapped_column(sa.String(32), primary_key=True)
    # The name of the folder that holds the video's chunks. Null until the video is complete.
    folder: Mapped[str | None] = mapped_column(sa.String(32))
    size_bytes: Mapped[int | None] = mapped_column(sa.BigInteger)
    # A Failure message, if the video could not be made.
    failure: Mapped[bytes | None]


class TombstoneRow(_Row, BaseTombstoneRow):
    __tablename__ = "ingest_tombstones"
