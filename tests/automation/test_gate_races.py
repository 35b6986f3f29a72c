"""A reference that changes between a verdict and its commit."""

import pytest

from harness.in_process import in_process
from harness.jobs import churn_table
from tenfold.jobs.ending import delete_job
from tenfold_workers.steps import JudgeGate


class Worker:
    """Runs gated jobs, and lets a test act just after the first verdict."""

    def __init__(self, runner, path):
        self.runner, self.deployment, self.path = runner, runner.deployment, path
        self.after_verdict = []
        runner.after_step = self._after_step

    def _after_step(self, step):
        if isinstance(step, JudgeGate) and self.after_verdict:
            self.after_verdict.pop()()

    def run(self, estimator, reference="previous"):
        return self.runner.run(
            dataset={"uri": str(self.path), "target": "churned"},
            models=[{"estimator": estimator}],
            labels={"project": "churn"},
            gate=[{"metric": "roc_auc", "not_worse_than": reference}],
        )


@pytest.fixture
def worker(settings, tmp_path):
    churn_table().to_csv(path := tmp_path / "churn.csv", index=False)
    with in_process(**settings, allowed_uris=[str(tmp_path)]) as runner:
        yield Worker(runner, path)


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
