import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from endoparse_ingest import tables as ingest
from endoparse_report import tables as report
from endoparse_temporal import tables as temporal


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    def is_compared(name, kind, parents):
        return kind != "table" or not name.endswith("_version")

    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_compared})
        assert (
            compare_metadata(context, [each.metadata for each in (ingest, report, temporal)]) == []
        )


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.writing() as connection:
        connection.execute(sa.text("UPDATE endoparse_report_version SET version_num = '999'"))

    with pytest.raises(ValueError, match="a later release"):
        database.migrate("endoparse_report")
