"""The one clock that every host reads: the database's."""

from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from tenfold.db.columns import Moment

POSTGRES_NOW = select(func.statement_timestamp(type_=Moment))


def database_now(connection: Connection) -> datetime:
    if connection.dialect.name == "sqlite":  # It runs in this process.
        return datetime.now(UTC)
    return connection.execute(POSTGRES_NOW).scalar_one()
