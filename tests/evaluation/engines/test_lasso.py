"""Lasso and elastic net from sums of products."""

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.engines.registry import REFIT, engine_named
from tests.evaluation.engines.support import SCALER, answers_of, job_of, served_share
from tests.evaluation.engines.tables import SPLITS, ordinary, split_data, with_category, with_gaps
from tests.evaluation.splitters.support import cv_of

LINEAR = engine_named("linear")
ONE_HOT = {"handle_unknown": "ignore", "sparse_output": False}


def correlated():
    """Coordinate descent stops far from the solution, at a point that the columns' order sets."""
    X, signal = ordinary(100, 5)
    return X + X.sum(axis=1).to_numpy()[:, None], signal


@pytest.mark.parametrize("split", [each for each in SPLITS if "leave" not in each])
def test_every_split_with_weights_gaps_and_categories(split):
    random, (X, y) = np.random.default_rng(0), correlated()
    X = with_category(with_gaps(X, random), random)
    data, cv = split_data(X, y, "regression", split, random.uniform(0.2, 5, len(X)))
    model = {"estimator": "ElasticNet", "grid": {"alpha": [0.01, 0.3]}}
    assert served_share(LINEAR, job_of(data, cv, model, train_scores=True)) == 1


def test_columns_are_swept_in_the_order_that_the_steps_leave_them():
    X, y = correlated()
    X = with_category(X, np.random.default_rng(0))[["x3", "kind", "x0", "x4", "x1", "x2"]]
    steps = [
        {"transformer": "OneHotEncoder", "params": ONE_HOT, "columns": ["kind"]},
        {"transformer": "StandardScaler", "columns": ["x2", "x0"]},
    ]
    model = {"estimator": "Lasso", "params": {"alpha": 0.01}, "preprocess": steps}
    assert served_share(LINEAR, job_of(data_of(X, y, "regression"), cv_of("kfold"), model)) == 1


def test_only_the_folds_asked_for_warn_and_in_scikit_learns_words():
    X, y = correlated()
    data = data_of(X, y, "regression", weight=np.arange(1.0, 101))
    model = {"estimator": "Lasso", "params": {"alpha": 0.01, "max_iter": 2}, "preprocess": SCALER}
    job = job_of(data, cv_of("kfold"), model)
    ((ours,),), ((refit,),) = (answers_of(each, job, [3]).values() for each in (LINEAR, REFIT))
    assert list(ours.warnings) == list(refit.warnings) != []


@pytest.mark.parametrize("params", [{"selection": "random"}, {"alpha": 0}, {"tol": 0}])
def test_what_is_refitted(params):
    data = data_of(*ordinary(), "regression")
    job = job_of(data, cv_of("kfold"), {"estimator": "Lasso", "params": params})
    assert not LINEAR.plan(job.context, job.candidates)


def test_a_penalty_that_is_lost_in_rounding_is_declined():
    """A refit never finds that it has converged, and warns."""
    X, y = ordinary()
    model = {"estimator": "Lasso", "params": {"alpha": 1e-4}, "preprocess": "none"}
    job = job_of(data_of(X.assign(x1=X.x1 * 1e20), y, "regression"), cv_of("kfold"), model)
    assert LINEAR.plan(job.context, job.candidates)
    assert not answers_of(LINEAR, job)
