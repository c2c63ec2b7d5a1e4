"""Runs the scripts on the connection that `gateway.store.migrate` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
