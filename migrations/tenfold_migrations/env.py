"""Alembic's entry point. On its own command line it uses the database in the settings."""

from contextlib import nullcontext

from alembic import context

from tenfold.db.database import Database
from tenfold.db.tables import metadata
from tenfold.settings import Settings

given = context.config.attributes.get("connection")
with nullcontext(given) if given else Database(Settings()).writing() as connection:
    context.configure(connection, target_metadata=metadata)
    context.run_migrations()
