"""What ingest stores in the database. The bytes of recordings are in the storage."""

from enum import StrEnum

import sqlalchemy as sa

from endoparse_runtime.persistence.database import ProcedureId


class RecordingKind(StrEnum):
    UPLOAD = "upload"
    FRAMES = "frames"
    CAPTURE = "capture"


class RecordingState(StrEnum):
    RECEIVING = "receiving"
    # Live input that has been told to end, and whose writer may still hold frames.
    FINISHING = "finishing"
    ACCEPTED = "accepted"
    EXPIRED = "expired"


metadata = sa.MetaData()

recordings = sa.Table(
    "ingest_recordings",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("state", sa.String(16), nullable=False, index=True),
    sa.Column("heard_epoch_seconds", sa.Double),
    # Uploads only.
    sa.Column("part_count", sa.Integer),
    # Which video stream of each piece is the endoscope's, once that has been found.
    sa.Column("stream_ranks", sa.JSON(none_as_null=True)),
    # Live input only. The first and last stored frames' times are on the sender's clock.
    sa.Column("run", sa.LargeBinary),
    sa.Column("source", sa.Text),
    sa.Column("origin_seconds", sa.Double),
    sa.Column("last_frame_seconds", sa.Double),
    sa.Column("resume_state", sa.LargeBinary),
    # Where the recording would have ended, had it not gone silent.
    sa.Column("gap_until_seconds", sa.Double),
    sa.Column("held_until_epoch_seconds", sa.Double),
    # The source again, for as long as no other procedure may use it.
    sa.Column("busy_source", sa.Text, unique=True),
)

parts = sa.Table(
    "ingest_parts",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    # Only the latest call to open a part may add to it.
    sa.Column("writer", sa.String(32), nullable=False),
    sa.Column("stored_bytes", sa.BigInteger, nullable=False),
    sa.Column("is_complete", sa.Boolean, nullable=False),
    # Uploads only: the counter in the file's name, and what tells the file from another.
    sa.Column("counter", sa.Integer),
    sa.Column("size_bytes", sa.BigInteger),
    sa.Column("head_sha256", sa.String(64)),
    # An Excerpt, if the recording is a stretch that was split from another.
    sa.Column("excerpt", sa.JSON(none_as_null=True)),
)

chunks = sa.Table(
    "ingest_chunks",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("offset_bytes", sa.BigInteger, primary_key=True),
    # Less than the object holds, if an upload went on from within it.
    sa.Column("size_bytes", sa.Integer, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
)

jobs = sa.Table(
    "ingest_jobs",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("run_number", sa.Integer, nullable=False),
    # A ClaimRunRequest: the run, and what the recording's headers say.
    sa.Column("claim", sa.LargeBinary, nullable=False),
    sa.Column("lane", sa.String(8), nullable=False),
    sa.Column("created_epoch_seconds", sa.Double, nullable=False),
    # While a worker holds the job, this is when its lease runs out.
    sa.Column("due_epoch_seconds", sa.Double, nullable=False),
    sa.Column("holder", sa.String(32)),
    sa.Column("watch", sa.JSON, nullable=False),
    sa.Index("ingest_jobs_in_order", "lane", "created_epoch_seconds"),
)

# A long video that is being made, or has been.
videos = sa.Table(
    "ingest_videos",
    metadata,
    sa.Column("procedure_id", ProcedureId, primary_key=True),
    sa.Column("digest", sa.String(32), primary_key=True),
    sa.Column("held_until_epoch_seconds", sa.Double, nullable=False),
    # Of the attempt that made it, whose chunks lie in a folder of this name.
    sa.Column("maker", sa.String(32)),
    sa.Column("size_bytes", sa.BigInteger),
    sa.Column("failure", sa.LargeBinary),
)

tombstones = sa.Table(
    "ingest_tombstones", metadata, sa.Column("procedure_id", ProcedureId, primary_key=True)
)
