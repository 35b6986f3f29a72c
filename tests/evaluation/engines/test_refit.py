"""The refit engine's own promises: order, failures, classes, weights, thresholds and groups."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    BaggingRegressor,
    RandomForestClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import KFold, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from harness.tables import data_of
from tenfold.evaluation.core.candidates import candidates_of
from tenfold.evaluation.engines.base import Batch, Failure, RunContext
from tenfold.evaluation.engines.refit import RefitEngine
from tests.evaluation.support import ListedFolds, assert_matches, nested, run, shuffled, specs, step

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = np.exp(X[:, 0] / 2 + RANDOM.normal(scale=0.3, size=60))
WEIGHT = RANDOM.uniform(0.1, 5, 60)
THIRDS = Y.argsort().argsort() // 20
REGRESSION = data_of(X, Y, "regression")


def plain(name, **params):
    return nested(name, **params) | {"preprocess": "none"}


RIDGE, TREE = nested("Ridge"), nested("ExtraTreeRegressor")
PAIR = [("r", Ridge(alpha=9)), ("t", ExtraTreeRegressor(random_state=4))]
NESTED = [
    (
        plain("VotingRegressor", estimators=[["r", RIDGE], ["t", TREE]], r__alpha=9),
        VotingRegressor(PAIR),
    ),
    (
        plain("StackingRegressor", estimators=[["r", TREE], ["t", TREE]], r=RIDGE, r__alpha=9),
        StackingRegressor(PAIR),
    ),
    (
        plain("BaggingRegressor", estimator=RIDGE, estimator__alpha=9, n_jobs=-1, verbose=3),
        BaggingRegressor(Ridge(alpha=9), random_state=4),
    ),
    (
        plain("TransformedTargetRegressor", regressor=RIDGE, func="log1p", inverse_func="expm1"),
        TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1),
    ),
    (
        plain("LassoCV", alphas=5, cv=nested("KFold", n_splits=3, shuffle=True)),
        LassoCV(alphas=5, cv=KFold(3, shuffle=True, random_state=4)),
    ),
    (plain("ExtraTreeRegressor", random_state=1), ExtraTreeRegressor(random_state=1)),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("model", "reference"), NESTED)
def test_nested_estimators_take_the_seed_and_the_weights(model, reference, weighted):
    data = data_of(X, Y, "regression", weight=WEIGHT if weighted else None)
    assert_matches(model, reference, X, Y, data, fit="sample_weight" * weighted, seed=4)


def test_weights_reach_the_last_step_alone():
    data = data_of(X, Y, "regression", weight=WEIGHT)
    reference = Pipeline([("s", StandardScaler()), ("r", Ridge())])
    whole = plain("Pipeline", steps=[["s", nested("StandardScaler")], ["r", RIDGE]])
    for model in (RIDGE, whole, RIDGE | {"preprocess": [step("StandardScaler")]}):
        assert_matches(model, reference, X, Y, data, fit="r__sample_weight")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "C": st.sampled_from([0.01, 100]),
            "fit_intercept": st.booleans(),
            "class_weight": st.just("balanced"),
            "max_iter": st.sampled_from([0, 3]),
            "tol": st.just(0.1),
            "penalty": st.sampled_from(["l2", None]),
            "solver": st.sampled_from(["lbfgs", "newton-cholesky"]),
        },
    ),
    st.sampled_from([1, 2]),
    st.booleans(),
)
def test_logistic_regression_is_the_same_past_its_checks(params, merged, weighted):
    y = THIRDS // merged
    data = data_of(X, y, "classification", weight=WEIGHT if weighted else None)
    model, reference = plain("LogisticRegression", **params), LogisticRegression(**params)
    assert_matches(model, reference, X, y, data, fit="sample_weight" * weighted)


@pytest.mark.parametrize(
    ("features", "train", "said"),
    [(X, np.flatnonzero(THIRDS == 0), "one class"), (np.where(X > 2, np.nan, X), range(60), "NaN")],
)
def test_logistic_regression_still_refuses_what_it_cannot_fit(features, train, said):
    data = data_of(features, THIRDS, "classification")
    (failure,) = run([plain("LogisticRegression")], data, [(train, [0])])
    assert said in failure.message


def test_a_kernel():
    kernel = {"kernel": "Sum", "params": {"k1": {"kernel": "RBF"}, "k2": {"kernel": "WhiteKernel"}}}
    model = plain(
        "GaussianProcessRegressor", kernel=kernel, kernel__k1__length_scale=2, optimizer=None
    )
    reference = GaussianProcessRegressor(RBF(2) + WhiteKernel(), optimizer=None)
    assert_matches(model, reference, X, Y, REGRESSION)


@pytest.mark.parametrize(
    ("labels", "key"),
    [(["no", "yes"], "yes"), ([1, 2], "1"), ([False, True], "true"), ([-1, 1], "1.0")],
)
def test_parameters_that_name_a_class(labels, key):
    y = np.array(labels)[THIRDS // 2]
    data, label = data_of(X, y, "classification"), {"yes": "yes", "true": True}.get(key, 1)
    weighted = plain("LogisticRegression", class_weight={key: 5}, C={"number": "inf"})
    assert_matches(weighted, LogisticRegression(class_weight={label: 5}, C=np.inf), X, y, data)
    constant = plain("DummyClassifier", strategy="constant", constant=label)
    assert_matches(constant, DummyClassifier(strategy="constant", constant=label), X, y, data)


def test_class_weights_inside_one_against_the_rest_are_for_the_two_sides():
    y = np.array(["a", "b", "c"])[THIRDS]
    model = plain(
        "OneVsRestClassifier", estimator=nested("LogisticRegression", class_weight={"1": 3})
    )
    reference = OneVsRestClassifier(LogisticRegression(class_weight={1: 3}))
    assert_matches(model, reference, X, y, data_of(X, y, "classification"))


def test_an_inner_f1_is_of_the_jobs_positive_label():
    y = np.where(THIRDS == 2, 1, 2)
    data = data_of(X, y, "classification")
    object.__setattr__(data, "positive", 0)
    params = {"scoring": "f1", "cv": 2, "thresholds": 9}
    model = plain("TunedThresholdClassifierCV", estimator=nested("LogisticRegression"), **params)
    reference = TunedThresholdClassifierCV(LogisticRegression(), **params)
    assert_matches(model, reference, X, y, data)


def test_tied_votes_and_missing_values_are_left_to_the_estimator():
    coarse = np.where(RANDOM.random(X.shape) < 0.1, np.nan, X.round())
    data = data_of(coarse, THIRDS, "classification")
    tree = DecisionTreeClassifier(max_depth=4, random_state=0)
    assert_matches(plain("DecisionTreeClassifier", max_depth=4), tree, coarse, THIRDS, data)
    data = data_of(X.round(), THIRDS, "classification")
    model = plain("KNeighborsClassifier", n_neighbors=2)
    assert_matches(model, KNeighborsClassifier(2), X.round(), THIRDS, data)


def test_scores_for_pairs_of_classes_are_not_taken_for_scores_for_classes():
    model = plain("SVC", decision_function_shape="ovo")
    assert_matches(model, SVC(), X, THIRDS, data_of(X, THIRDS, "classification"))


@pytest.mark.parametrize(
    "name", ["LogisticRegression", "HistGradientBoostingClassifier", "XGBClassifier"]
)
def test_a_class_that_the_training_rows_lack(name):
    train, test = np.flatnonzero(THIRDS != 1), np.arange(60)
    model = plain(name, min_samples_leaf=3, max_iter=9) if "Hist" in name else plain(name)
    (batch,) = run([model], data_of(X, THIRDS, "classification"), [(train, test)])
    got = batch.test
    assert set(got.predicted) == {0, 2}
    assert not got.proba[:, 1].any()
    np.testing.assert_array_equal(got.proba.argmax(axis=1), got.predicted)
    if got.decision is not None:
        assert np.isneginf(got.decision[:, 1]).all()
        np.testing.assert_array_equal(got.decision.argmax(axis=1), got.predicted)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "HistGradientBoostingClassifier"])
def test_training_rows_of_one_class(name):
    y = THIRDS // 2
    (batch,) = run([plain(name)], data_of(X, y, "classification"), [(np.flatnonzero(y), [0, 1])])
    assert batch.test.predicted.tolist() == [1, 1]
    assert batch.test.proba.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("name", ["LogisticRegression", "XGBClassifier", "LGBMClassifier"])
@pytest.mark.parametrize("only", [0, 1])
def test_under_auto_the_only_class_is_predicted_by_any_classifier(name, only):
    y = THIRDS // 2
    data = data_of(X, y, "classification")
    object.__setattr__(data, "positive", 0)
    model = nested(name) if name == "LogisticRegression" else nested(name, scale_pos_weight=2)
    (batch,) = run([model], data, [(np.flatnonzero(y == only), [0, 1])])
    assert batch.test.predicted.tolist() == [only, only]
    assert batch.test.proba.tolist() == [[1 - only, only]] * 2


@pytest.mark.parametrize("positive", [0, 1])
def test_the_threshold_counts_from_its_own_value_up(positive):
    y = np.array([positive, 1 - positive, 1 - positive, 1 - positive, 0])
    data = data_of(X[:5], y, "classification")
    object.__setattr__(data, "positive", positive)
    models = [plain("DummyClassifier") | {"threshold": at} for at in (0.25, 0.26)]
    at, above = run(models, data, [([0, 1, 2, 3], [4])])
    assert (at.test.predicted[0], above.test.predicted[0]) == (positive, 1 - positive)


def test_it_goes_fold_by_fold_and_drops_a_model_that_fails():
    splits = [(np.arange(size), [59]) for size in (30, 4, 30)]
    answers = run([nested("KNeighborsRegressor"), RIDGE, plain("Ridge")], REGRESSION, splits)
    seen = [(each.candidate.index, type(each)) for each in answers]
    assert seen == [
        *[(0, Batch), (1, Batch), (2, Batch)],
        *[(0, Failure), (1, Batch), (2, Batch)],
        *[(1, Batch), (2, Batch)],
    ]
    assert answers[3].fold == 1
    assert answers[3].message.startswith("ValueError: Expected n_neighbors")


def test_a_prediction_that_is_no_number_is_a_failure():
    model = plain("RadiusNeighborsRegressor", radius=1e-9)
    (failure,) = run([model], REGRESSION, shuffled(60))
    assert "NaN or infinity" in failure.message


def test_running_out_of_memory_is_not_the_models_error(monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr(Ridge, "fit", exhaust)
    with pytest.raises(MemoryError):
        run([nested("Ridge", solver="svd")], REGRESSION, shuffled(60))


def test_warnings_go_to_the_model_that_raised_them():
    models = [nested("LogisticRegression", max_iter=1), nested("LogisticRegression")]
    short, full = run(models, data_of(X, THIRDS, "classification"), shuffled(60)[:1])
    assert [text.split(":")[0] for text in short.warnings] == ["ConvergenceWarning"]
    assert not full.warnings


def test_a_model_that_writes_on_its_input_harms_no_other():
    scaling = [["s", nested("StandardScaler", copy=False)], ["r", RIDGE]]
    writers = [plain("Ridge", copy_X=False), plain("Pipeline", steps=scaling)]
    answers = run([*writers, plain("Ridge")], REGRESSION, shuffled(60)[:1], train_scores=True)
    [last] = [each for each in answers if each.candidate.index == len(writers)]
    train = last.train.rows
    expected = Ridge().fit(X[train], Y[train]).predict(X[train])
    np.testing.assert_allclose(last.train.predicted, expected, rtol=1e-12)
    np.testing.assert_allclose(answers[0].train.predicted, expected, rtol=1e-12)


def test_spare_cores_change_no_number():
    wide, y = RANDOM.normal(size=(400, 120)), np.arange(400) % 3
    model, reference = (
        plain("RandomForestClassifier", n_estimators=6),
        RandomForestClassifier(6, random_state=0),
    )
    assert_matches(model, reference, wide, y, data_of(wide, y, "classification"), threads=2)


@pytest.mark.parametrize(
    ("alphas", "folds", "slots", "sizes"),
    [
        (8, 5, 2, [8]),
        (8, 1, 2, [4, 4]),
        (8, 1, 1, [8]),
        (2, 1, 8, [1, 1]),
        (66, 5, 1, [22] * 3),
    ],
)
def test_groups_share_preprocessing_but_leave_work_for_every_slot(alphas, folds, slots, sizes):
    candidates = candidates_of(specs(RIDGE | {"grid": {"alpha": list(range(alphas))}}))
    context = RunContext(REGRESSION, ListedFolds(shuffled(60, 5)[:folds]), slots=slots)
    groups = RefitEngine().plan(context, candidates)
    assert [len(group.candidates) for group in groups] == sizes
    assert {each for group in groups for each in group.candidates} == set(candidates)


@pytest.mark.parametrize("slots", [2, 4])
def test_no_slot_gets_all_of_a_costly_value(slots):
    grid = {"alpha": list(range(8)), "max_iter": [10, 100, 1000, 10_000]}
    context = RunContext(REGRESSION, ListedFolds(shuffled(60, 5)[:1]), slots=slots)
    for group in RefitEngine().plan(context, candidates_of(specs(RIDGE | {"grid": grid}))):
        assert sum(each.spec.params["max_iter"] for each in group.candidates) == 8 * 11_110 / slots


@pytest.mark.parametrize("params", [{}, {"gamma": 1e9}, {"break_ties": True}, {"C": 100}])
def test_an_svc_votes_among_many_classes_as_scikit_learns_does(params):
    """Noise makes tied votes, and a huge gamma makes tied pairs."""
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 5
    halves = [(np.arange(100), np.arange(100, 200))]
    model = nested("SVC", **params) | {"preprocess": "none"}
    assert_matches(model, SVC(**params), X, y, data_of(X, y, "classification"), halves)
