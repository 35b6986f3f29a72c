"""Column types and SQL functions that mean the same on Postgres and SQLite."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, Integer, TypeDecorator
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from tenfold.spec.request import JobRequest

# SQLite numbers rows by itself only in a column of type INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")
Json = JSON(none_as_null=True)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Request(TypeDecorator[JobRequest]):
    """A job's request: JSON in the database, and typed everywhere else."""

    impl = JSON
    cache_ok = True

    def process_bind_param(self, value: JobRequest | None, dialect: Dialect) -> Any:
        return value and value.to_json()

    def process_result_value(self, value: Any, dialect: Dialect) -> JobRequest | None:
        return None if value is None else JobRequest.model_validate(value)


class Clock(FunctionElement[float]):
    """Unix seconds by the database's clock, so that leases do not depend on hosts agreeing."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "postgresql")
def _postgres_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


def now() -> datetime:
    return datetime.now(UTC)
