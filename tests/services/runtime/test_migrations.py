import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from endoparse_ingest import tables as ingest
from endoparse_report import tables as report
from endoparse_runtime.persistence.database import migration_config
from endoparse_runtime.persistence.rows import fetch_all
from endoparse_temporal import tables as temporal


def migrate_from_version_2(database, package, *statements):
    """Run the statements on the tables of version 2, and then migrate to the latest version."""
    config = migration_config(package)
    with database.writing() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "2")
        for statement in statements:
            connection.exec_driver_sql(statement)
    database.migrate(package)


def rows(database, table):
    with database.reading() as connection:
        return fetch_all(connection, sa.select(table).order_by(*table.__table__.primary_key))


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    def is_compared(name, kind, parents):
        return kind != "table" or not name.endswith("_version")

    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_compared})
        assert (
            compare_metadata(context, [each.metadata for each in (ingest, report, temporal)]) == []
        )


def test_pending_tasks_and_a_sender_s_lease_survive_the_migration(empty_database):
    migrate_from_version_2(
        empty_database,
        "endoparse_report",
        "INSERT INTO report_chores (procedure_id, kind, due_epoch_seconds)"
        " VALUES ('a', 'start_job', 0), ('b', 'erase', 900), ('done', 'trim', 0)",
        "DELETE FROM report_chores WHERE procedure_id = 'done'",
        "INSERT INTO report_senders VALUES ('engine', 1e12)",
    )
    with empty_database.writing() as connection:
        new = {"procedure_id": "c", "kind": "expire", "due_epoch_seconds": 0}
        connection.execute(sa.insert(report.PendingTaskRow), new)

    tasks = rows(empty_database, report.PendingTaskRow)
    assert [(each.id, each.procedure_id, each.kind, each.due_epoch_seconds) for each in tasks] == [
        (1, "a", "start_job", 0),
        (2, "b", "erase", 900),
        (4, "c", "expire", 0),
    ]
    assert [each.is_leased for each in rows(empty_database, report.SenderRow)] == [True]


def test_jobs_recordings_and_videos_survive_the_migration(empty_database):
    recording = "INSERT INTO ingest_recordings (procedure_id, kind, state, busy_source"
    migrate_from_version_2(
        empty_database,
        "endoparse_ingest",
        """INSERT INTO ingest_jobs VALUES ('a', 1, '', 'bulk', 1, 1e12, 'old', '{"stalls": 2}')""",
        f"{recording}) VALUES ('a', 'upload', 'accepted', NULL)",
        f"{recording}, held_until_epoch_seconds)"
        " VALUES ('b', 'capture', 'receiving', 'room', 1e12)",
        "INSERT INTO ingest_videos VALUES ('a', 'digest', 0, 'made', 5, NULL)",
    )

    (job,), (video,) = rows(empty_database, ingest.JobRow), rows(empty_database, ingest.VideoRow)
    assert (job.progress, job.due_epoch_seconds) == ({"stalls": 2}, 1e12)
    assert (video.folder, video.size_bytes) == ("made", 5)
    assert [each.is_leased for each in rows(empty_database, ingest.RecordingRow)] == [False, True]
    # SQLite rebuilds a table to alter it, which must not lose the constraint on the source.
    with pytest.raises(sa.exc.IntegrityError), empty_database.writing() as connection:
        connection.exec_driver_sql(f"{recording}) VALUES ('c', 'capture', 'receiving', 'room')")


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.writing() as connection:
        connection.execute(sa.text("UPDATE endoparse_report_version SET version_num = '999'"))

    with pytest.raises(ValueError, match="a later release"):
        database.migrate("endoparse_report")
