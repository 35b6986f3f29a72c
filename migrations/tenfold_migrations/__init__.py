"""The database's migrations, and the checks that code and schema agree."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from tenfold.db.database import Database
from tenfold.spec.problem import TenfoldError

MIGRATION_LOCK = 0x7E9F01D


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(_config(connection))
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        detail = (
            f"The database is at revision {revision}, which a newer Tenfold wrote. "
            "Upgrade Tenfold, or restore a backup made with this version."
        )
        raise TenfoldError("database_too_new", detail, status=500)
    return revision == scripts.get_current_head()


def migrate(database: Database) -> None:
    """In one transaction, under a lock, so any number of processes may call it at once."""
    with database.writing() as connection:
        if not database.is_embedded:
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        if not _is_current(connection):
            command.upgrade(_config(connection), "head")


def require_current(database: Database) -> None:
    with database.reading() as connection:
        if not _is_current(connection):
            detail = "The database is not set up for this version. Run `tenfold migrate` first."
            raise TenfoldError("database_not_migrated", detail, status=500)
