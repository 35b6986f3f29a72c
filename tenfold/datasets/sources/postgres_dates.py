"""Postgres's dates as a table holds them."""

from contextlib import suppress
from datetime import UTC
from typing import cast

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from sqlalchemy import Connection


def load_dates_in_utc(connection: Connection) -> None:
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    for name in ("date", "timestamp", "timestamptz"):
        driver.adapters.register_loader(name, _DateLoader)


class _DateLoader(Loader):
    """In UTC. Infinite dates, and others outside the years 1 to 9999, are missing."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        usual = psycopg.adapters.get_loader(oid, self.format)
        assert usual is not None
        self._load = usual(oid, context).load

    def load(self, data: Buffer) -> object:
        with suppress(psycopg.DataError, OverflowError):
            value = self._load(data)
            return value.astimezone(UTC) if getattr(value, "tzinfo", None) else value
        return None
