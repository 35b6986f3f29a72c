"""Nested cross-validation against GridSearchCV inside cross_validate."""

import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RandomizedSearchCV,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from harness.tables import data_of
from tenfold.evaluation.core.grids import choices_of
from tenfold.evaluation.engines import tuning
from tenfold.evaluation.engines.base import Failure
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.registry import UNTUNED, assign
from tenfold.evaluation.engines.tuning import TuningEngine
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.spec.models import Tune
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined
from tests.evaluation.engines.tables import labels_of, ordinary
from tests.evaluation.splitters.support import cv_of

OUTER = cv_of("kfold", n_splits=3)
INNER = {"method": "kfold", "n_splits": 3, "seed": 4}
ALPHAS = {"alpha": [0.01, 1, 3, 10, 30, 1000]}


def tuned(estimator, grid, cv=INNER, **tune):
    return {"estimator": estimator, "preprocess": SCALER, "tune": {"grid": grid, "cv": cv, **tune}}


def run(job, engines=UNTUNED):
    (answers,) = answers_of(TuningEngine(engines), job).values()
    return answers


def scaled(estimator):
    return Pipeline([("scale", StandardScaler()), ("m", estimator)])


def searching(estimator, grid, scoring, cv=None, search=GridSearchCV, **options):
    prefixed = {f"m__{name}": values for name, values in grid.items()}
    cv = cv or KFold(3, shuffle=True, random_state=4)
    return search(scaled(estimator), prefixed, scoring=scoring, cv=cv, **options)


def assert_agrees(job, search, X, y, **fit):
    batches, context = run(job), job.context
    splits = [context.folds.split(fold) for fold in job.every_fold]
    want = cross_validate(search, X, y, cv=splits, return_estimator=True, params=fit)
    chosen = [{k[3:]: v for k, v in each.best_params_.items()} for each in want["estimator"]]
    assert [batch.chosen_params[0] for batch in batches] == chosen
    (scores,) = score_folds(context.metrics, joined(batches), context.data).values()
    np.testing.assert_allclose(abs(scores), abs(want["test_score"]), rtol=1e-8)
    return chosen


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("rmse", "neg_root_mean_squared_error"), ("r2", "r2"), ("neg_mean_absolute_error",) * 2],
)
def test_ridge_is_chosen_by_the_first_metric_whatever_its_sign(metric, scoring):
    X, y = ordinary(45, 14)
    job = job_of(data_of(X, y, "regression"), OUTER, tuned("Ridge", ALPHAS), metrics=[metric])
    assert_agrees(job, searching(Ridge(), ALPHAS, scoring), X, y)


@pytest.mark.parametrize(
    ("estimator", "grid", "metric"),
    [
        (
            KNeighborsClassifier(),
            {"weights": ["uniform", "distance"], "n_neighbors": [7, 1, 3]},
            "accuracy",
        ),
        (LogisticRegression(), {"C": [0.001, 1, 100]}, "neg_log_loss"),
        (DecisionTreeClassifier(random_state=0), {"max_depth": [30, 1, 20]}, "roc_auc"),
    ],
)
def test_classifiers_agree_in_choice_and_score(estimator, grid, metric):
    X, signal = ordinary(90)
    y = labels_of(signal)
    model = tuned(type(estimator).__name__, grid, INNER | {"method": "stratified_kfold"})
    job = job_of(data_of(X, y, "classification"), OUTER, model, metrics=[metric])
    inner = StratifiedKFold(3, shuffle=True, random_state=4)
    assert_agrees(job, searching(estimator, grid, metric, inner), X, y)


def test_a_tie_goes_to_the_first_in_grid_search_order():
    X, y = ordinary()
    grid = {"tol": [0.5, 0.1], "copy_X": [False, True]}
    job = job_of(data_of(X, y, "regression"), OUTER, tuned("Ridge", grid), metrics=["r2"])
    assert run(job)[0].chosen_params == [{"copy_X": False, "tol": 0.5}]
    assert choices_of(Tune(grid=grid), 0)[1] == {"copy_X": False, "tol": 0.1}


def test_inner_splits_keep_groups_whole():
    X, y = ordinary(60, 12)
    group = np.arange(60) % 12
    model = tuned("Ridge", ALPHAS, {"method": "leave_p_out", "p": 1})
    job = job_of(data_of(X, y, "regression", group=group), OUTER, model, metrics=["mse"])
    search = searching(Ridge(), ALPHAS, "neg_mean_squared_error", GroupKFold(8))
    assert_agrees(job, search, X, y, groups=group)


