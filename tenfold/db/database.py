"""Connections and transactions, on Postgres or on the embedded SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from typing import Any

from sqlalchemy import URL, Connection, Row, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from tenfold.settings import Settings

Record = Row[*tuple[Any, ...]]
# What a restart, a lost connection or an exhausted pool raises. Trying again can help.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
CHANNEL = "tenfold_job_ended"


class Database:
    def __init__(self, settings: Settings, connections: int = 10) -> None:
        self.is_embedded = settings.database_url is None
        options: dict[str, Any] = {"timeout": 60}
        if settings.database_url is None:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = URL.create("sqlite", database=str(settings.home / "tenfold.db"))
        else:
            url = make_url(settings.database_url.get_secret_value())
            url = url.set(drivername="postgresql+psycopg")
            options = {"connect_timeout": 5, "tcp_user_timeout": 30_000}
        self.engine = create_engine(
            url,
            connect_args=options,
            pool_size=connections,
            pool_pre_ping=not self.is_embedded,
            hide_parameters=True,
        )
        # Each statement sees its own moment in any case, so BEGIN would only add round trips.
        no_begin = {} if self.is_embedded else {"isolation_level": "AUTOCOMMIT"}
        self._reader = self.engine.execution_options(**no_begin)
        self._lease_ms = int(settings.lease_seconds * 1000)
        self._one_writer = Lock()
        self._notified = Event()
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            connection.isolation_level = None
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
        else:
            # A process frozen inside a transaction must not hold its job's lock for ever.
            timeout = max(self._lease_ms, 5000)
            connection.execute(f"SET idle_in_transaction_session_timeout = {timeout}")
            connection.commit()

    def ping(self) -> None:
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if not self.is_embedded:
            with self.engine.begin() as connection:
                yield connection
            return
        # SQLite makes a second writer sleep and poll; a lock wakes it at once.
        with self._one_writer, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            notifies = connection.info.pop(CHANNEL, False)
        if notifies:
            self._notified.set()

    def notifications(self, timeout: float) -> Iterator[None]:
        """Yields when a transaction that called `notify` commits, or after `timeout` seconds.

        Ends if the connection is lost.
        """
        while self.is_embedded:
            self._notified.wait(timeout)
            self._notified.clear()
            yield
        with self.engine.connect() as connection:
            connection.detach()  # A listening connection must not go back to the pool.
            connection.exec_driver_sql(f"LISTEN {CHANNEL}")
            connection.commit()
            listener: Any = connection.connection.dbapi_connection
            try:
                while True:
                    yield
                    list(listener.notifies(timeout=timeout, stop_after=1))
            except connection.dialect.loaded_dbapi.OperationalError:
                connection.invalidate()


def notify(connection: Connection) -> None:
    """Wake whoever follows `Database.notifications`, once this transaction commits."""
    if connection.dialect.name == "sqlite":
        connection.info[CHANNEL] = True
    else:
        connection.exec_driver_sql(f"NOTIFY {CHANNEL}")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_do_*`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
