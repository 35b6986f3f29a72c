"""Connections and transactions, on Postgres or on the embedded SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from time import sleep
from typing import Any

from sqlalchemy import URL, Connection, Row, Table, create_engine, event, exc
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.pool import ConnectionPoolEntry

from tenfold.postgres import postgres_url
from tenfold.settings import Settings

Record = Row[*tuple[Any, ...]]
# What a restart, a lost connection or an exhausted pool raises. Trying again can help.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
CHANNEL = "tenfold_job_ended"
READ_ONLY = "25006"
POLL_SECONDS = 0.02


class Database:
    def __init__(self, settings: Settings, connections: int = 10) -> None:
        self.is_embedded = settings.database_url is None
        options: dict[str, Any] = {"timeout": 60}
        if settings.database_url is None:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            url = URL.create("sqlite", database=str(settings.home / "tenfold.db"))
        else:
            url = postgres_url(settings.database_url.get_secret_value())
            defaults = {
                "connect_timeout": 5,
                "tcp_user_timeout": 30_000,
                "keepalives_idle": 10,  # Or a query to a host that vanished waits two hours.
                "target_session_attrs": "read-write",
            }
            options = {name: value for name, value in defaults.items() if name not in url.query}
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
        # A process frozen inside a transaction must not hold its job's lock for ever.
        milliseconds = int(max(settings.lease_seconds, 5) * 1000)
        self._idle_limit = f"idle_in_transaction_session_timeout = {milliseconds}"
        self._one_writer = Lock()
        self._notified = Event()
        event.listen(self.engine, "connect", self._configure)
        event.listen(self.engine, "handle_error", _leave_demoted_primary)

    def _configure(self, connection: Any, entry: ConnectionPoolEntry) -> None:
        if isinstance(connection, sqlite3.Connection):
            connection.isolation_level = None
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
            return
        # A pooler makes up the process id that it announces. Behind one, each transaction may
        # get another session, so nothing can be left in it: no setting, statement or LISTEN.
        [serving] = connection.execute("SELECT pg_backend_pid()").fetchone()
        entry.info["is_pooled"] = serving != connection.info.backend_pid
        if entry.info["is_pooled"]:
            connection.prepare_threshold = None
        else:
            connection.execute(f"SET {self._idle_limit}")
        connection.commit()

    def ping(self) -> None:
        """Raises one of `OUTAGES` unless the database would take a write."""
        statement = "SELECT 1" if self.is_embedded else "DELETE FROM counters WHERE false"
        with self.reading() as connection:
            connection.exec_driver_sql(statement)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if not self.is_embedded:
            with self.engine.begin() as connection:
                if connection.info["is_pooled"]:
                    connection.exec_driver_sql(f"SET LOCAL {self._idle_limit}")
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

        Behind a pooler it yields often instead. Ends if the connection is lost.
        """
        while self.is_embedded:
            self._notified.wait(timeout)
            self._notified.clear()
            yield
        with self.engine.connect() as connection:
            is_pooled = connection.info["is_pooled"]
        while is_pooled:
            yield
            sleep(POLL_SECONDS)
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


def _leave_demoted_primary(context: ExceptionContext) -> None:
    """Empties the pool, so that the next connection looks for a server that takes writes."""
    if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
        context.is_disconnect = True


def notify(connection: Connection) -> None:
    """Wake whoever follows `Database.notifications`, once this transaction commits."""
    if connection.dialect.name == "sqlite":
        connection.info[CHANNEL] = True
    else:
        connection.exec_driver_sql(f"NOTIFY {CHANNEL}")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_do_*`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
