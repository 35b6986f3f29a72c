"""Which workers are alive, in which pools, and what each has installed."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from socket import gethostname
from uuid import uuid4

from sqlalchemy import Connection, and_, bindparam, delete, func, select, update

from tenfold.db.columns import Clock
from tenfold.db.database import Database, upsert
from tenfold.db.tables import installations, units, workers
from tenfold.queue import needs
from tenfold.spec.installation import Installation, Pool, PoolInstallation

REMEMBERED_SECONDS = 30 * 86400
ALIVE = workers.c.alive_until > Clock()
_slots = select(func.coalesce(func.sum(workers.c.slots), 0)).where(ALIVE)
_has_it = and_(
    workers.c.pool == installations.c.pool, workers.c.installation == installations.c.digest
)
_REMEMBERED = installations.c.last_seen > Clock() - REMEMBERED_SECONDS
_SLOTS_THAT_HAVE_IT = _slots.where(_has_it).scalar_subquery().label("slots")
_SEEN = select(
    installations.c.provides, Clock() - installations.c.last_seen, _SLOTS_THAT_HAVE_IT
).where(installations.c.pool == bindparam("pool"), _REMEMBERED)


@dataclass(frozen=True)
class WorkerInfo:
    pool: str
    slots: int
    installation: Installation
    id: str = field(default_factory=lambda: f"{gethostname()}/{uuid4().hex}")

    @cached_property
    def provides(self) -> needs.Words:
        return needs.words(self.installation.names, self.installation.versions)

    @cached_property
    def digest(self) -> str:
        return sha256(self.installation.model_dump_json().encode()).hexdigest()


@dataclass(frozen=True)
class Seen:
    """One installation in a pool."""

    provides: needs.Words
    seconds_ago: float
    live_slots: int


def seen_in(connection: Connection, pool: str) -> list[Seen]:
    found = connection.execute(_SEEN, {"pool": pool})
    return [Seen(needs.from_text(provides), ago, slots) for provides, ago, slots in found]


def names_offered(connection: Connection, pool: str) -> needs.Words:
    """The boosters and plugins that some worker of the pool has, or lately had."""
    provided = frozenset[str]().union(*(each.provides for each in seen_in(connection, pool)))
    return needs.without_versions(provided)


def list_pools(database: Database) -> list[Pool]:
    count = select(func.count()).where(ALIVE, _has_it).scalar_subquery().label("live")
    query = select(*installations.c["pool", "report"], count, _SLOTS_THAT_HAVE_IT)
    query = query.where(_REMEMBERED).order_by(installations.c.last_seen.desc())
    pools: dict[str, list[PoolInstallation]] = {}
    with database.reading() as connection:
        for row in connection.execute(query):
            found = PoolInstallation(**row.report, workers=row.live, slots=row.slots)
            pools.setdefault(row.pool, []).append(found)
    return [Pool(name=name, installations=pools[name]) for name in sorted(pools)]


def host_has_worker(database: Database) -> bool:
    here = workers.c.id.startswith(f"{gethostname()}/", autoescape=True)
    healthy = select(workers.c.id).where(here, ALIVE, workers.c.hears_broker)
    with database.reading() as connection:
        return connection.execute(healthy).first() is not None


def report_alive(
    database: Database, worker: WorkerInfo, seconds: float, hears_broker: bool = True
) -> None:
    """Counts the worker for this many seconds more. With 0, it signs off."""
    state = {"alive_until": Clock() + seconds, "hears_broker": hears_broker}
    key = {"pool": worker.pool, "digest": worker.digest}
    with database.writing() as connection:
        row = upsert(connection, workers).values(
            id=worker.id, slots=worker.slots, pool=worker.pool, installation=worker.digest, **state
        )
        connection.execute(row.on_conflict_do_update(index_elements=["id"], set_=state))
        seen = update(installations).filter_by(**key).values(last_seen=Clock())
        if not connection.execute(seen).rowcount:
            connection.execute(delete(installations).where(~_REMEMBERED))
            new = upsert(connection, installations).values(
                **key,
                provides=needs.to_text(worker.provides),
                report=worker.installation.model_dump(mode="json"),
                last_seen=Clock(),
            )
            connection.execute(new.on_conflict_do_nothing())


def forget_workers(database: Database) -> None:
    """For the one process that holds an embedded database: whoever held a lease is dead."""
    with database.writing() as connection:
        connection.execute(delete(workers))
        connection.execute(delete(installations))
        connection.execute(update(units).where(units.c.state == "running").values(due=0))
