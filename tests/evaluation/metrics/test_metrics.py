"""One contract for every metric, with scikit-learn as the independent answer."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.naive_bayes import GaussianNB

from harness.tables import data_of
from tenfold.evaluation.metrics import confusion
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut
from tenfold.evaluation.metrics.registry import BUILT_IN
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.evaluation.splitters import make_folds
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import held_out, predictions_of, suited

NATURAL = {
    "mse": ("neg_mean_squared_error", -1),
    "rmse": ("neg_root_mean_squared_error", -1),
    "mae": ("neg_mean_absolute_error", -1),
    "median_ae": ("neg_median_absolute_error", -1),
    "mape": ("neg_mean_absolute_percentage_error", -1),
    "rmsle": ("neg_root_mean_squared_log_error", -1),
    "log_loss": ("neg_log_loss", -1),
    "brier": ("neg_brier_score", -1),
    "mcc": ("matthews_corrcoef", 1),
}


def wape(actual, predicted, sample_weight=None):
    error = sk.mean_absolute_error(actual, predicted, sample_weight=sample_weight)
    return error / np.average(np.abs(actual), weights=sample_weight)


def scorer_of(name):
    if name == "wape":
        return sk.make_scorer(wape), 1
    if of_negatives := {"specificity": sk.recall_score, "npv": sk.precision_score}.get(name):
        return sk.make_scorer(of_negatives, pos_label=0), 1
    if name == "kappa":
        return sk.make_scorer(sk.cohen_kappa_score), 1
    if name.endswith("likelihood_ratio"):  # Its own scorers take no weights.
        negative = name.startswith("neg")

        def ratio(actual, predicted, sample_weight=None):
            both = sk.class_likelihood_ratios(actual, predicted, sample_weight=sample_weight)
            return both[negative]

        return sk.make_scorer(ratio, greater_is_better=not negative), 1
    known, sign = NATURAL.get(name, (name, 1))
    return sk.get_scorer(known), sign


def table(classes, weighted, rows=150):
    X, y = make_classification(rows, 6, n_informative=4, n_classes=classes or 2, random_state=0)
    rng = np.random.default_rng(0)
    y = y if classes else 20 + X[:, 0] + rng.normal(size=rows)
    weight = rng.integers(0, 4, rows) * rng.choice([1, 0.5], rows) if weighted else None
    return X, data_of(X, y, "classification" if classes else "regression", weight=weight)


def test_every_scorer_name_for_one_target_column_is_offered():
    multilabel = {name for name in sk.get_scorer_names() if name.endswith("_samples")}
    assert set(sk.get_scorer_names()) - set(BUILT_IN) == multilabel


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_fold_scores_equal_cross_validate(classes):
    X, data = table(classes, weighted=False)
    model, names = LogisticRegression() if classes else Ridge(), suited(classes)
    scoring = {name: scorer_of(name)[0] for name in names}
    expected = cross_validate(model, X, data.y, cv=KFold(4), scoring=scoring, error_score="raise")
    folds = make_folds(cv_of("kfold", n_splits=4, shuffle=False), data)
    scores = score_folds(names, held_out(model, data, folds), data)
    for name in names:
        signed = scorer_of(name)[1] * expected[f"test_{name}"]
        np.testing.assert_allclose(scores[name], signed, rtol=1e-9, atol=1e-12, err_msg=name)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_weighted_fold_scores_equal_scikit_learns(classes):
    X, data = table(classes, weighted=True)
    model = LogisticRegression() if classes else Ridge()
    names = [name for name in suited(classes, weighted=True) if name != "neg_max_error"]
    folds = make_folds(cv_of("kfold", n_splits=3), data)
    scores = score_folds(names, held_out(model, data, folds), data)
    for fold in range(3):
        train, test = folds.split(fold)
        model.fit(X[train], data.y[train], sample_weight=data.weight[train])
        for name in names:
            scorer, sign = scorer_of(name)
            expected = sign * scorer(model, X[test], data.y[test], sample_weight=data.weight[test])
            assert scores[name][fold] == pytest.approx(expected, rel=1e-9), name


def assert_folds_match(functions, data, predictions, output):
    """Where we give a score it is scikit-learn's, and we give one wherever it can be trusted."""
    scores = score_folds(list(functions), predictions, data)
    for fold in range(len(predictions.folds)):
        span = slice(*predictions.offsets[fold : fold + 2])
        weight = None if data.weight is None else data.weight[span]
        present = data.y[span] if weight is None else data.y[span][weight > 0]
        for name, function in functions.items():
            if np.isnan(scores[name][fold]):
                assert len(set(present)) < 2 or name == "precision", name
                continue
            with warnings.catch_warnings(action="ignore"):
                expected = function(data.y[span], output[span], sample_weight=weight)
            assert scores[name][fold] == pytest.approx(expected, rel=1e-9, abs=1e-9), name


