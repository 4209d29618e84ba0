"""Stores the manifest of every bundle ever served. An edit rebuilds a report from it."""

import sqlalchemy as sa

from endoparse.models.bundle import BundleInfo
from endoparse.models.manifest import Manifest
from endoparse_api.errors import ApiError, ErrorReason
from endoparse_report.tables import ManifestRow
from endoparse_runtime.model_catalog import ModelCatalog
from endoparse_runtime.persistence.database import Database
from endoparse_runtime.persistence.rows import fetch_first

# Held while changing the manifests, the installed bundles or the default.
LOCK = "manifests"


def store_manifests(database: Database, catalog: ModelCatalog) -> None:
    with database.writing(LOCK) as connection:
        for bundle in catalog.bundles:
            store_manifest(connection, bundle)


def store_manifest(connection: sa.Connection, bundle: BundleInfo) -> None:
    model, manifest = bundle.served_name, bundle.manifest.model_dump_json()
    if not fetch_first(connection, sa.select(ManifestRow).filter_by(model=model)):
        row = {"model": model, "digest": bundle.digest, "manifest": manifest}
        connection.execute(sa.insert(ManifestRow), row)


def read_bundle_info(database: Database, model: str) -> BundleInfo:
    with database.reading() as connection:
        row = fetch_first(connection, sa.select(ManifestRow).filter_by(model=model))
    if row is None:
        raise ApiError(ErrorReason.BAD_BUNDLE, f"the bundle {model} has never been served here")
    return BundleInfo(Manifest.model_validate_json(row.manifest), row.digest)
