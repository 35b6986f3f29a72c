"""Logistic regression in shared passes."""

import numpy as np
import pytest
from scipy.optimize import minimize, rosen, rosen_der

from harness.tables import data_of
from tenfold.evaluation.engines.quick.lbfgs import Minimizer, is_usable
from tenfold.evaluation.engines.registry import REFIT, engine_named
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import (
    labels_of,
    ordinary,
    split_data,
    with_category,
    with_gaps,
)
from tests.evaluation.splitters.support import cv_of

pytestmark = pytest.mark.usefixtures("tiny_tables_are_served")
LOGISTIC = engine_named("logistic")
MODEL = {"estimator": "LogisticRegression", "grid": {"C": [0.01, 1, 100]}, "preprocess": SCALER}


def job_for(X, y, **changes):
    return job_of(data_of(X, y, "classification"), cv_of("kfold", n_splits=3), MODEL | changes)


def run_anyway(job):
    return [*LOGISTIC.run(job.context, job.candidates, job.every_fold)]


def test_values_of_c_that_are_slow_to_converge_are_left_to_refit():
    X, signal = ordinary(3_000, 30)
    X = (X - X.mean()) * np.geomspace(0.001, 0.5, 30)
    job = job_for(X, labels_of(signal), preprocess="none", grid={"C": [1e-4, 100]})
    (group,) = LOGISTIC.plan(job.context, job.candidates)
    assert group.candidates == job.candidates[:1]


def test_a_single_fit_is_left_to_refit(monkeypatch):
    monkeypatch.undo()
    X, signal = ordinary(13_000, 3)
    data = data_of(X, labels_of(signal), "classification")
    jobs = [job_of(data, cv_of("holdout"), MODEL | {"grid": {"C": Cs}}) for Cs in ([1], [1, 2, 3])]
    assert [len(LOGISTIC.plan(job.context, job.candidates)) for job in jobs] == [0, 1]


def test_the_minimizer_is_scipys():
    options = {"maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
    want = minimize(rosen, np.zeros(7), jac=rosen_der, method="L-BFGS-B", options=options)
    run = Minimizer(7, 1e-4, 100)
    while run.is_running:
        run.advance(rosen(run.point), rosen_der(run.point))
    assert (is_usable(), run.has_converged, run.iterations) == (True, True, want.nit)
    np.testing.assert_array_equal(run.point, want.x)


@pytest.mark.parametrize(
    ("classes", "class_weight", "split"),
    [(2, {"1": 4}, "bootstrap"), (3, "balanced", "groups"), (2, None, "kfold")],
)
def test_weights_gaps_and_categories(classes, class_weight, split):
    random, (X, signal) = np.random.default_rng(0), ordinary(9_300, 8)
    X, y = with_category(with_gaps(X, random), random), labels_of(signal, classes)
    data, cv = split_data(X, y, "classification", split, random.integers(0, 4, len(X)))
    model = MODEL | {"params": {"class_weight": class_weight}, "preprocess": "auto"}
    assert served_share(LOGISTIC, job_of(data, cv, model), folds=[0]) == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fit_has_the_same_bits_in_any_company(classes):
    X, signal = ordinary(9_300, 8)
    job = job_for(X, labels_of(signal, classes))
    for candidate, batches in answers_of(LOGISTIC, job).items():
        (alone,) = LOGISTIC.run(job.context, [candidate], np.array([1]))
        among = joined(batches).select(np.array([1]))
        np.testing.assert_array_equal(alone.test.decision, among.decision)


class TestDeclines:
    def test_a_fit_that_does_not_converge(self):
        X, signal = ordinary()
        assert not run_anyway(job_for(X, labels_of(signal), params={"max_iter": 2}))

    def test_a_fit_that_magnifies_rounding(self):
        X, signal = ordinary(400, 30)
        X = (X - X.mean()) * np.geomspace(0.01, 8, 30)
        changes = {"preprocess": "none", "params": {"max_iter": 10_000}, "grid": {"C": [100]}}
        job = job_for(X, labels_of(signal), **changes)
        assert not run_anyway(job)
        assert not any(
            each.warnings for each in REFIT.run(job.context, job.candidates, job.every_fold)
        )

    @pytest.mark.parametrize(("rows", "ranked_share"), [(300, 1), (309, 0)])
    def test_a_ranking_in_which_a_refit_may_break_a_tie(self, rows, ranked_share):
        X, signal = ordinary(rows, 2)
        job = job_for(X.gt(X.median()) * 1.0, labels_of(signal))
        assert served_share(LOGISTIC, job) == ranked_share
        assert served_share(LOGISTIC, job.but(metrics=["accuracy"])) == ranked_share
