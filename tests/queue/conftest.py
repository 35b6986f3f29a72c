from dataclasses import replace

import pytest
from sqlalchemy import update

from tenfold.execution.messages import NewRun, Prepared, UnitOutput
from tenfold.jobs import commits
from tenfold.jobs.admission import Idempotency, add_job
from tenfold.jobs.documents import get_job
from tenfold.queue.leases import claim_next
from tenfold.queue.work import EXTERNAL, PendingWork, RunRef
from tenfold.queue.workers import WorkerInfo, report_alive
from tenfold.settings import Settings
from tenfold.spec.dataset import Snapshot
from tenfold.spec.installation import Installation
from tenfold.spec.job import Outcome
from tenfold.spec.request import JobRequest
from tenfold_migrations import migrate
from tenfold_workers.broker import connect

SNAPSHOT = Snapshot.model_construct(key="k", sha256="0" * 64, rows=9, columns=[], read=None)


class Queue:
    """The queue's own rules, with units that only say how long they took."""

    def __init__(self, settings):
        self.woken, self.folds, self.projects = [], {}, {}
        self.deployment = replace(connect(Settings(**settings))[0], publish=self.woken.extend)
        migrate(self.deployment.database)

    def worker(self, slots=1, pool="default", names=(), **versions):
        worker = WorkerInfo(pool, slots, Installation(versions=versions, names=list(names)))
        report_alive(self.deployment.database, worker, seconds=600)
        return worker

    def post(self, project="a", folds=1, **fields):
        request = JobRequest(dataset={"uri": "unread.csv", "target": "y"}, **fields)
        with self.deployment.changing() as connection:
            job_id = add_job(connection, project, request, Idempotency.of(None, request))
        self.folds[job_id], self.projects[job_id] = folds, project
        return job_id

    def claim(self, worker):
        return claim_next(self.deployment, worker)

    def finish(self, claim, worker, seconds=0.01):
        claim = replace(claim, claimed_at=claim.claimed_at + claim.seconds_held - seconds)
        if claim.kind == "run":
            commits.commit_folds(self.deployment, claim, UnitOutput())
        elif claim.kind == "advance":
            commits.commit_outcome(self.deployment, claim, Outcome())
        else:
            job = commits.commit_snapshot(self.deployment, claim, SNAPSHOT)
            folds = self.folds[job.id]
            runs = [NewRun(RunRef(), folds, {0: "key"}, [[0, folds]])]
            engine = EXTERNAL if any(each.external for each in job.request.models) else "refit"
            prepared = Prepared(job, worker.installation.versions, folds, ["m"], runs)
            work = [PendingWork(engine, [0], [[0, folds]], 1)]
            commits.commit_runs(self.deployment, claim, runs, work, prepared)

    def step(self, worker, seconds=0.01):
        claim = self.claim(worker)
        self.finish(claim, worker, seconds)
        return claim

    def job(self, job_id):
        return get_job(self.deployment, self.projects[job_id], job_id).parsed()

    def pass_time(self, column, seconds):
        with self.deployment.changing() as connection:
            connection.execute(update(column.table).values({column: column - seconds}))


@pytest.fixture
def queue(settings, monkeypatch):
    monkeypatch.setattr("tenfold.jobs.datasets.snapshot_exists", lambda *_: True)
    queue = Queue(settings)
    yield queue
    queue.deployment.database.engine.dispose()
