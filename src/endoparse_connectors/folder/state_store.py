"""What a watcher remembers across restarts. It holds no file's name."""

import hashlib
import os
import sqlite3
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from endoparse_connectors.fingerprint import Fingerprint
from endoparse_connectors.folder.scanning import Look

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (
        name_sha256 BLOB PRIMARY KEY, size_bytes INTEGER, modified_ns INTEGER, padding_bytes INTEGER
    );
    CREATE TABLE IF NOT EXISTS recordings (
        id TEXT PRIMARY KEY, stage TEXT, stem BLOB, video_bytes INTEGER, is_unpadded INTEGER
    );
    CREATE INDEX IF NOT EXISTS by_stage ON recordings (stage);
    CREATE TABLE IF NOT EXISTS continuations (
        longer_id TEXT, shorter_id TEXT, shorter_frames INTEGER, PRIMARY KEY (longer_id, shorter_id)
    );
    COMMIT;
"""


class Stage(StrEnum):
    # A copy waits in the spool.
    SPOOLED = "spooled"
    # The server has accepted it. Its analysis will show whether it replaces shorter ones.
    REPLACING = "replacing"
    # The server has accepted it, or has erased it.
    OFFERED = "offered"
    REFUSED = "refused"
    # It is replaced or holds no exam, and the server has yet to be told.
    OUTGROWN = "outgrown"
    RETIRED = "retired"


class Shorter(NamedTuple):
    """A recording that is the beginning of a longer one."""

    procedure_id: UUID
    stage: Stage
    frames: int


class Ledger:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            problem = "another watcher is using it" if is_busy else error
            raise ValueError(f"cannot use {path}: {problem}") from error

    def settled_look(self, path: Path) -> Look | None:
        """How the file looked when it was last dealt with."""
        query = "SELECT size_bytes, modified_ns, padding_bytes FROM files WHERE name_sha256 = ?"
        row = self._database.execute(query, [_digest(path)]).fetchone()
        return Look(*row) if row else None

    def settle(self, path: Path, look: Look) -> None:
        with self._database as database:
            database.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", [_digest(path), *look])

    def add(self, new: Fingerprint) -> None:
        """One that was offered before is offered again, as its header or a limit may have changed.

        What it continues is found under any name, as recorders rename a file when they close it.
        """
        change = """INSERT INTO recordings VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET stage = excluded.stage WHERE stage IN (?, ?)"""
        query = "SELECT id, stem FROM recordings WHERE (video_bytes, is_unpadded) < (?, ?)"
        new_id = str(new.procedure_id)
        row = [new_id, Stage.SPOOLED, new.stem, *new.reach]
        with self._database as database:
            database.execute(change, [*row, Stage.OFFERED, Stage.REFUSED])
            for shorter_id, stem in database.execute(query, new.reach).fetchall():
                if frames := new.frames_shared_with(stem):
                    continuation = [new_id, shorter_id, frames]
                    database.execute("REPLACE INTO continuations VALUES (?, ?, ?)", continuation)

    def shorter_than(self, longer_id: UUID) -> list[Shorter]:
        """The recordings that this one continues, apart from those that have been taken back."""
        query = """SELECT id, stage, shorter_frames FROM continuations
            JOIN recordings ON id = shorter_id WHERE longer_id = ? AND stage NOT IN (?, ?)"""
        rows = self._database.execute(query, [str(longer_id), Stage.OUTGROWN, Stage.RETIRED])
        return [Shorter(UUID(each), Stage(stage), frames) for each, stage, frames in rows]

    def move(self, procedure_id: UUID, stage: Stage) -> None:
        with self._database as database:
            change = "UPDATE recordings SET stage = ? WHERE id = ?"
            database.execute(change, [stage, str(procedure_id)])

    def at(self, stage: Stage) -> list[UUID]:
        query = "SELECT id FROM recordings WHERE stage = ? ORDER BY rowid"
        return [UUID(each) for (each,) in self._database.execute(query, [stage])]


def _digest(path: Path) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()
