"""The defaults and refusals that depend on the models, the method and the data together."""

import dataclasses

import numpy as np
import pyarrow as pa
import pytest

from harness.tables import frame_of, table_of
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.core.target import classes_of
from tenfold.evaluation.validation.models import model_findings
from tenfold.evaluation.validation.resolve import load_rows, resolve
from tenfold.spec.request import JobRequest
from tests.evaluation.support import nested, refusal

TABLE = table_of(frame_of(np.arange(80.0).reshape(40, 2), np.arange(40) % 2))


def resolved(model, roles=(), **fields):
    dataset = {"id": "any", "target": "y", **dict(roles)}
    request = JobRequest.model_validate({"dataset": dataset, "models": [model], **fields})
    return resolve(request, TABLE)[:2]


def tuned(cv=None):
    return nested("LogisticRegression") | {"tune": {"grid": {"C": [1, 2]}, "cv": cv}}


@pytest.mark.parametrize(("voting", "first"), [("soft", "roc_auc"), ("hard", "balanced_accuracy")])
def test_default_metrics_suit_what_the_models_give(voting, first):
    model = nested("VotingClassifier", estimators=[nested("GaussianNB")], voting=voting)
    assert resolved(model)[0].metrics[0] == first


@pytest.mark.parametrize(
    ("roles", "outer", "inner"),
    [
        ({}, "kfold", "stratified_kfold"),
        ({}, "time_series", "time_series"),
        ({"time": "x0"}, "holdout", "time_series"),
    ],
)
def test_tuning_follows_time_where_the_job_does(roles, outer, inner):
    request, data = resolved(tuned(), roles, cv={"method": outer})
    assert request.models[0].tune.cv.method == inner
    assert model_findings(request.models, data) == []


@pytest.mark.parametrize(("roles", "method"), [({}, "time_series"), ({"time": "x0"}, "auto")])
def test_tuning_and_early_stopping_keep_the_jobs_gap(roles, method):
    request, data = resolved(tuned(), roles, cv={"method": method, "gap": 2})
    assert request.models[0].tune.cv.gap == data.gap == 2


@pytest.mark.parametrize(
    ("roles", "cv"),
    [
        ({}, {}),
        ({}, {"method": "time_series", "gap": 1}),
        ({}, {"method": "kfold", "keep_copies_together": True}),
        ({"group": "x0", "weight": "x1", "features": ["x1"]}, {}),
        ({"time": "x0"}, {}),
        ({"time": "x0"}, {"gap": 2, "final_test_size": 4}),
        ({"time": "x0"}, {"method": "holdout"}),
    ],
)
def test_the_process_that_resolves_a_job_has_the_rows_that_the_others_load(roles, cv):
    request, data = resolved(nested("GaussianNB"), roles, cv=cv)
    loaded = load_rows(JobRequest.model_validate(request.to_json()), TABLE)
    for name in {each.name for each in dataclasses.fields(data)} - {"features", "memo"}:
        np.testing.assert_equal(getattr(data, name), getattr(loaded, name), name)


def test_tuning_dated_rows_at_random_is_a_finding():
    request, data = resolved(tuned({"method": "kfold"}), {"time": "x0"})
    (finding,) = model_findings(request.models, data)
    assert finding.code == "inner_split_ignores_groups"


def test_a_metric_that_inner_folds_cannot_give_is_refused_before_any_fit():
    problem = refusal(resolved, tuned({"method": "leave_one_out"}))
    assert (problem.code, problem.errors[0].pointer) == ("metric_needs_pairs", "/models/0/tune/cv")


@pytest.mark.parametrize(("test_size", "first"), [(1, "balanced_accuracy"), (2, "roc_auc")])
def test_default_metrics_suit_the_size_of_the_test_folds(test_size, first):
    cv = {"method": "time_series", "test_size": test_size}
    assert resolved(nested("GaussianNB"), cv=cv)[0].metrics[0] == first


@pytest.mark.parametrize(("label", "kind"), [(1e18, pa.int64()), (1e19, pa.float64())])
def test_whole_labels_stay_floats_past_the_largest_integer(label, kind):
    target = Column.of(table_of(frame_of(np.zeros((2, 1)), [0, label])), "y")
    assert pa.array(classes_of(target)).type == kind
