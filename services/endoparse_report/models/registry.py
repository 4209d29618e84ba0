"""Stores the installed bundles and the choices of default. Every replica reads them afresh."""

import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import IO

import sqlalchemy as sa

from endoparse.models.bundle import Bundle, BundleInfo
from endoparse.models.manifest import Manifest
from endoparse.timeline.labels import Procedure
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_api.resources.models import DefaultChange, ModelState, NewDefault
from endoparse_api.resources.procedures import State
from endoparse_api.v1.pipeline_pb2 import Run
from endoparse_report.access import audit
from endoparse_report.access.accounts import fetch_author_name
from endoparse_report.analysis.manifests import LOCK, store_manifest
from endoparse_report.models.offer import Offer, OfferedBundle
from endoparse_report.tables import (
    BackfillRow,
    BundleChunkRow,
    BundleRow,
    DefaultRow,
    ManifestRow,
    ProcedureRow,
)
from endoparse_runtime.errors import outage
from endoparse_runtime.persistence.database import Database

CHUNK_BYTES = 2**20
# An upload learns its bundle when it begins, but its run starts only when it ends. A removed
# bundle's files therefore outlast the slowest upload.
_KEEP_REMOVED_SECONDS = 7 * 24 * 3600
# gRPC limits the length of an error's message.
_MAX_LOSSES_CHARACTERS = 1500
_IS_OFFERED = BundleRow.removed_epoch_seconds.is_(None)
_parse_manifest = lru_cache(256)(Manifest.model_validate_json)


