"""Alembic's entry script. It runs inside the transaction that `Database.migrate` has opened."""

from alembic import context

attributes = context.config.attributes
context.configure(connection=attributes["connection"], version_table=attributes["table"])
context.run_migrations()
