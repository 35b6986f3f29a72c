"""Freeing what is no longer wanted. Any process may run it."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from random import sample

from sqlalchemy import delete, select

from tenfold.db.columns import Clock
from tenfold.db.database import upsert
from tenfold.db.deployment import Deployment
from tenfold.db.tables import datasets, snapshots, trash, workers
from tenfold.jobs.datasets import UNUSED, free_if_unrecorded, free_if_unused
from tenfold.jobs.retention import apply_retention
from tenfold.queue import counters
from tenfold.queue.workers import ALIVE
from tenfold.spec.problem import TenfoldError

# How long a snapshot's writer has to record it. One that is slower is told to try again.
UNRECORDED_SECONDS = 3600
FAILURES_PER_ROUND = 10


def tidy(deployment: Deployment) -> None:
    """Raises if the store has kept something, which the next round tries again."""
    with deployment.changing() as connection:
        connection.execute(delete(workers).where(~ALIVE))
    apply_retention(deployment)
    deployment.store.clear_abandoned()
    failures = []
    for free in _to_free(deployment):
        try:
            free()
        except TenfoldError as error:
            failures.append(error)
            if len(failures) == FAILURES_PER_ROUND:
                break
    if failures:
        with deployment.changing() as connection:
            counters.add(connection, {("store_delete_failures", ""): len(failures)})
        raise failures[0]


def _to_free(deployment: Deployment) -> list[Callable[[], None]]:
    with deployment.database.reading() as connection:
        due = connection.scalars(select(trash.c.folder).where(trash.c.due < Clock())).all()
        unused = connection.scalars(select(datasets.c.seq).where(UNUSED)).all()
    chores: list[Callable[[], None]] = [partial(_review_provisional, deployment)]
    chores += [partial(_empty_trash, deployment, key) for key in due]
    chores += [partial(free_if_unused, deployment, seq) for seq in unused]
    # So that files which can never be deleted do not always come before the others.
    return sample(chores, len(chores))


def _review_provisional(deployment: Deployment) -> None:
    """Only a file that its writer noted is ever freed for want of a row.

    To go by a listing would empty the store of anyone who restored an older database beside it.
    """
    for file in deployment.store.provisional_keys():
        with deployment.changing() as connection:
            recorded = select(snapshots.c.key).filter_by(key=PurePosixPath(file).stem)
            if connection.scalar(recorded) is None:
                due = Clock() + UNRECORDED_SECONDS
                later = upsert(connection, trash).values(folder=file, due=due)
                connection.execute(later.on_conflict_do_nothing())
        deployment.store.settle(file)


def _empty_trash(deployment: Deployment, key: str) -> None:
    if key.startswith("snapshots/"):
        free_if_unrecorded(deployment, PurePosixPath(key).stem)
    else:
        deployment.store.remove(key)
    with deployment.changing() as connection:
        connection.execute(delete(trash).where(trash.c.folder == key, trash.c.due < Clock()))
