"""Checks that the database answers, and that its tables match this release."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.result import MISSING_CLIENT, CheckResult
from endoparse_runtime.persistence.database import Database, migration_config
from endoparse_runtime.settings import ServiceSettings

OWNERS = ("ingest", "temporal", "report")
_URL_FIX = "set ENDOPARSE_DATABASE_URL to postgresql://USER@HOST/NAME; in a password, @ is %40"


def check(owners: Iterable[str], settings: ServiceSettings) -> Iterator[CheckResult]:
    if settings.database_url:
        url = settings.database_url.get_secret_value()
        yield from _check_database(url, owners, fix_if_outdated="run `endoparse migrate`")
    else:
        yield CheckResult("a cluster has no default database", _URL_FIX)


def check_for_serve(settings: ServiceSettings) -> Iterator[CheckResult]:
    """Outdated tables are not a fault here, because `serve` migrates them when it starts."""
    if settings.database_url or settings.serve_database_file.exists():
        yield from _check_database(
            settings.serve_database_url.get_secret_value(), OWNERS, fix_if_outdated=None
        )
    else:
        yield CheckResult(f"serve will create {settings.serve_database_file}")


def _check_database(
    url: str, owners: Iterable[str], fix_if_outdated: str | None
) -> Iterator[CheckResult]:
    try:
        database = Database(url)
    except ValueError as error:
        yield CheckResult(str(error), _URL_FIX)
        return
    except ModuleNotFoundError:
        yield MISSING_CLIENT
        return
    if "@" in (database.engine.url.host or ""):
        # The password has an unescaped @. Connecting would look up the rest of the password as a
        # host name, and the error would print it.
        yield CheckResult("ENDOPARSE_DATABASE_URL has more than one @", _URL_FIX)
        return
    try:
        with database.reading() as connection:
            if _is_read_only(connection):
                yield CheckResult(
                    "the database takes no writes", "name the primary in ENDOPARSE_DATABASE_URL"
                )
            yield from (_check_tables(owner, connection, fix_if_outdated) for owner in owners)
    except ApiError as error:
        yield CheckResult(
            str(error), "start it, or correct ENDOPARSE_DATABASE_URL and the password"
        )
    except sa.exc.DatabaseError as error:
        text = str(error.orig).partition("\n")[0]
        yield CheckResult(
            text, "give this user access to its tables, or restore them from a backup"
        )
    finally:
        database.engine.dispose()


def _is_read_only(connection: sa.Connection) -> bool:
    is_postgresql = connection.dialect.name == "postgresql"
    return is_postgresql and connection.scalar(sa.text("SHOW transaction_read_only")) == "on"


def _check_tables(
    owner: str, connection: sa.Connection, fix_if_outdated: str | None
) -> CheckResult:
    package = f"endoparse_{owner}"
    config = migration_config(package)
    scripts = ScriptDirectory.from_config(config)
    context = MigrationContext.configure(
        connection, opts={"version_table": config.attributes["table"]}
    )
    revision = context.get_current_revision()
    if revision == scripts.get_current_head():
        return CheckResult(f"{owner}'s tables are up to date")
    if revision is None or revision in {each.revision for each in scripts.walk_revisions()}:
        return CheckResult(f"{owner}'s tables have not been migrated", fix_if_outdated)
    fix = "run that release, or restore a backup from before it"
    return CheckResult(f"a later release has written {owner}'s tables", fix)
