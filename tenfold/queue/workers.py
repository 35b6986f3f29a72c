"""Which workers are alive."""

from socket import gethostname
from uuid import uuid4

from sqlalchemy import delete, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.database import Database, upsert
from tenfold.db.tables import units, workers

ALIVE = workers.c.alive_until > Clock()
LIVE_SLOTS = select(func.coalesce(func.sum(workers.c.slots), 0)).where(ALIVE).scalar_subquery()


def new_worker_id() -> str:
    return f"{gethostname()}/{uuid4().hex}"


def host_has_worker(database: Database) -> bool:
    here = workers.c.id.startswith(f"{gethostname()}/", autoescape=True)
    with database.reading() as connection:
        return connection.execute(select(workers.c.id).where(here, ALIVE)).first() is not None


def report_alive(database: Database, worker: str, slots: int, seconds: float) -> None:
    """Counts the worker for this many seconds more. With 0, it signs off."""
    until = {"alive_until": Clock() + seconds}
    with database.writing() as connection:
        row = upsert(connection, workers).values(id=worker, slots=slots, **until)
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=until))


def forget_workers(database: Database) -> None:
    """For the one process that holds an embedded database: whoever held a lease is dead."""
    with database.writing() as connection:
        connection.execute(delete(workers))
        connection.execute(update(units).values(due=0))
