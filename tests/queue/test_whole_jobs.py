"""Real jobs that meet an upgrade, a changed package or their timeout."""

from threading import Event

import pandas as pd
import pytest

from harness.in_process import InProcess
from harness.jobs import QUICK, noisy_table
from tenfold.db.tables import installations, jobs
from tenfold.evaluation.estimators import installed
from tenfold.jobs.documents import list_folds
from tenfold.jobs.external.posting import awaited_model, post_predictions
from tenfold.jobs.submission import submit
from tenfold.jobs.sweeper import sweep
from tenfold.queue.workers import report_alive
from tenfold.spec.request import JobRequest
from tenfold_workers.attempt import Attempt
from tests.queue.conftest import Queue

ANALYSED = {
    "models": [QUICK],
    "cv": {"method": "kfold", "n_splits": 3, "final_test_size": 0.2},
    "analyses": {"importance": {}, "learning_curve": {}},
}


class RealQueue(Queue):
    def __init__(self, folder, monkeypatch):
        super().__init__({"home": folder / "home", "allowed_uris": [str(folder)]})
        self.folder, self.monkeypatch, self.current = folder, monkeypatch, None
        noisy_table().to_csv(folder / "table.csv", index=False)
        self.upgrade("1")

    def upgrade(self, version):
        """The only worker is replaced by one whose libraries all have this version."""
        self.monkeypatch.setattr(installed, "_version", lambda _: version)
        if self.current:
            report_alive(self.deployment.database, self.current, seconds=-1)
            self.pass_time(installations.c.last_seen, 61)
        found = installed.installation()
        self.current = self.worker(names=found.names, **found.versions)
        self.process = InProcess(self.deployment)
        sweep(self.deployment)

    def post(self, **fields):
        dataset = {"uri": str(self.folder / "table.csv"), "target": "y"}
        job = submit(self.deployment, "a", JobRequest(dataset=dataset, cache=False, **fields))
        self.projects[job] = "a"
        return job

    def run(self, until=lambda claim: False):
        """Until nothing is ready, or `until` holds for a claim, which is then left running."""
        while (claim := self.claim(self.current)) and not until(claim):
            self.attempt(claim)
        return claim

    def attempt(self, claim):
        versions = self.current.installation.versions
        Attempt(self.deployment, claim, self.process, Event(), versions).run()

    def post_predictions(self, job, model):
        opened, candidate = awaited_model(self.deployment, "a", job, model)
        truth, path = noisy_table().y, self.folder / "posted.csv"
        tested = [(k, row) for k in range(opened.folds.count) for row in opened.folds.split(k)[1]]
        table = pd.DataFrame(tested, columns=["fold", "row"])
        table.assign(predicted=truth[table.row].to_numpy()).to_csv(path, index=False)
        post_predictions(self.deployment, opened, candidate, path)


@pytest.fixture
def real(tmp_path, monkeypatch):
    queue = RealQueue(tmp_path, monkeypatch)
    yield queue
    queue.deployment.database.engine.dispose()


def in_run(prefix):
    return lambda claim: claim.work and claim.work.run.name.startswith(prefix)


def scores(job):
    return job.results[0].scores, job.final_test


def test_an_upgrade_during_the_analyses_gives_the_same_job(real):
    calm = real.post(**ANALYSED)
    real.run()
    upgraded = real.post(**ANALYSED)
    real.attempt(real.run(until=in_run("learning_curve")))
    real.upgrade("2")
    real.run()
    calm, upgraded = real.job(calm), real.job(upgraded)
    assert (calm.versions["numpy"], upgraded.versions["numpy"]) == ("1", "2")
    assert scores(upgraded) == scores(calm)
    assert upgraded.analyses["importance"] == calm.analyses["importance"]
    assert len(list_folds(real.deployment, "a", upgraded.id, None, 99, None).items) == 3


def test_an_upgrade_keeps_predictions_whenever_they_were_posted(real):
    pytest.importorskip("lightgbm")
    external = ["scored", "queued", "meanwhile", "later"]
    models = [{"name": name, "external": True} for name in external]
    models += [{"estimator": "LGBMRegressor", "params": {"n_estimators": 2}}]
    job = real.post(models=models, metrics=["r2"], cv={"method": "kfold", "n_splits": 2})
    real.run()
    real.post_predictions(job, "scored")
    real.run()
    real.post_predictions(job, "queued")
    real.upgrade("2")
    real.post_predictions(job, "meanwhile")
    real.run()
    assert "predictions" in real.job(job).waiting_for
    real.post_predictions(job, "later")
    real.run()
    job = real.job(job)
    assert (job.error, job.versions["lightgbm"], job.progress.done) == (None, "2", 10)
    assert {each.model for each in job.results if each.scores["r2"].value == 1} == set(external)


@pytest.mark.parametrize("kind", ["prepare", "run"])
def test_a_package_that_changes_under_a_worker_fails_the_job(real, monkeypatch, kind):
    pytest.importorskip("lightgbm")
    job = real.post(models=[{"estimator": "LGBMRegressor", "params": {"n_estimators": 2}}])
    claim = real.run(until=lambda claim: claim.kind == kind)
    monkeypatch.setattr(installed, "_version", lambda name: "2" if name == "lightgbm" else "1")
    real.attempt(claim)
    real.run()
    job = real.job(job)
    assert "worker_changed" in [each.error.code for each in (job, *job.results)]
    assert job.progress.done == 0


def time_out(real, run):
    job = real.post(**ANALYSED, timeout_seconds=500)
    claim = real.run(until=in_run(run))
    real.pass_time(jobs.c.deadline, 501)
    sweep(real.deployment)
    real.attempt(claim)
    assert real.run(until=lambda claim: claim.kind == "run") is None
    return real.job(job)


def test_a_timeout_during_the_analyses_keeps_the_scores(real):
    calm = real.post(**ANALYSED)
    real.run()
    job = time_out(real, "learning_curve")
    assert job.status == "succeeded"
    assert scores(job) == scores(real.job(calm))
    assert job.model_dump()["analyses"]["learning_curve"]["error"]["code"] == "timeout"


@pytest.mark.parametrize("run", ["cross_validation", "final_test"])
def test_a_timeout_before_the_scores_are_whole_fails_the_job(real, run):
    assert time_out(real, run).error.code == "timeout"