class ModelRegistry:
    """All changes take one lock, so each administrator's change sees the result of the last."""

    def __init__(self, database: Database, configured: Sequence[Bundle]) -> None:
        self._database = database
        self.configured = {each.served_name: each for each in configured}

    def offer(self) -> Offer:
        with self._database.reading() as connection:
            return self._fetch_offer(connection)

    def choose(self, model: str | None, procedure: Procedure) -> BundleInfo:
        return self.offer().choose(model, procedure)

    def install(
        self, bundle: BundleInfo, archive: IO[bytes], state: ModelState, actor: str
    ) -> None:
        """Store a checked bundle. Installing a failed one again has Triton try it again."""
        model = bundle.served_name
        with self._changing() as (connection, offer):
            present = next((each for each in offer.bundles if each.served_name == model), None)
            if present and present.state is not ModelState.FAILED:
                return
            store_manifest(connection, bundle)
            row = {
                "state": state,
                "problem": None,
                "installed_by": fetch_author_name(connection, actor),
                "installed_epoch_seconds": time.time(),
                "removed_epoch_seconds": None,
            }
            # A service may be reading the chunks of an earlier installation, so those are kept.
            if not connection.execute(sa.update(BundleRow).filter_by(model=model), row).rowcount:
                connection.execute(sa.insert(BundleRow), row | {"model": model})
                for number, content in enumerate(iter(partial(archive.read, CHUNK_BYTES), b"")):
                    chunk = {"model": model, "number": number, "content": content}
                    connection.execute(sa.insert(BundleChunkRow), chunk)
            audit.record(connection, actor, audit.Action.INSTALL_MODEL, model)

    def set_default(self, request: NewDefault, actor: str) -> Offer:
        with self._changing() as (connection, offer):
            bundle = offer.require(request.model)
            if bundle is offer.default():
                return offer
            _require_seen(offer, request)
            if bundle.state is ModelState.LOADING:
                raise outage(f"Triton is still loading {bundle.served_name}; try again shortly")
            if bundle.problem:
                raise ApiError(ErrorReason.WRONG_STATE, bundle.problem)
            losses = list(offer.losses(bundle))
            if losses and not request.accept_losses:
                named = textwrap.shorten(" ".join(losses), _MAX_LOSSES_CHARACTERS)
                message = f"{bundle.served_name} measures less than the default. {named}"
                raise ApiError(ErrorReason.MEASURES_LESS, message)
            connection.execute(sa.insert(DefaultRow), {"model": bundle.served_name})
            action = audit.Action.FORCE_DEFAULT_MODEL if losses else audit.Action.SET_DEFAULT_MODEL
            audit.record(connection, actor, action, bundle.served_name)
            return self._fetch_offer(connection)

    def roll_back(self, request: DefaultChange, actor: str) -> Offer:
        with self._changing() as (connection, offer):
            _require_seen(offer, request)
            if (earlier := offer.rolled_back()) is None:
                raise ApiError(ErrorReason.NOT_FOUND, "there is no earlier default to go back to")
            latest = sa.select(DefaultRow.sequence).order_by(DefaultRow.sequence.desc())
            undone = latest.limit(len(offer.chosen) - len(earlier.chosen))
            connection.execute(sa.delete(DefaultRow).where(DefaultRow.sequence.in_(undone)))
            audit.record(connection, actor, audit.Action.ROLL_BACK_MODEL, str(earlier.default_id))
            return earlier

    def remove(self, name: str, actor: str) -> None:
        with self._changing() as (connection, offer):
            bundle = offer.require(name)
            model = bundle.served_name
            if why := _why_needed(connection, offer, bundle):
                raise ApiError(ErrorReason.WRONG_STATE, f"{model} cannot be removed: {why}")
            removed = {"removed_epoch_seconds": time.time()}
            connection.execute(sa.update(BundleRow).filter_by(model=model), removed)
            connection.execute(sa.delete(DefaultRow).filter_by(model=model))
            audit.record(connection, actor, audit.Action.REMOVE_MODEL, model)

    def delete_removed_files(self) -> None:
        is_due = BundleRow.removed_epoch_seconds < time.time() - _KEEP_REMOVED_SECONDS
        with self._database.reading() as connection:
            if connection.scalar(sa.select(BundleRow.model).where(is_due)) is None:
                return
        with self._database.writing(LOCK) as connection:
            is_unused = BundleRow.model.not_in(_running_models(connection))
            connection.execute(sa.delete(BundleRow).where(is_due, is_unused))

    def needed(self) -> dict[str, ModelState]:
        """The installed bundles that are on offer, and the removed ones that a run still uses."""
        with self._database.reading() as connection:
            query = sa.select(BundleRow.model, BundleRow.state, _IS_OFFERED)
            rows = connection.execute(query.where(BundleRow.state != ModelState.FAILED)).all()
            used = [] if all(row[2] for row in rows) else _running_models(connection)
        return {
            model: ModelState(state)
            for model, state, is_offered in rows
            if is_offered or model in used
        }

    def record_loading(self, model: str, problem: str | None) -> None:
        loading = sa.update(BundleRow).filter_by(model=model, state=ModelState.LOADING)
        state = ModelState.FAILED if problem else ModelState.READY
        with self._database.writing(LOCK) as connection:
            connection.execute(loading, {"state": state, "problem": problem})

    def read_chunk(self, model: str, number: int) -> bytes:
        """A chunk of an installed bundle's zip file. It is empty after the last."""
        query = sa.select(BundleChunkRow.content).filter_by(model=model, number=number)
        with self._database.reading() as connection:
            content = connection.scalar(query)
        if content is None and not number:
            message = f"the bundle {model} is neither installed nor in this service's"
            raise ApiError(ErrorReason.BAD_BUNDLE, f"{message} ENDOPARSE_MODELS")
        return content or b""

    @contextmanager
    def _changing(self) -> Iterator[tuple[sa.Connection, Offer]]:
        with self._database.writing(LOCK) as connection:
            yield connection, self._fetch_offer(connection)

    def _fetch_offer(self, connection: sa.Connection) -> Offer:
        query = (
            sa.select(BundleRow, ManifestRow.manifest, ManifestRow.digest)
            .join(ManifestRow, ManifestRow.model == BundleRow.model)
            .where(_IS_OFFERED, BundleRow.model.not_in(self.configured))
            .order_by(BundleRow.installed_epoch_seconds.desc())
        )
        installed = [
            OfferedBundle(
                _parse_manifest(row.manifest),
                row.digest,
                ModelState(row.state),
                row.problem,
                row.installed_by,
                row.installed_epoch_seconds,
            )
            for row in connection.execute(query)
        ]
        configured = [OfferedBundle(b.manifest, b.digest) for b in self.configured.values()]
        chosen = sa.select(DefaultRow.model).order_by(DefaultRow.sequence.desc())
        return Offer((*configured, *installed), tuple(connection.scalars(chosen)))


def _require_seen(offer: Offer, request: DefaultChange) -> None:
    if request.replacing and request.replacing != offer.default_id:
        message = f"someone has changed the default meanwhile; it is now {offer.default_id}"
        raise ApiError(ErrorReason.STALE_REVISION, message)


def _why_needed(connection: sa.Connection, offer: Offer, bundle: OfferedBundle) -> str | None:
    if not bundle.is_installed:
        return "it comes from ENDOPARSE_MODELS"
    if types := [each for each in Procedure if offer.default(each) is bundle]:
        return f"it is the default for {' and '.join(types)}"
    if running := _running_models(connection).count(bundle.served_name):
        return f"procedures are being analysed with it ({running})"
    names = [n for n in (bundle.served_name, bundle.manifest.name) if offer.matching(n) == [bundle]]
    names_it = ProcedureRow.fields["model"].as_string().in_(names)
    query = sa.select(ProcedureRow.id).where(ProcedureRow.state == State.CREATED, names_it)
    if waiting := connection.scalar(query.limit(1)):
        return f"the procedure {waiting} names it, and is waiting for its recording"
    return None


def _running_models(connection: sa.Connection) -> list[str]:
    """The bundle of each run in progress."""
    analyses = sa.select(ProcedureRow.run).filter_by(state=State.PROCESSING)
    backfills = sa.select(BackfillRow.run).filter_by(has_ended=False)
    runs = connection.scalars(analyses.union_all(backfills))
    return [Run.FromString(run).model for run in runs if run]
