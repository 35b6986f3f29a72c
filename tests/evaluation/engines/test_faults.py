"""A fault in what a job can do without costs it no result."""

from types import SimpleNamespace

import pytest
from sklearn.dummy import DummyRegressor

from harness.tables import data_of, table_of
from tenfold.evaluation.analyses import job_findings
from tenfold.evaluation.engines.linear.engine import SumsStrategy
from tenfold.evaluation.engines.registry import assign, engine_named
from tenfold.evaluation.engines.runner import run_unit
from tenfold.evaluation.validation.auto_split.choosing import SplitChoice
from tenfold.spec.request import JobRequest
from tests.evaluation.engines.support import job_of
from tests.evaluation.engines.tables import ordinary
from tests.evaluation.splitters.support import cv_of

X, Y = ordinary()


def job_for(**model):
    return job_of(data_of(X, Y, "regression"), cv_of("kfold"), model)


def run(engine, job):
    return run_unit(engine_named(engine), job.context, job.candidates, job.every_fold)


def broken(*_, **__):
    raise ValueError("no good \udc80")


def test_a_model_that_an_engine_cannot_plan_for_is_refitted():
    job = job_for(estimator="Ridge", params={"alpha": 10**400})
    with pytest.warns(RuntimeWarning, match="linear engine failed"):
        assert [engine.name for engine, _ in assign(job.context, job.candidates)] == ["refit"]


def test_an_engine_that_raises_declines_its_folds(monkeypatch):
    monkeypatch.setattr(SumsStrategy, "predict", broken)
    with pytest.warns(RuntimeWarning, match="linear engine failed"):
        result = run("linear", job_for(estimator="Ridge"))
    assert (result.reached, result.scored, result.failures) == (5, {}, {})


def test_an_error_with_a_lone_surrogate_can_be_stored(monkeypatch):
    monkeypatch.setattr(DummyRegressor, "fit", broken)
    failure = run("refit", job_for(estimator="DummyRegressor")).failures[0]
    assert failure.message.encode() == rb"ValueError: no good \udc80"


def test_checks_that_raise_become_a_finding(monkeypatch):
    monkeypatch.setattr(job_findings, "data_findings", broken)
    context = job_for(estimator="Ridge").context
    job = SimpleNamespace(
        request=JobRequest.model_validate({"dataset": {"id": "any", "target": "y"}}),
        table=table_of(X),
        data=context.data,
        all_data=context.data,
        folds=context.folds,
        split_choice=SplitChoice(),
    )
    with pytest.warns(RuntimeWarning, match="no good"):
        assert [each.code for each in job_findings.job_findings(job, [])] == ["checks_failed"]
