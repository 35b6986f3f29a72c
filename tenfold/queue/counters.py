"""Running totals and current levels, for monitoring."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from tenfold.db.database import Database, upsert
from tenfold.db.tables import counters, installations, jobs, units, workers
from tenfold.queue.workers import ALIVE

FOLD_SECONDS_BOUNDS = (0.001, 0.01, 0.05, 0.2, 1.0, 5.0, 30.0, 300.0, 3600.0, float("inf"))
Increments = Mapping[tuple[str, str], float]
UNFINISHED_JOBS = select(func.count()).select_from(jobs).where(jobs.c.finished_at.is_(None))
# Reported as 0 before their first event, which Prometheus's `increase` would otherwise miss.
KNOWN_LABELS = {
    "jobs_ended": ("succeeded", "failed", "cancelled"),
    "gates_failed": ("",),
    "store_delete_failures": ("",),
    "retries": (
        *("fit_crashed", "fold_timeout", "out_of_memory", "fit_killed", "worker_lost"),
        *("store_unavailable", "store_file_missing", "database_error", "shutdown"),
        *("unreadable_file", "versions_changed"),
    ),
}


def job_ended(status: str, failed_gate: bool) -> Increments:
    return {("jobs_ended", status): 1} | ({("gates_failed", ""): 1} if failed_gate else {})


def fold_times(fit_seconds: list[float]) -> Increments:
    buckets = Counter(bisect_left(FOLD_SECONDS_BOUNDS, seconds) for seconds in fit_seconds)
    counts = {("folds_within", str(FOLD_SECONDS_BOUNDS[at])): n for at, n in buckets.items()}
    return {**counts, ("fold_seconds", ""): sum(fit_seconds)}


def add(connection: Connection, increments: Increments) -> None:
    """Call it last in a transaction: every job shares these rows, and their locks."""
    insert = upsert(connection, counters)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=counters.primary_key,
            set_={"value": counters.c.value + insert.excluded.value},
        ),
        [{"name": k[0], "label": k[1], "value": value} for k, value in sorted(increments.items())],
    )


@dataclass(frozen=True)
class Readings:
    totals: Mapping[str, Mapping[str, float]]
    unfinished_jobs: int
    units: Mapping[str, int]
    worker_slots: list[int]
    pool_units: Mapping[str, int]


def read(database: Database) -> Readings:
    totals: dict[str, dict[str, float]] = defaultdict(dict)
    totals |= {name: dict.fromkeys(labels, 0.0) for name, labels in KNOWN_LABELS.items()}
    by_state = select(units.c.state, func.count()).group_by(units.c.state)
    by_pool = select(jobs.c.pool, func.count()).select_from(units.join(jobs)).group_by(jobs.c.pool)
    by_pool = by_pool.where(units.c.state.in_(["queued", "running"]))
    with database.reading() as connection:
        known_pools = dict.fromkeys(connection.scalars(select(installations.c.pool)), 0)
        for name, label, value in connection.execute(select(counters)):
            totals[name][label] = value
        return Readings(
            totals,
            connection.execute(UNFINISHED_JOBS).scalar_one(),
            dict(connection.execute(by_state).all()),
            list(connection.scalars(select(workers.c.slots).where(ALIVE))),
            known_pools | dict(connection.execute(by_pool).all()),
        )
