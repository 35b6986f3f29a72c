"""Freeing what is no longer wanted. Any process may run it."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select

from tenfold.db.columns import Clock, now
from tenfold.db.deployment import Deployment
from tenfold.db.tables import datasets, jobs, trash, workers
from tenfold.jobs.datasets import delete_dataset, free_unused
from tenfold.jobs.ending import delete_job
from tenfold.queue.workers import ALIVE
from tenfold.spec.problem import TenfoldError


def tidy(deployment: Deployment) -> None:
    """Free what deletes left behind, and what has passed its retention."""
    with deployment.changing() as connection:
        connection.execute(delete(workers).where(~ALIVE))
        folders = connection.scalars(select(trash.c.folder).where(trash.c.due < Clock())).all()
    for folder in folders:
        deployment.store.remove(folder)
        with deployment.changing() as connection:
            connection.execute(delete(trash).filter_by(folder=folder))
    if deployment.settings.retention_days is not None:
        _apply_retention(deployment, timedelta(days=deployment.settings.retention_days))
    free_unused(deployment)


def _apply_retention(deployment: Deployment, age: timedelta) -> None:
    old_jobs = select(*jobs.c["project", "id"]).where(jobs.c.finished_at < now() - age)
    old_uploads = select(*datasets.c["project", "id"]).where(
        datasets.c.state == "uploaded",
        datasets.c.created_at < now() - age,
        ~select(jobs.c.seq).where(jobs.c.dataset == datasets.c.seq).exists(),
    )
    for old, remove in ((old_jobs, delete_job), (old_uploads, delete_dataset)):
        with deployment.database.reading() as connection:
            found = connection.execute(old.limit(1000)).all()
        for project, id_ in found:
            with suppress(TenfoldError):  # Another process got there first.
                remove(deployment, project, id_)
