"""A deployment whose units run in the calling process, where a test can reach into them."""

from contextlib import contextmanager
from dataclasses import replace
from threading import Event

from sqlalchemy import select

from tenfold.db.tables import jobs, units
from tenfold.execution.workspace import Workspace
from tenfold.jobs.documents import get_job
from tenfold.jobs.submission import submit
from tenfold.queue.leases import claim_from
from tenfold.settings import Settings
from tenfold.spec.request import JobRequest
from tenfold_migrations import migrate
from tenfold_workers.attempt import Attempt
from tenfold_workers.broker import connect

PROJECT = "p"


class InProcess:
    """Stands in for a fit process. `after_step` is called with each step that has run."""

    def __init__(self, deployment):
        self.deployment, self.workspace = deployment, Workspace(deployment.settings)
        self.after_step = lambda step: None
        self.slots = 1  # That work is cut for. Units still run one at a time.

    def call(self, step, *_):
        answer = step.run(self.workspace)
        self.after_step(step)
        return answer

    def run(self, **request):
        job_id = submit(self.deployment, PROJECT, JobRequest(**request))
        queued = select(units.c.job).join(jobs).where(jobs.c.id == job_id)
        while not (document := get_job(self.deployment, PROJECT, job_id)).finished:
            with self.deployment.database.reading() as connection:
                job = connection.scalars(queued.limit(1)).one()
            claim = replace(claim_from(self.deployment, job, 1), slots=self.slots)
            Attempt(self.deployment, claim, self, Event()).run()
        return document.parsed()


@contextmanager
def in_process(**settings):
    deployment = connect(Settings(**settings))[0]
    migrate(deployment.database)
    yield InProcess(replace(deployment, publish=list))
    deployment.database.engine.dispose()
