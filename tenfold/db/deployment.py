"""The parts that every operation on a job needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from tenfold.db.database import Database
from tenfold.settings import Settings
from tenfold.storage.store import Store


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    database: Database
    store: Store
    publish: Callable[[Sequence[int]], None]
    """Tells workers of these units. It may fail in silence: the sweeper sends them again."""
    isolate: Callable[..., Any] | None = None
    """Calls `(action, arguments, seconds)` in a process with limits. See `jobs.bounded`."""

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        """A transaction whose queued units are published once it has committed."""
        with self.database.writing() as connection:
            connection.info["queued"] = queued = list[int]()
            yield connection
        if queued:
            self.publish(queued)


def announce(connection: Connection, unit: int) -> None:
    connection.info["queued"].append(unit)
