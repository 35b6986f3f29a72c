"""Prefixes of the largest ensemble are what refitting each size gives, to the bit."""

import numpy as np
import pytest

from harness.tables import data_of
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.prefixes import PrefixEngine
from tenfold.evaluation.estimators import traits
from tests.evaluation.support import ListedFolds, nested, run, shuffled, specs, step

FAMILIES = (
    *traits.FORESTS,
    *traits.GRADIENT_BOOSTING,
    *traits.ADABOOST,
    *traits.LIGHTGBM,
    *traits.XGBOOST,
)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 4)).round(1)
Y = X[:, 0] + RANDOM.normal(size=120)
SPLITS = shuffled(120, 4)[:1]


def ladder(name, sizes=(5, 1, 3), **params):
    size = "max_iter" if name.startswith("Hist") else "n_estimators"
    return nested(name, **params) | {"grid": {size: list(sizes)}}


def data_for(name, classes=2, features=X, **roles):
    if name.endswith("Regressor"):
        return data_of(features, Y, "regression", **roles)
    return data_of(features, Y.argsort().argsort() * classes // 120, "classification", **roles)


def assert_same_as_refit(models, data, splits=SPLITS):
    fast = run(models, data, splits, PrefixEngine(), seed=3, train_scores=True)
    slow = run(models, data, splits, seed=3, train_scores=True)
    assert [each.candidate.name for each in fast] == [each.candidate.name for each in slow]
    for got, expected in zip(fast, slow, strict=True):
        for side in ("test", "train"):
            for field, values in vars(getattr(expected, side)).items():
                np.testing.assert_array_equal(
                    getattr(getattr(got, side), field), values, strict=True
                )


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family(name):
    assert_same_as_refit([ladder(name)], data_for(name))
    weighted = data_for(name, classes=3, weight=RANDOM.uniform(0.5, 2, 120))
    assert_same_as_refit([ladder(name, (2, 4))], weighted)


SAMPLED = {"subsample": 0.5, "subsample_freq": 1, "colsample_bytree": 0.5}
STOPS = {"n_iter_no_change": 1, "learning_rate": 0.9}


@pytest.mark.parametrize(
    "model",
    [
        ladder("RandomForestClassifier", class_weight="balanced_subsample", max_samples=0.5),
        ladder("GradientBoostingRegressor", subsample=0.5, max_features=1, loss="huber"),
        ladder("GradientBoostingClassifier", loss="exponential"),
        ladder("GradientBoostingClassifier", (1, 2, 30, 40), **STOPS),
        ladder("HistGradientBoostingRegressor", (1, 2, 30, 40), early_stopping=True, **STOPS),
        ladder("HistGradientBoostingClassifier", max_features=0.5),
        ladder("AdaBoostClassifier", estimator=nested("DecisionTreeClassifier")),
        ladder(
            "AdaBoostRegressor",
            (1, 2, 9, 15),
            estimator=nested("Ridge"),
            loss="square",
            learning_rate=3,
        ),
        ladder("LGBMRegressor", min_child_samples=3, **SAMPLED),
        ladder("XGBClassifier", subsample=0.5, num_parallel_tree=2),
        ladder("RandomForestClassifier") | {"threshold": 0.3},
        ladder("RandomForestRegressor") | {"preprocess": [step("KBinsDiscretizer")]},
    ],
)
def test_sampling_early_stops_and_sparse_input(model):
    assert_same_as_refit([model], data_for(model["estimator"]))


@pytest.mark.parametrize("name", ["RandomForestClassifier", "HistGradientBoostingClassifier"])
def test_missing_values_and_a_missing_class(name):
    data = data_for(name, classes=3, features=np.where(X > 1.2, np.nan, X))
    splits = [(np.flatnonzero(data.y != 1), np.arange(120))]
    assert_same_as_refit([ladder(name) | {"preprocess": "none"}], data, splits)


def test_a_fold_that_fails_is_declined():
    model = ladder("GradientBoostingRegressor") | {"preprocess": "none"}
    data = data_for("Regressor", features=np.where(X > 1, np.nan, X))
    assert run([model], data, SPLITS, PrefixEngine()) == []


def test_lightgbm_rounds_that_leave_no_tree_are_declined():
    model = ladder("LGBMRegressor", **SAMPLED)
    assert run([model], data_for("Regressor"), SPLITS, PrefixEngine(), seed=3) == []


def test_it_takes_only_models_that_differ_in_size_alone():
    models = specs(
        nested("RandomForestRegressor") | {"grid": {"n_estimators": [2, 4], "max_depth": [1, 2]}},
        nested("RandomForestRegressor", max_depth=1),
        nested("RandomForestRegressor", max_depth=1) | {"preprocess": "none"},
        ladder("LGBMRegressor", boosting_type="dart"),
        ladder("XGBRegressor", booster="gblinear"),
        nested("BaggingRegressor") | {"grid": {"n_estimators": [2, 4]}},
    )
    context = RunContext(data_for("Regressor"), ListedFolds(SPLITS))
    groups = PrefixEngine().plan(context, candidates_of(models))
    assert [[each.index for each in group.candidates] for group in groups] == [[0, 2, 4], [1, 3]]