RAGGED = {
    "sizes": st.lists(st.integers(1, 9), min_size=1, max_size=4),
    "seed": st.integers(0, 10**6),
    "weighted": st.booleans(),
}
QUICK = settings(derandomize=True, deadline=None, max_examples=40)


@QUICK
@given(**RAGGED, offset=st.sampled_from([0, 1e8]))
def test_small_regression_folds_with_ties_and_offsets(sizes, seed, weighted, offset):
    rng, rows = np.random.default_rng(seed), sum(sizes)
    y, predicted = offset + rng.integers(0, 5, (2, rows)) / 3
    data = target_only(y, "regression", weight=rng.integers(0, 3, rows) if weighted else None)
    functions = {
        "r2": sk.r2_score,
        "explained_variance": sk.explained_variance_score,
        "rmse": sk.root_mean_squared_error,
        "median_ae": sk.median_absolute_error,
        "mape": sk.mean_absolute_percentage_error,
        "d2_absolute_error_score": sk.d2_absolute_error_score,
    }
    assert_folds_match(functions, data, predictions_of(sizes, predicted), predicted)


def with_options(function, **options):
    return lambda *arrays, **weights: function(*arrays, **weights, **options)


def two_classes(rng, rows, weighted, positive):
    data = target_only(np.arange(rows + 1) % 2, weight=np.ones(rows + 1) if weighted else None)
    weight = rng.uniform(0.1, 3, rows + 1) if weighted else None
    return replace(data, y=rng.integers(0, 2, rows + 1), weight=weight, positive=positive)


@QUICK
@given(**RAGGED, positive=st.integers(0, 1))
def test_small_folds_of_labels_follow_the_positive_label(sizes, seed, weighted, positive):
    rng = np.random.default_rng(seed)
    data, predicted = (
        two_classes(rng, sum(sizes), weighted, positive),
        rng.integers(0, 2, sum(sizes)),
    )
    functions = {
        "precision": with_options(sk.precision_score, pos_label=positive),
        "recall": with_options(sk.recall_score, pos_label=positive),
        "f1": with_options(sk.f1_score, pos_label=positive),
        "f1_macro": with_options(sk.f1_score, average="macro"),
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
    }
    assert_folds_match(functions, data, predictions_of(sizes, predicted), predicted)


@QUICK
@given(**RAGGED, positive=st.integers(0, 1), scale=st.sampled_from([1, 120]), ties=st.booleans())
def test_ranking_with_ties_follows_the_positive_label(sizes, seed, weighted, positive, scale, ties):
    rng, sizes = np.random.default_rng(seed), [size * scale for size in sizes]
    data = two_classes(rng, sum(sizes), weighted, positive)
    decision = rng.normal(size=sum(sizes)).round(0 if ties else 12)
    toward_positive = 1 if positive else -1
    functions = {
        "roc_auc": sk.roc_auc_score,
        "average_precision": lambda y, scores, **weights: sk.average_precision_score(
            y, toward_positive * scores, pos_label=positive, **weights
        ),
    }
    predictions = predictions_of(sizes, decision > 0, decision=decision)
    assert_folds_match(functions, data, predictions, decision)


