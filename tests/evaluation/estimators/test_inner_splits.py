"""Estimators that split again keep groups whole and time in order, or earn a finding."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LassoCV, Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from harness.tables import data_of
from tenfold.evaluation.estimators.inner_splits import inner_splits
from tenfold.evaluation.validation.models import model_findings
from tests.evaluation.support import assert_matches, nested, run, specs, step

RANDOM = np.random.default_rng(0)
GROUP = RANDOM.integers(16, size=90)
X = RANDOM.normal(size=(90, 4)) + RANDOM.normal(size=(16, 4))[GROUP]
Y = X[:, 0] + RANDOM.normal(size=16)[GROUP]
OUTER = list(GroupKFold(2).split(X, groups=GROUP))
NONE = {"preprocess": "none"}
STACK = nested("StackingRegressor", estimators=[["r", nested("Ridge")]], cv=3)


def by_group(train, count):
    return list(GroupKFold(count).split(train, groups=GROUP[train]))


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        (nested("LassoCV", alphas=9), lambda rows: LassoCV(alphas=9, cv=by_group(rows, 5))),
        (
            nested(
                "Pipeline", steps=[["s", nested("StandardScaler")], ["r", nested("RidgeCV", cv=3)]]
            ),
            lambda rows: make_pipeline(StandardScaler(), RidgeCV(cv=by_group(rows, 3))),
        ),
        (
            STACK,
            lambda rows: StackingRegressor(
                [("r", Ridge())], RidgeCV(cv=by_group(rows, 5)), cv=by_group(rows, 3)
            ),
        ),
    ],
)
def test_inner_folds_are_by_group(model, reference):
    data = data_of(X, Y, "regression", group=GROUP)
    assert_matches(model | NONE, reference, X, Y, data, OUTER)
    assert model_findings(specs(model), data) == []


def test_calibration_is_stratified_by_group():
    y = np.arange(90) % 2

    def reference(rows):
        return CalibratedClassifierCV(
            cv=list(StratifiedGroupKFold(3).split(rows, y[rows], GROUP[rows]))
        )

    data = data_of(X, y, "classification", group=GROUP)
    assert_matches(nested("CalibratedClassifierCV", cv=3) | NONE, reference, X, y, data, OUTER)


def test_a_target_encoder_step_is_cross_fitted_by_group():
    frame = pd.DataFrame({"kind": (GROUP // 2).astype(str)})
    model = {"estimator": "Ridge", "preprocess": [step("TargetEncoder")]}

    def reference(rows):
        return make_pipeline(TargetEncoder(cv=by_group(rows, 5)), Ridge())

    splits = [(np.flatnonzero(GROUP % 4), np.flatnonzero(GROUP % 4 == 0))]
    assert_matches(model, reference, frame, Y, data_of(frame, Y, "regression", group=GROUP), splits)


def test_inner_folds_follow_time():
    data = data_of(X, Y, "regression", time=np.arange(90))
    reference = LassoCV(alphas=9, cv=TimeSeriesSplit(5))
    splits = [(np.arange(70), np.arange(70, 90))]
    assert_matches(nested("LassoCV", alphas=9) | NONE, reference, X, Y, data, splits)


def test_one_group_cannot_be_split_again():
    data = data_of(X, Y, "regression", group=GROUP)
    (failure,) = run([nested("RidgeCV")], data, [(np.flatnonzero(GROUP == 0), [0])])
    assert "training rows of a single group" in failure.message


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 9), min_size=2, max_size=40), st.integers(2, 6), st.booleans())
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_no_group_is_cut_and_no_future_is_trained_on(units, count, option):
    units, rows = np.array(units), np.arange(len(units))
    grouped = data_of(X[rows], rows % 2, "classification", group=units)
    timed = data_of(X[rows], rows % 2, "classification", time=units)
    by_groups = inner_splits(grouped, rows, count, stratify=option)
    by_time = inner_splits(timed, rows, count, partition=option)
    assert bool(by_groups) == bool(by_time) == (len(set(units)) > 1)
    for train, test in by_groups + by_time:
        assert len(train)
        assert len(test)
        assert set(units[train]).isdisjoint(units[test])
    for splits in filter(None, [by_groups, by_time if option else None]):
        assert sorted(np.concatenate([test for _, test in splits])) == list(rows)
    assert option or all(units[train].max() < units[test].min() for train, test in by_time)


@pytest.mark.parametrize(
    ("model", "role", "said"),
    [
        (nested("BaggingRegressor", estimator=nested("RidgeCV")), "group", "RidgeCV is fitted on"),
        (nested("LassoCV", cv=nested("KFold")), "group", "give a number of folds"),
        (
            nested("MLPRegressor") | {"grid": {"early_stopping": [False, True]}},
            "time",
            "stops early",
        ),
        (nested("GradientBoostingRegressor", n_iter_no_change=3), "group", "stops early"),
        (nested("SVC", probability=True), "group", "calibrates on random folds"),
        (STACK, "time", "also learn from later ones"),
        ({"estimator": "Ridge", "preprocess": [step("TargetEncoder")]}, "time", "TargetEncoder"),
    ],
)
def test_a_split_that_cannot_be_mended_is_a_finding(model, role, said):
    (finding,) = model_findings(specs(model), data_of(X, Y, "regression", **{role: GROUP}))
    assert finding.code == "inner_split_ignores_groups"
    assert said in finding.message
    assert model_findings(specs(model), data_of(X, Y, "regression")) == []


@pytest.mark.parametrize(("rows", "found"), [(10_000, 0), (10_001, 1)])
def test_histogram_boosting_stops_early_by_itself_on_large_tables(rows, found):
    data = data_of(np.zeros((rows, 1)), np.zeros(rows), "regression", group=np.arange(rows))
    assert len(model_findings(specs(nested("HistGradientBoostingRegressor")), data)) == found
