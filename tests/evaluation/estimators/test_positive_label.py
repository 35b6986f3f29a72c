"""Parameters that are aimed at a class, where the positive label sorts first."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from harness.tables import data_of
from tenfold.evaluation.engines.prefixes import PrefixEngine
from tests.evaluation.support import assert_matches, nested, run, shuffled, step

X, IS_BAD = make_classification(160, 4, weights=[0.7], flip_y=0.2, random_state=0)
LABELS = np.where(IS_BAD, "bad", "good")
AS_WORDS = replace(data_of(X, LABELS, "classification"), positive=0)
AS_NUMBERS = data_of(X, IS_BAD, "classification")
LOGISTIC = nested("LogisticRegression")
WEIGHTED = nested("LGBMClassifier", n_estimators=5, scale_pos_weight=5)


def assert_alike(with_words, with_numbers, engine=None):
    batches = [
        run([model], data, shuffled(160), engine)
        for model, data in ((with_words, AS_WORDS), (with_numbers, AS_NUMBERS))
    ]
    assert batches[0]
    for got, want in zip(*batches, strict=True):
        np.testing.assert_array_equal(got.test.predicted == 0, want.test.predicted == 1)
        if want.test.proba is not None:
            np.testing.assert_allclose(got.test.proba[:, 0], want.test.proba[:, 1], atol=1e-9)
        if want.test.decision is not None:
            np.testing.assert_allclose(-got.test.decision, want.test.decision, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        WEIGHTED,
        nested("LGBMClassifier", n_estimators=5, monotone_constraints=[1, 1, 1, 1]),
        nested("LGBMClassifier", n_estimators=5, is_unbalance=True),
        nested("XGBClassifier", n_estimators=5, scale_pos_weight=5),
        nested("XGBClassifier", n_estimators=2, base_score=0.1),
        nested("DecisionTreeClassifier", monotonic_cst=[1, 0, -1, 1]),
        nested("RidgeClassifier", positive=True),
        nested("FixedThresholdClassifier", estimator=LOGISTIC, threshold=0.2),
        nested("FixedThresholdClassifier", estimator="LinearSVC", threshold=-0.4),
        nested("TunedThresholdClassifierCV", estimator=LOGISTIC, cv=2, thresholds=9),
        nested("TunedThresholdClassifierCV", estimator=LOGISTIC, cv=2, scoring="f1"),
        nested("LogisticRegressionCV", Cs=4, cv=2, scoring="recall"),
        nested("VotingClassifier", estimators=[WEIGHTED, LOGISTIC], voting="soft"),
        nested("OneVsRestClassifier", estimator=nested("SVC", class_weight={"1": 5})),
        LOGISTIC | {"preprocess": [step("RFECV", estimator=LOGISTIC, cv=2, scoring="recall")]},
        LOGISTIC | {"preprocess": [step("SelectKBest", score_func="r_regression", k=1)]},
        WEIGHTED | {"threshold": 0.6},
    ],
    ids=lambda model: model["estimator"],
)
def test_it_acts_as_on_a_target_of_0_and_1(model):
    assert_alike(model, model)


def test_so_does_a_grid_of_sizes_that_is_fitted_once():
    model = WEIGHTED | {"grid": {"n_estimators": [2, 5]}}
    assert_alike(model, model, PrefixEngine())


@pytest.mark.parametrize(
    ("name", "with_words", "with_numbers"),
    [
        ("LogisticRegression", {"class_weight": {"good": 3}}, {"class_weight": {"0": 3}}),
        ("GaussianNB", {"priors": [0.9, 0.1]}, {"priors": [0.1, 0.9]}),
        ("BernoulliNB", {"class_prior": [0.9, 0.1]}, {"class_prior": [0.1, 0.9]}),
        ("DummyClassifier", *({"strategy": "constant", "constant": c} for c in ("bad", 1))),
    ],
)
def test_a_class_that_is_named_or_listed_keeps_its_meaning(name, with_words, with_numbers):
    assert_alike(
        *(
            nested("FixedThresholdClassifier", estimator=nested(name, **params), threshold=0.3)
            for params in (with_words, with_numbers)
        )
    )


def test_pos_label_is_obeyed():
    assert_alike(
        *(
            nested("FixedThresholdClassifier", estimator=LOGISTIC, threshold=0.2, pos_label=label)
            for label in ("good", 0)
        )
    )


def test_other_models_keep_scikit_learns_numbers():
    # Its inner split is drawn class by class, so swapped classes would show.
    params = {"early_stopping": True, "max_iter": 5}
    model = nested("HistGradientBoostingClassifier", **params) | {"preprocess": "none"}
    reference = HistGradientBoostingClassifier(**params, random_state=0)
    assert_matches(model, reference, X, LABELS, AS_WORDS)
