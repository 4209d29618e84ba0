"""Whether the database answers, and its tables are this release's."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from endoparse_api.errors import ApiError
from endoparse_cli.doctor.finding import Finding
from endoparse_runtime.persistence.database import Database, migration_config
from endoparse_runtime.settings import ServiceSettings

OWNERS = ("ingest", "temporal", "report")
_URL_FIX = "set ENDOPARSE_DATABASE_URL to postgresql://USER@HOST/NAME; in a password, @ is %40"


def check(owners: Iterable[str], settings: ServiceSettings) -> Iterator[Finding]:
    if settings.database_url:
        url = settings.database_url.get_secret_value()
        yield from _examine(url, owners, if_behind="run `endoparse migrate`")
    else:
        yield Finding("a cluster has no default database", _URL_FIX)


def check_for_serve(settings: ServiceSettings) -> Iterator[Finding]:
    """Tables that are behind are no fault, as `serve` brings them up to date."""
    if settings.database_url or settings.serve_database_file.exists():
        yield from _examine(settings.serve_database_url.get_secret_value(), OWNERS, if_behind=None)
    else:
        yield Finding(f"serve will create {settings.serve_database_file}")


def _examine(url: str, owners: Iterable[str], if_behind: str | None) -> Iterator[Finding]:
    try:
        database = Database(url)
    except ValueError as error:
        yield Finding(str(error), _URL_FIX)
        return
    except ModuleNotFoundError:
        yield Finding("its client is not installed", "install endoparse[cluster]")
        return
    if "@" in (database.engine.url.host or ""):
        # The rest of the password would be looked up as a host, and then be named in the error.
        yield Finding("ENDOPARSE_DATABASE_URL has more than one @", _URL_FIX)
        return
    try:
        with database.reading() as connection:
            if _is_read_only(connection):
                yield Finding("it takes no writes", "name the primary in ENDOPARSE_DATABASE_URL")
            yield from (_tables_of(owner, connection, if_behind) for owner in owners)
    except ApiError as error:
        yield Finding(str(error), "start it, or correct ENDOPARSE_DATABASE_URL and the password")
    except sa.exc.DatabaseError as error:
        text = str(error.orig).partition("\n")[0]
        yield Finding(text, "give this user its own tables back, or restore them from a backup")
    finally:
        database.engine.dispose()


def _is_read_only(connection: sa.Connection) -> bool:
    is_postgresql = connection.dialect.name == "postgresql"
    return is_postgresql and connection.scalar(sa.text("SHOW transaction_read_only")) == "on"


def _tables_of(owner: str, connection: sa.Connection, if_behind: str | None) -> Finding:
    package = f"endoparse_{owner}"
    config = migration_config(package)
    scripts = ScriptDirectory.from_config(config)
    context = MigrationContext.configure(
        connection, opts={"version_table": config.attributes["table"]}
    )
    found = context.get_current_revision()
    if found == scripts.get_current_head():
        return Finding(f"{owner}'s tables are up to date")
    if found is None or found in {each.revision for each in scripts.walk_revisions()}:
        return Finding(f"{owner}'s tables are yet to be migrated", if_behind)
    fix = "run that release, or restore a backup from before it"
    return Finding(f"a later release has written {owner}'s tables", fix)
