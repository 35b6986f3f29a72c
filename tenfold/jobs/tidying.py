"""Freeing what is no longer wanted. Any process may run it."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from random import sample

from sqlalchemy import delete, exists, select

from tenfold.datasets.snapshots import snapshot_store_key
from tenfold.db.columns import Clock
from tenfold.db.database import upsert
from tenfold.db.deployment import Deployment
from tenfold.db.tables import datasets, jobs, snapshots, trash, workers
from tenfold.jobs.datasets import UNUSED, free_if_unrecorded, free_if_unused
from tenfold.jobs.retention import apply_retention
from tenfold.queue import counters
from tenfold.queue.workers import ALIVE
from tenfold.spec.problem import TenfoldError
from tenfold.storage.store import NOTES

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
    """Only a file that its writer noted, and nobody has settled, is freed for want of a row.

    To go by a listing would empty a store that an older database, or a second one, is pointed at.
    """
    for note in deployment.store.listing(NOTES):
        with deployment.changing() as connection:
            recorded = select(snapshots.c.key).filter_by(key=PurePosixPath(note).stem)
            if connection.scalar(recorded) is None:
                due = Clock() + UNRECORDED_SECONDS
                later = upsert(connection, trash).values(folder=note, due=due)
                connection.execute(later.on_conflict_do_nothing())
                continue
            connection.execute(delete(trash).filter_by(folder=note))
        deployment.store.remove(note)


def _empty_trash(deployment: Deployment, key: str) -> None:
    """The key is a snapshot's, the note on a provisional snapshot, or a job's folder."""
    name, store = PurePosixPath(key).stem, deployment.store
    if key == snapshot_store_key(name):
        free_if_unrecorded(deployment, name)
        return
    if key.startswith(NOTES) and store.exists(key):
        free_if_unrecorded(deployment, name)
    with deployment.database.reading() as connection:
        # A restore may have brought the job back since the list was read.
        is_back = exists().where(jobs.c.id == name)
        is_trash = connection.scalar(select(trash.c.folder).filter_by(folder=key).where(~is_back))
    if is_trash:
        store.remove(key)
    with deployment.changing() as connection:
        connection.execute(delete(trash).where(trash.c.folder == key, trash.c.due < Clock()))
