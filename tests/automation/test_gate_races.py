"""A reference that changes between a verdict and its commit."""

from dataclasses import replace
from threading import Event

import pytest
from sqlalchemy import select

from harness.jobs import churn_table
from tenfold.db.tables import jobs, units
from tenfold.execution.workspace import Workspace
from tenfold.jobs.documents import get_job
from tenfold.jobs.ending import delete_job
from tenfold.jobs.submission import submit
from tenfold.queue.leases import claim
from tenfold.settings import Settings
from tenfold.spec.request import JobRequest
from tenfold_migrations import migrate
from tenfold_workers.attempt import Attempt
from tenfold_workers.broker import connect
from tenfold_workers.fit_loop import STEPS


class Worker:
    """Runs a job's units in this process, and lets a test act just after the first verdict."""

    def __init__(self, deployment, path):
        self.deployment, self.path = deployment, path
        self.workspace = Workspace(deployment.settings)
        self.after_verdict = []

    def call(self, step, *arguments, **_):
        answer = STEPS[step](self.workspace, *arguments)
        if step == "judge" and self.after_verdict:
            self.after_verdict.pop()()
        return answer

    def run(self, estimator, reference="previous"):
        request = JobRequest(
            dataset={"uri": str(self.path), "target": "churned"},
            models=[{"estimator": estimator}],
            labels={"project": "churn"},
            gate=[{"metric": "roc_auc", "not_worse_than": reference}],
        )
        job_id = submit(self.deployment, "p", request)
        queued = select(units.c.id).join(jobs).where(jobs.c.id == job_id, units.c.state == "queued")
        while not (document := get_job(self.deployment, "p", job_id)).finished:
            with self.deployment.database.reading() as connection:
                unit = connection.scalars(queued.limit(1)).one()
            Attempt(self.deployment, claim(self.deployment, unit, 1), self, Event()).run()
        return document.parsed()


@pytest.fixture
def worker(settings, tmp_path):
    churn_table().to_csv(path := tmp_path / "churn.csv", index=False)
    deployment = connect(Settings(**settings, allowed_uris=[str(tmp_path)]))[0]
    migrate(deployment.database)
    yield Worker(replace(deployment, publish=list), path)
    deployment.database.engine.dispose()


def test_a_job_that_passes_meanwhile_becomes_the_reference(worker):
    worker.after_verdict.append(lambda: worker.run("GaussianNB"))
    [check] = worker.run("DummyClassifier").gate.checks
    assert (check.passed, check.reference.model) == (False, "GaussianNB")
    assert check.reference.paired


def test_a_reference_deleted_meanwhile_is_not_used(worker):
    first, second = worker.run("GaussianNB"), worker.run("GaussianNB")
    worker.after_verdict.append(lambda: delete_job(worker.deployment, "p", second.id))
    assert worker.run("GaussianNB").gate.checks[0].reference.job_id == first.id

    worker.after_verdict.append(lambda: delete_job(worker.deployment, "p", first.id))
    [check] = worker.run("GaussianNB", first.id).gate.checks
    assert (check.passed, check.reference) == (False, None)
