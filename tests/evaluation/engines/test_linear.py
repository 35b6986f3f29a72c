from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from harness.tables import data_of, rdataset
from tenfold.evaluation.engines.linear.engine import LinearEngine
from tenfold.evaluation.metrics.scoring import value_of
from tests.evaluation.engines.support import SCALER, answers_of, job_of, joined, served_share
from tests.evaluation.engines.tables import ordinary, with_category
from tests.evaluation.splitters.support import cv_of

ENGINE = LinearEngine()
KFOLD, LEAVE_ONE_OUT = cv_of("kfold", n_splits=4), cv_of("leave_one_out")
OLS = {"estimator": "LinearRegression"}
RIDGES = {"estimator": "Ridge", "grid": {"alpha": [0.1, 1, 10, 100, 1000]}}


def job(X, y, cv, model, **more):
    return job_of(data_of(X, y, "regression"), cv, model | more)


def only_predictions(of_job):
    (batches,) = answers_of(ENGINE, of_job).values()
    return joined(batches)


def test_the_textbook_leave_one_out_error():
    """An Introduction to Statistical Learning with Python, the lab of chapter 5."""
    auto = rdataset("ISLR", "Auto")
    linear = job(auto[["horsepower"]], auto.mpg, LEAVE_ONE_OUT, OLS)
    predictions = only_predictions(linear)
    assert len(predictions.folds) == len(auto)
    error = value_of("mse", predictions, linear.context.data, LEAVE_ONE_OUT)
    assert error == pytest.approx(24.2315, abs=5e-5)


def test_leave_one_out_matches_the_closed_form():
    X, y = ordinary(300, 10)
    closed = RidgeCV([3.0], store_cv_results=True).fit(X, y).cv_results_[:, 0]
    ridge = job(
        X, y, LEAVE_ONE_OUT, {"estimator": "Ridge", "params": {"alpha": 3}}, preprocess="none"
    )
    np.testing.assert_allclose((only_predictions(ridge).predicted - y) ** 2, closed, rtol=1e-8)


def test_one_hot_columns_need_only_one_factorisation_for_all_folds(monkeypatch):
    X, y = ordinary(100)
    factored, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda grams: factored.append(len(grams)) or eigh(grams))
    X = with_category(X, np.random.default_rng(0))
    answers = answers_of(ENGINE, job_of(data_of(X, y, "regression"), LEAVE_ONE_OUT, OLS, RIDGES))
    assert [len(joined(batches).folds) for batches in answers.values()] == [100] * 6
    assert factored == [1]


@pytest.mark.parametrize("cv", [KFOLD, LEAVE_ONE_OUT])
def test_a_level_that_one_row_holds_gets_the_shortest_solution(cv):
    X, y = ordinary(30)
    X["kind"] = ["only"] + ["a", "b"] * 14 + ["a"]
    assert served_share(ENGINE, job(X, y, cv, OLS)) == 1


@pytest.mark.parametrize("cv", [KFOLD, LEAVE_ONE_OUT])
def test_unscaled_columns_of_very_different_sizes(cv):
    X, y = ordinary(40)
    assert served_share(ENGINE, job(X * [1e-2, 1, 30, 1e3], y, cv, RIDGES, preprocess="none")) == 1


@pytest.mark.parametrize("columns", [30, 400])
def test_more_columns_than_rows(columns):
    assert served_share(ENGINE, job(*ordinary(20, columns), KFOLD, RIDGES)) == 1


@pytest.mark.parametrize(
    "more",
    [
        {"preprocess": [{"transformer": "PolynomialFeatures"}, *SCALER]},
        {"params": {"fit_intercept": False}},
        {"params": {"fit_intercept": False}, "preprocess": "none"},
    ],
)
def test_a_grid_shares_one_factorisation_whatever_comes_before(more):
    assert served_share(ENGINE, job(*ordinary(), KFOLD, RIDGES, **more)) == 1