def test_inner_splits_follow_time():
    X, y = ordinary(80, 8)
    time = np.random.default_rng(0).permutation(80)
    by_time = {"method": "time_series", "n_splits": 3}
    data = data_of(X, y, "regression", time=time)
    job = job_of(data, cv_of(**by_time), tuned("Ridge", ALPHAS, by_time), metrics=["mse"])
    search = searching(Ridge(), ALPHAS, "neg_mean_squared_error", TimeSeriesSplit(3))
    assert_agrees(job, search, X, y)


def test_inner_folds_too_small_for_the_metric_are_pooled():
    X, y = ordinary(24, 6)
    model = tuned("Ridge", ALPHAS, {"method": "leave_one_out"})
    job = job_of(data_of(X, y, "regression"), cv_of("holdout"), model, metrics=["r2"])
    train = job.context.folds.split(0)[0]
    X, y = X.to_numpy()[train], y[train]
    errors = [
        np.mean((cross_val_predict(scaled(Ridge(alpha)), X, y, cv=LeaveOneOut()) - y) ** 2)
        for alpha in ALPHAS["alpha"]
    ]
    assert np.argmin(errors) > 0
    assert run(job)[0].chosen_params == [{"alpha": ALPHAS["alpha"][np.argmin(errors)]}]


def test_a_sample_of_the_grid_is_the_one_that_randomized_search_draws():
    X, y = ordinary(45, 14)
    grid = {"alpha": np.logspace(-2, 3, 30).tolist(), "fit_intercept": [True, False]}
    model = tuned("Ridge", grid, max_candidates=4)
    job = job_of(data_of(X, y, "regression"), OUTER, model, metrics=["r2"], seed=9)
    search = searching(Ridge(), grid, "r2", search=RandomizedSearchCV, n_iter=4, random_state=9)
    assert_agrees(job, search, X, y)


@pytest.mark.parametrize("parameters", [6, 9, 30])
def test_a_huge_grid_is_sampled_without_being_listed(parameters):
    tune = Tune(grid={f"p{at}": list(range(100)) for at in range(parameters)}, max_candidates=50)
    drawn = choices_of(tune, 1)
    assert len({tuple(each.values()) for each in drawn}) == 50
    assert drawn == choices_of(tune, 1) != choices_of(tune, 2)


def test_the_choice_sees_nothing_of_the_test_rows():
    X, y = ordinary(45, 14)
    job = job_of(data_of(X, y, "regression"), OUTER, tuned("Ridge", ALPHAS), metrics=["mse"])
    spoilt = y.copy()
    spoilt[job.context.folds.split(0)[1]] *= -100
    before, after = run(job), run(job.but(data=data_of(X, spoilt, "regression")))
    np.testing.assert_array_equal(before[0].test.predicted, after[0].test.predicted)
    assert before[1].chosen_params != after[1].chosen_params


def test_fast_engines_declined_folds_and_slices_of_the_grid_change_nothing(monkeypatch):
    X, signal = ordinary(90)
    data = data_of(X.round(), labels_of(signal), "classification")
    model = tuned("KNeighborsClassifier", {"n_neighbors": list(range(1, 12))})
    job = job_of(data, OUTER, model | {"params": {"algorithm": "brute"}}, train_scores=True)
    plain = run(job, [RefitEngine()])
    monkeypatch.setattr(tuning, "MOST_PREDICTIONS", 1000)
    fast = run(job)
    assert [each.chosen_params for each in fast] == [each.chosen_params for each in plain]
    np.testing.assert_array_equal(joined(fast, "train").proba, joined(plain, "train").proba)


def test_a_combination_that_fails_is_passed_over_with_a_warning():
    X, y = ordinary(30)
    model = tuned("KNeighborsRegressor", {"n_neighbors": [15, 3]})
    batch = run(job_of(data_of(X, y, "regression"), OUTER, model))[0]
    assert batch.chosen_params == [{"n_neighbors": 3}]
    assert "{'n_neighbors': 15}: ValueError" in batch.warnings[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (tuned("KNeighborsRegressor", {"n_neighbors": [15, 16]}), "No combination.*n_neighbors"),
        (tuned("Ridge", ALPHAS, INNER | {"n_splits": 25}), "In tune.cv.*25"),
    ],
)
def test_a_search_that_cannot_choose_fails_the_model(model, message):
    (answer,) = run(job_of(data_of(*ordinary(30), "regression"), OUTER, model))
    assert isinstance(answer, Failure)
    assert re.search(message, answer.message)


def test_each_model_goes_to_its_engine():
    names = ("Ridge", "KNeighborsRegressor", "BayesianRidge")
    models = [tuned("Ridge", ALPHAS), *({"estimator": name} for name in names)]
    job = job_of(data_of(*ordinary(), "regression"), OUTER, *models)
    given = {group.candidates[0].index: e.name for e, group in assign(job.context, job.candidates)}
    assert given == {0: "tuning", 1: "linear", 2: "neighbours", 3: "refit"}
