"""API keys. Only a hash of each is stored."""

import secrets
import time

import sqlalchemy as sa

from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.access import Key, Keys, NewKey
from endoparse_report.access import audit
from endoparse_report.tables import KeyRow
from endoparse_runtime.key_hashing import hash_key
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_all, fetch_first


class KeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, new: NewKey, actor: str) -> Key:
        # The prefix lets a secret scanner recognise a leaked key.
        secret, now = f"endoparse_{secrets.token_urlsafe(32)}", time.time()
        row = {"secret_sha256": hash_key(secret), "created_epoch_seconds": now, **new.model_dump()}
        with self._database.writing("keys") as connection:
            if fetch_first(connection, sa.select(KeyRow).where(KeyRow.name == new.name)):
                raise ApiError(ErrorReason.ALREADY_EXISTS, "a key has, or once had, this name")
            connection.execute(sa.insert(KeyRow), row)
            audit.record(connection, actor, audit.Action.CREATE_KEY, new.name)
        return Key(created_at=now, secret=secret, **new.model_dump())

    def find(self, secret_sha256: str) -> Key:
        with self._database.reading() as connection:
            query = sa.select(KeyRow).where(KeyRow.secret_sha256 == secret_sha256)
            row = fetch_first(connection, query)
        if row is None:
            raise ApiError(ErrorReason.UNAUTHENTICATED, "the credential is not valid")
        return Key(name=row.name, roles=row.roles, created_at=row.created_epoch_seconds)

    def list_active(self) -> Keys:
        query = sa.select(KeyRow).where(KeyRow.secret_sha256.is_not(None)).order_by(KeyRow.name)
        with self._database.reading() as connection:
            rows = fetch_all(connection, query)
        return Keys(keys=[Key(created_at=r.created_epoch_seconds, **r.as_dict()) for r in rows])

    def revoke(self, name: str, actor: str) -> None:
        revoked = sa.update(KeyRow).where(KeyRow.name == name).values(secret_sha256=None)
        with self._database.writing("keys") as connection:
            if not name.isprintable() or not connection.execute(revoked).rowcount:
                raise ApiError(ErrorReason.NOT_FOUND, "there is no such key")
            audit.record(connection, actor, audit.Action.REVOKE_KEY, name)
