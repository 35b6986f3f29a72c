"""The operator's SQL connections, opened so that the database itself refuses to write."""

import math
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Timer

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from tenfold.datasets.sources.base import unreadable
from tenfold.postgres import postgres_url
from tenfold.settings import Settings
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError

CONNECT_SECONDS = 30
SQLITE_READS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
SQLITE_PRAGMAS = ("table_info", "table_xinfo", "read_uncommitted", "database_list")


def _postgres(url: URL, seconds: float) -> tuple[Engine, str]:
    engine = create_engine(
        url,
        poolclass=NullPool,
        connect_args={"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None},
        # Under SQL_ASCII, text would otherwise arrive as bytes.
        client_encoding=url.query.get("client_encoding", "utf8"),
        execution_options={"postgresql_readonly": True},
    )
    event.listen(engine, "engine_connect", partial(_begin, seconds=seconds))
    return engine, "cancel"


def _begin(connection: Connection, seconds: float) -> None:
    """Sets up one transaction, not the session, which a pooler shares with other programs.

    Values are spelled one way whatever the server's settings, so that equal data has one hash.
    The time zone and the order of day and month stay, as they are part of what a query means.
    """
    from tenfold.datasets.sources.postgres_dates import load_dates_in_utc  # psycopg loads slowly.

    # The server's own limit holds even if this process dies.
    milliseconds = min(math.ceil(seconds * 1000), 2**31 - 1)
    connection.exec_driver_sql(
        f"SET LOCAL statement_timeout = {milliseconds}; SET LOCAL DateStyle = ISO; "
        "SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 1"
    )
    load_dates_in_utc(connection)


def _sqlite(url: URL, seconds: float) -> tuple[Engine, str]:
    def connect() -> sqlite3.Connection:
        uri = f"{Path(url.database or '').absolute().as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, timeout=min(seconds, CONNECT_SECONDS))
        connection.set_authorizer(_only_reads)  # Read-only mode still lets ATTACH make a file.
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool), "interrupt"


def _only_reads(action: int, subject: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and subject in SQLITE_PRAGMAS
    return sqlite3.SQLITE_OK if describes or action in SQLITE_READS else sqlite3.SQLITE_DENY


# Each gives an engine, and the name of its driver's method that stops a running statement.
DATABASES: dict[str, Callable[[URL, float], tuple[Engine, str]]] = {
    "postgresql": _postgres,
    "sqlite": _sqlite,
}


def url_of(name: str, settings: Settings) -> URL:
    known = {each.lower(): secret for each, secret in settings.connections.items()}
    if name.lower() not in known:
        hint = suggestion(name, known) if known else "None is set up."
        raise TenfoldError(
            "unknown_connection",
            f"There is no connection {name!r}. {hint} The operator adds one with "
            "TENFOLD_CONNECTIONS__<NAME>.",
            "/dataset/connection",
        )
    with suppress(ArgumentError, ValueError):
        text = known[name.lower()].get_secret_value()
        url = postgres_url(text) if re.match(r"postgres(ql)?[+:]", text) else make_url(text)
        if url.get_backend_name() in DATABASES:
            return url
    raise TenfoldError(
        "unsupported_connection",
        f"TENFOLD_CONNECTIONS__{name.upper()} must be a postgresql:// or sqlite:/// URL.",
        "/dataset/connection",
    )


@contextmanager
def connected(name: str, settings: Settings) -> Iterator[Connection]:
    """A read-only connection, whose statement is stopped when the time limit is up."""
    url, seconds = url_of(name, settings), settings.source_timeout_seconds
    engine, stop = DATABASES[url.get_backend_name()](url, seconds)
    try:
        connection = engine.connect()
    except DBAPIError:
        # The driver's own words name the host and the user.
        reason = (
            f"the database of TENFOLD_CONNECTIONS__{name.upper()} is out of reach or refuses us"
        )
        raise unreadable(name, reason) from None
    timer = Timer(seconds, getattr(connection.connection.driver_connection, stop))
    with connection:
        timer.start()
        try:
            yield connection
        finally:
            timer.cancel()
            timer.join()
