"""Boosters that share a fold's bins predict what each would by itself, to the bit."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

from harness.tables import data_of
from tenfold.evaluation.engines.bins import SharedBins
from tenfold.evaluation.engines.registry import REFIT, engine_named
from tests.evaluation.engines.support import answers_of, job_of, joined
from tests.evaluation.engines.tables import labels_of, ordinary, with_gaps
from tests.evaluation.splitters.support import cv_of

# The size, a parameter that leaves the bins alone, and some that change them or the rows.
BOOSTERS = {
    "XGBClassifier": ("n_estimators", {"subsample": [1, 0.6]}, {"max_bin": [4, 64]}),
    "LGBMClassifier": ("n_estimators", {"num_leaves": [2, 9]}, {"min_child_samples": [30, 2]}),
    "HistGradientBoostingClassifier": (
        "max_iter",
        {"max_depth": [1, 4]},
        {"class_weight": [None, {"0": 9}]},
    ),
}


@pytest.fixture
def binnings(monkeypatch):
    made, once = [], SharedBins._once

    def counted(self, inputs, make):
        return once(self, inputs, lambda: made.append(1) or make())

    monkeypatch.setattr(SharedBins, "_once", counted)
    return made


@pytest.mark.parametrize(("engine", "sizes"), [("refit", [3]), ("prefix", [2, 3])])
@pytest.mark.parametrize("estimator", BOOSTERS)
def test_a_fold_is_binned_once_for_each_way_of_binning(binnings, estimator, engine, sizes):
    random, (X, signal) = np.random.default_rng(0), ordinary(160)
    X = with_gaps(X, random).assign(rare=(signal > np.quantile(signal, 0.85)) * 1.0)
    data = data_of(X, labels_of(signal, 3), "classification", weight=random.uniform(1, 3, 160))
    size, trees, bins = BOOSTERS[estimator]
    model = {"estimator": estimator, "grid": {size: sizes} | trees | bins, "preprocess": "none"}
    job = job_of(data, cv_of("kfold", n_splits=2), model)
    answers = answers_of(engine_named(engine), job)
    assert (len(binnings), len(answers)) == (2 * 2, len(job.candidates))
    for candidate, batches in answers.items():
        alone = REFIT.run(job.context, [candidate], job.every_fold)
        np.testing.assert_array_equal(joined(batches).proba, joined(alone).proba)


@pytest.mark.parametrize(
    "booster", [xgboost.XGBClassifier, lightgbm.LGBMClassifier, HistGradientBoostingClassifier]
)
def test_other_rows_get_their_own_bins_and_the_library_is_left_as_it_was(binnings, booster):
    X, signal = ordinary(60)
    bins, y, size = SharedBins(0), labels_of(signal), BOOSTERS[booster.__name__][0]
    for features in (X, X.copy(), X * 2):
        with bins.serving(booster.__name__):
            booster(**{size: 1}, random_state=0).fit(features, y)
    booster(**{size: 1}).fit(X * 3, y)
    assert len(binnings) == 2


@pytest.mark.parametrize(
    ("booster", "params", "key", "values"),
    [
        (xgboost.XGBRegressor, {"tree_method": "approx", "max_bin": 8}, "subsample", [0.5, 1]),
        (lightgbm.LGBMRegressor, {"min_child_samples": 0}, "min_child_weight", [0, 0.001]),
    ],
)
def test_a_parameter_that_only_sometimes_reaches_the_bins(booster, params, key, values):
    (X, y), params = ordinary(100), params | {"n_estimators": 2, "random_state": 0, "n_jobs": 1}
    model = {"estimator": booster.__name__, "params": params, "grid": {key: values}}
    data = data_of(X, y, "regression")
    job = job_of(data, cv_of("kfold", n_splits=2), model | {"preprocess": "none"})
    [got], (train, test) = (
        answers_of(REFIT, job, [0])[job.candidates[1]],
        job.context.folds.split(0),
    )
    alone = booster(**params, **{key: values[1]}).fit(X.iloc[train], y[train])
    np.testing.assert_array_equal(got.test.predicted, alone.predict(X.iloc[test]))


@pytest.mark.parametrize(("spare_bytes", "expected"), [(0, 4), (2**20, 2)])
def test_bins_are_kept_only_as_far_as_memory_allows(binnings, spare_bytes, expected):
    model = {"estimator": "HistGradientBoostingRegressor", "params": {"max_iter": 1}}
    model["grid"] = {"max_depth": [1, 2], "max_bins": [4, 8]}
    data = data_of(*ordinary(60), "regression")
    answers_of(REFIT, job_of(data, cv_of("kfold"), model, spare_bytes=spare_bytes), [0])
    assert len(binnings) == expected