@pytest.mark.parametrize(("smallest", "share"), [(0.5, 1), (0.11, 0), (0.09, 0), (0.02, 1)])
def test_a_singular_value_close_to_the_cutoff_is_declined(smallest, share):
    X, y = ordinary(50, 2)
    train = np.linalg.qr(X[:40] - X[:40].mean())[0] * [1, smallest]
    cv, model = cv_of("holdout", shuffle=False), OLS | {"params": {"tol": 0.1}}
    close = job(np.vstack([train, train[:10]]), y, cv, model, preprocess="none")
    assert served_share(ENGINE, close) == share


def test_a_direction_that_only_one_fold_drops():
    X = np.random.default_rng(0).normal(size=(30, 2)) * [1, 0.03]
    X[9, 1] = 1.0
    model = OLS | {"params": {"tol": 0.1}}
    assert served_share(ENGINE, job(X, X.sum(axis=1), LEAVE_ONE_OUT, model, preprocess="none")) == 1


@pytest.mark.parametrize("cv", [cv_of("kfold", n_splits=10, repeats=3), LEAVE_ONE_OUT])
@pytest.mark.parametrize(("apart", "share"), [(1e-1, 1), (1e-5, 0)])
def test_equations_that_lose_digits_which_a_refit_keeps_are_declined(cv, apart, share):
    base, difference, noise = np.random.default_rng(0).normal(size=(3, 40))
    X = np.column_stack([base, base + apart * difference])
    assert served_share(ENGINE, job(X, difference + noise, cv, OLS)) == share


@pytest.mark.parametrize("weight", [0, 1])
def test_an_outliers_residual_does_not_excuse_an_error_in_the_others(weight):
    X, _ = ordinary(40)
    y = 1e6 * X.sum(axis=1).to_numpy()
    y[-1] += 1e9
    data = data_of(X, y, "regression", weight=[1] * 39 + [weight])
    assert served_share(ENGINE, job_of(data, cv_of("holdout", shuffle=False), OLS)) == 0


@pytest.mark.parametrize("preprocess", ["auto", [{"transformer": "MinMaxScaler"}]])
def test_penalties_are_relative_to_the_weights_that_a_refit_uses(preprocess):
    weight = np.linspace(500, 1500, 40)
    data = replace(data_of(*ordinary(40), "regression", weight=weight), weight_unit=weight.mean())
    ridges = {"estimator": "Ridge", "grid": {"alpha": [1, 10, 100]}, "preprocess": preprocess}
    assert served_share(ENGINE, job_of(data, KFOLD, ridges)) == 1


def test_an_offset_that_a_refit_loses_digits_to_is_declined():
    X, y = ordinary()
    assert served_share(ENGINE, job(X + 1e8, y, KFOLD, OLS, preprocess="none")) == 0


def test_the_fold_that_loses_a_columns_whole_spread_is_declined():
    X, y = ordinary(30)
    X.loc[7, "x0"] = 1e12
    folds = only_predictions(job(X, y, LEAVE_ONE_OUT, {"estimator": "Ridge"})).folds
    assert set(range(30)) - set(folds) == {7}


@pytest.mark.parametrize("params", [{"solver": "lsqr"}, {"positive": True}, {"alpha": [1.0]}])
def test_other_parameters_are_left_to_refit(params):
    other = job(*ordinary(), KFOLD, {"estimator": "Ridge", "params": params})
    assert ENGINE.plan(other.context, other.candidates) == []


def test_sparse_features_are_left_to_their_own_solver():
    X, y = ordinary(80, 1)
    X = with_category(X, np.random.default_rng(0), levels="abcdefghijklmnopqrst")
    step = {
        "transformer": "OneHotEncoder",
        "params": {"handle_unknown": "ignore"},
        "columns": ["kind"],
    }
    assert served_share(ENGINE, job(X, y, KFOLD, RIDGES, preprocess=[step])) == 0
