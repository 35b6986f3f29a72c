"""Copying rows between a deployment and a backup's database, which is always SQLite."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, select

from tenfold.datasets.snapshots import snapshot_store_key
from tenfold.db.database import Database
from tenfold.db.tables import datasets, jobs, metadata, outputs, results, units
from tenfold.settings import Settings
from tenfold.storage.job_ref import job_folder
from tenfold_migrations import migrate

DATABASE_FILE = "tenfold.db"
ROWS_AT_A_TIME = 500
# Parents come first. Workers say for themselves that they are alive.
TABLES = [table for table in metadata.sorted_tables if table.name != "workers"]
USERS_TABLES = ("jobs", "datasets", "schedules", "api_keys")


@contextmanager
def opened(settings: Settings) -> Iterator[Database]:
    database = Database(settings, connections=2)
    try:
        yield database
    finally:
        database.engine.dispose()


@contextmanager
def backup_database(folder: Path) -> Iterator[Database]:
    """The one in this folder, made or brought up to date."""
    with opened(Settings(home=folder, database_url=None)) as database:
        migrate(database)
        yield database


@contextmanager
def one_moment(database: Database) -> Iterator[Connection]:
    """Every query sees the same rows, and no writer waits."""
    with closing(database.engine.connect()) as connection:
        if database.is_embedded:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            allow_pauses(connection)
        yield connection


def allow_pauses(postgres: Connection) -> None:
    postgres.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def count_rows(connection: Connection) -> dict[str, int]:
    count = select(sa.func.count())
    return {t.name: connection.execute(count.select_from(t)).scalar_one() for t in TABLES}


def copy_rows(source: Connection, target: Connection) -> None:
    for table in TABLES:
        # JSON goes as text, so that it arrives exactly as it was stored.
        read = [sa.cast(c, sa.Text).label(c.name) if _is_json(c) else c for c in table.c]
        written = [sa.column(c.name, None if _is_json(c) else c.type) for c in table.c]
        insert = sa.table(table.name, *written).insert()
        query = select(*read).execution_options(yield_per=ROWS_AT_A_TIME)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert, [dict(row) for row in rows])


def _is_json(column: sa.Column[Any]) -> bool:
    return isinstance(getattr(column.type, "impl", column.type), sa.JSON)


def prepared_jobs(connection: Connection) -> set[str]:
    """The folders of the jobs that have files. Any other job will write its own afresh."""
    prepared = select(jobs.c.id).where(jobs.c.seq.in_(select(results.c.job)))
    return set(map(job_folder, connection.scalars(prepared)))


def named_files(connection: Connection) -> set[str]:
    """The files without which these rows would be broken."""
    named = set(map(snapshot_store_key, connection.scalars(select(datasets.c.snapshot))))
    named |= {f"{folder}/folds.npz" for folder in prepared_jobs(connection)}
    named |= set(connection.scalars(select(outputs.c.file)))
    # Posted predictions that are yet to be scored. Another job's can be fitted again.
    for job_id, work in connection.execute(select(jobs.c.id, units.c.work).join_from(jobs, units)):
        for *_, files in (work or {}).get("sources") or ():
            named |= {file for file in files if file.startswith(job_folder(job_id))}
    return named