def test_decision_scores_rank_before_probabilities():
    proba = np.array([[0.1, 0.9], [0.9, 0.1]])
    predictions = predictions_of([2], [0, 1], proba, decision=np.array([-1.0, 1.0]))
    scores = score_folds(["roc_auc", "roc_auc_ovr"], predictions, target_only([0, 1]))
    assert (scores["roc_auc"][0], scores["roc_auc_ovr"][0]) == (1, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_that_is_not_finite_leaves_its_fold_alone_without_a_score(bad):
    data = target_only(np.arange(1.0, 9), "regression")
    scores = score_folds(suited(0), predictions_of([4, 4], [1, 2, 3, bad, 5, 6, 7, 9]), data)
    for name, (first, second) in scores.items():
        assert np.isnan(first), name
        assert np.isfinite(second), name


def test_a_constant_fold_has_no_r2_though_its_mean_rounds():
    data = target_only([0.1] * 3 + [1, 2], "regression")
    scores = score_folds(["r2"], predictions_of([3, 2], [0.2] * 3 + [1, 2]), data)
    np.testing.assert_array_equal(scores["r2"], [np.nan, 1])


def test_many_folds_of_many_classes_are_tallied_in_parts(monkeypatch):
    rng = np.random.default_rng(0)
    data = target_only(rng.integers(0, 5, 300), weight=rng.random(300))
    predictions = predictions_of([3] * 100, rng.integers(0, 5, 300))
    whole = score_folds(["f1_macro"], predictions, data)["f1_macro"]
    monkeypatch.setattr(confusion, "_CELLS_AT_ONCE", 35)
    np.testing.assert_array_equal(score_folds(["f1_macro"], predictions, data)["f1_macro"], whole)


def assert_influence_is_the_slope(metric, data, predictions):
    """Moving weight onto a row moves the score as its influence says."""

    def sample(weight):
        truth = GroundTruth.of(replace(data, weight=weight), predictions.rows, predictions.offsets)
        return HeldOut.of(truth, predictions)

    direction = np.random.default_rng(1).normal(size=len(data)) * data.weight * 1e-5
    ahead, behind = (metric.scores(sample(data.weight + d))[0] for d in (direction, -direction))
    said = metric.influence(sample(data.weight)) @ direction[predictions.rows] / data.weight.sum()
    assert said == pytest.approx((ahead - behind) / 2, rel=1e-3), metric.description


def one_weighted_fold(classes):
    X, data = table(classes, weighted=False)
    data = replace(data, weight=np.random.default_rng(0).uniform(0.5, 2, len(data)))
    if not classes:
        return data, predictions_of([len(data)], Ridge().fit(X, data.y).predict(X))
    model = LogisticRegression().fit(X, data.y)
    return data, predictions_of([len(data)], model.predict(X), model.predict_proba(X))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_influence_is_each_metrics_slope_in_the_weights(classes):
    data, predictions = one_weighted_fold(classes)
    for name in suited(classes, weighted=True):
        if BUILT_IN[name].influence and "median" not in name:  # A median moves in steps.
            assert_influence_is_the_slope(BUILT_IN[name], data, predictions)


def test_the_slope_check_rejects_a_wrong_influence():
    broken = replace(BUILT_IN["rmse"], influence=BUILT_IN["mse"].influence)
    with pytest.raises(AssertionError):
        assert_influence_is_the_slope(broken, *one_weighted_fold(0))


@QUICK
@given(sizes=st.lists(st.integers(1, 30), min_size=1, max_size=3), seed=st.integers(0, 10**6))
def test_pairs_of_uneven_classes_with_tied_probabilities(sizes, seed):
    rng, rows = np.random.default_rng(seed), sum(sizes)
    data = replace(target_only(np.arange(rows + 4) % 4), y=rng.integers(0, 4, rows + 4))
    proba = rng.multinomial(4, [0.25] * 4, rows) / 4
    predictions = replace(predictions_of(sizes, proba.argmax(axis=1)), proba=proba)
    for name, average in (("roc_auc_ovo", "macro"), ("roc_auc_ovo_weighted", "weighted")):
        expected = [
            sk.roc_auc_score(data.y[at], proba[at], multi_class="ovo", average=average)
            if len(set(data.y[at])) == 4
            else np.nan
            for at in np.split(np.arange(rows), np.cumsum(sizes)[:-1])
        ]
        np.testing.assert_allclose(
            score_folds([name], predictions, data)[name], expected, 1e-9, 1e-12
        )


def test_one_row_makes_no_partition():
    predictions = predictions_of([1, 3], np.array([0, 1, 0, 0]))
    scores = score_folds(["rand_score"], predictions, target_only(np.array([0, 1, 0, 1])))
    np.testing.assert_allclose(scores["rand_score"], [np.nan, 1 / 3])


def test_log_loss_of_an_overconfident_model_equals_cross_validate():
    X = np.random.default_rng(0).normal(size=(200, 1))
    y = (X[:, 0] + np.random.default_rng(1).normal(size=200) > 0).astype(int)
    data = data_of(X := X.repeat(40, axis=1), y, "classification")
    expected = cross_validate(GaussianNB(), X, y, cv=KFold(4), scoring="neg_log_loss")["test_score"]
    folds = make_folds(cv_of("kfold", n_splits=4, shuffle=False), data)
    scores = score_folds(["neg_log_loss"], held_out(GaussianNB(), data, folds), data)
    np.testing.assert_allclose(scores["neg_log_loss"], expected, rtol=1e-12)
