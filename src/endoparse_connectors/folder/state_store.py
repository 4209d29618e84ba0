"""What a watcher remembers across restarts. File names may name patients, so they are hashed."""

import hashlib
import os
import sqlite3
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from endoparse_api.resources.clips import ClipDescription
from endoparse_connectors.fingerprint import Fingerprint
from endoparse_connectors.folder.scanning import FileSnapshot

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
    CREATE TABLE IF NOT EXISTS clips (id TEXT PRIMARY KEY, description TEXT);
    COMMIT;
"""


class SyncState(StrEnum):
    """How far a recording has got. The values are stored, in the `stage` column."""

    # A copy is in the spool, waiting to be submitted.
    SPOOLED = "spooled"
    # The server has accepted it. Its analysis will show whether it replaces shorter versions.
    REPLACING = "replacing"
    # The server has accepted it, or has since erased it. Nothing is left to do.
    SUBMITTED = "offered"
    REFUSED = "refused"
    # A longer version has replaced it, or it shows no exam. It has yet to be erased or excluded.
    TO_SUPERSEDE = "outgrown"
    SUPERSEDED = "retired"


class ShorterVersion(NamedTuple):
    """A recording whose frames are the beginning of a longer recording."""

    procedure_id: UUID
    state: SyncState
    frames: int


class StateStore:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, timeout=0)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            problem = "another watcher is using it" if is_busy else error
            raise ValueError(f"cannot use {path}: {problem}") from error

    def handled_snapshot(self, path: Path) -> FileSnapshot | None:
        """The file's snapshot from when the watcher last spooled or refused it."""
        query = "SELECT size_bytes, modified_ns, padding_bytes FROM files WHERE name_sha256 = ?"
        row = self._database.execute(query, [_hash_path(path)]).fetchone()
        return FileSnapshot(*row) if row else None

    def mark_handled(self, path: Path, snapshot: FileSnapshot) -> None:
        with self._database as database:
            database.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?)", [_hash_path(path), *snapshot]
            )

    def add(self, fingerprint: Fingerprint) -> None:
        """Mark a recording as spooled, and link it to the shorter versions that it continues.

        A recording that was submitted or refused before is submitted again, as its header or the
        server's limits may have changed. Shorter versions are found by their frames and not by
        name, because recorders rename a file when they close it.
        """
        change = """INSERT INTO recordings VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET stage = excluded.stage WHERE stage IN (?, ?)"""
        query = "SELECT id, stem FROM recordings WHERE (video_bytes, is_unpadded) < (?, ?)"
        new_id = str(fingerprint.procedure_id)
        row = [new_id, SyncState.SPOOLED, fingerprint.stable_digest, *fingerprint.completeness]
        with self._database as database:
            database.execute(change, [*row, SyncState.SUBMITTED, SyncState.REFUSED])
            for shorter_id, stable_digest in database.execute(
                query, fingerprint.completeness
            ).fetchall():
                if frames := fingerprint.frames_shared_with(stable_digest):
                    continuation = [new_id, shorter_id, frames]
                    database.execute("REPLACE INTO continuations VALUES (?, ?, ?)", continuation)

    def set_clip(self, procedure_id: UUID, clip: ClipDescription) -> None:
        with self._database as database:
            row = [str(procedure_id), clip.model_dump_json()]
            database.execute("REPLACE INTO clips VALUES (?, ?)", row)

    def clip(self, procedure_id: UUID) -> ClipDescription | None:
        """Which of a recorder's numbered files a spooled recording is."""
        query = "SELECT description FROM clips WHERE id = ?"
        row = self._database.execute(query, [str(procedure_id)]).fetchone()
        return ClipDescription.model_validate_json(row[0]) if row else None

    def shorter_versions(self, longer_id: UUID) -> list[ShorterVersion]:
        """The recordings that this one continues, except those that are already superseded."""
        query = """SELECT id, stage, shorter_frames FROM continuations
            JOIN recordings ON id = shorter_id WHERE longer_id = ? AND stage NOT IN (?, ?)"""
        rows = self._database.execute(
            query, [str(longer_id), SyncState.TO_SUPERSEDE, SyncState.SUPERSEDED]
        )
        return [
            ShorterVersion(UUID(each), SyncState(state), frames) for each, state, frames in rows
        ]

    def set_state(self, procedure_id: UUID, state: SyncState) -> None:
        with self._database as database:
            change = "UPDATE recordings SET stage = ? WHERE id = ?"
            database.execute(change, [state, str(procedure_id)])
            database.execute("DELETE FROM clips WHERE id = ?", [str(procedure_id)])

    def ids_in_state(self, state: SyncState) -> list[UUID]:
        query = "SELECT id FROM recordings WHERE stage = ? ORDER BY rowid"
        return [UUID(each) for (each,) in self._database.execute(query, [state])]


def _hash_path(path: Path) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()
