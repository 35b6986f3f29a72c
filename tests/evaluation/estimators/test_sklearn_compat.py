"""Each private part of scikit-learn that is used. A failure here means that it has moved."""

import re
from numbers import Real
from pathlib import Path

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, LinearSVC

import tenfold
from tenfold.evaluation.engines.fitting import recording_warnings
from tenfold.evaluation.engines.quick.logistic import fit_logistic
from tenfold.evaluation.estimators import allowed, sklearn_compat, traits

X, Y = load_iris(return_X_y=True)


def test_parameter_constraints_still_refuse_a_bad_value():
    rules = sklearn_compat.constraints_of(Ridge)
    sklearn_compat.check_parameter(Ridge, rules, "alpha", 1)
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        sklearn_compat.check_parameter(Ridge, rules, "alpha", -1)


def test_interval_and_str_options_still_make_rules():
    interval, options = sklearn_compat.constraint_types()
    rules = {"share": [interval(Real, 0, 1, closed="both"), options({"all"})]}
    for good in (1, "all"):
        sklearn_compat.check_parameter(Ridge, rules, "share", good)
    with pytest.raises(ValueError, match="share"):
        sklearn_compat.check_parameter(Ridge, rules, "share", 2)


def test_check_solver_still_refuses_a_penalty():
    sklearn_compat.check_logistic_solver("saga", "l1", False)
    with pytest.raises(ValueError, match="lbfgs supports only"):
        sklearn_compat.check_logistic_solver("lbfgs", "l1", False)


def test_get_liblinear_solver_type_still_refuses_a_combination():
    sklearn_compat.check_linear_svc(LinearSVC(dual=True))
    with pytest.raises(ValueError, match="Unsupported set"):
        sklearn_compat.check_linear_svc(LinearSVC(penalty="l1", dual=True))


@pytest.mark.parametrize("y", [Y, Y // 2, Y // 2 * 2])
@pytest.mark.parametrize("weight", [None, np.arange(150.0)])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"C": np.inf, "fit_intercept": False},
        {"class_weight": "balanced", "max_iter": 7},
        {"class_weight": {0: 5}, "tol": 0, "max_iter": 300},
        {"max_iter": 0},
    ],
)
def test_logistic_regression_is_still_fitted_and_warns_as_we_do(y, weight, params):
    ours, theirs = LogisticRegression(**params), LogisticRegression(**params)
    with recording_warnings() as our_warnings:
        fit_logistic(ours, X, y, weight)
    with recording_warnings() as their_warnings:
        theirs.fit(X, y, weight)
    np.testing.assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert (our_warnings, ours.n_iter_) == (their_warnings, theirs.n_iter_)


@pytest.mark.parametrize("y", [Y, Y // 2])
@pytest.mark.parametrize(
    "model",
    [GradientBoostingClassifier(n_estimators=2), HistGradientBoostingClassifier(max_iter=2)],
)
def test_boostings_loss_still_gives_its_probabilities(model, y):
    proba = sklearn_compat.boosting_proba(model.fit(X, y), model.decision_function(X))
    np.testing.assert_array_equal(proba, model.predict_proba(X))


def test_ovr_decision_function_still_gives_an_svcs_scores():
    pairs, scores = sklearn_compat.svc_scores(SVC().fit(X, Y), X)
    np.testing.assert_array_equal(scores, SVC().fit(X, Y).decision_function(X))
    by_pair = SVC(decision_function_shape="ovo").fit(X, Y)
    np.testing.assert_array_equal(pairs, by_pair.decision_function(X))


def test_no_other_module_imports_a_private_part():
    private = re.compile(r"sklearn[\w.]*(\._| import .*\b_)")
    files = Path(tenfold.__file__).parent.rglob("*.py")
    assert [each.name for each in files if private.search(each.read_text())] == [
        "sklearn_compat.py"
    ]


def test_every_class_with_a_trait_is_on_the_allow_list():
    named = {name for trait, names in vars(traits).items() if trait.isupper() for name in names}
    assert named <= {
        *allowed.CLASSIFIERS,
        *allowed.REGRESSORS,
        *allowed.TRANSFORMERS,
        *allowed.SAMPLERS,
    }


@pytest.mark.parametrize("name", traits.FORESTS)
def test_a_forest_of_copied_trees_is_the_same_forest(name):
    params = {"n_estimators": 6, "max_depth": 3, "max_features": 2, "random_state": 4}
    plain, quick = (getattr(ensemble, name)(**params) for _ in range(2))
    sklearn_compat.copy_trees(quick)
    for ours, theirs in zip(quick.fit(X, Y), plain.fit(X, Y), strict=True):
        assert ours.get_params() == theirs.get_params()
        np.testing.assert_array_equal(ours.tree_.threshold, theirs.tree_.threshold)
