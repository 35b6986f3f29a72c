"""The rule for `value`, and the scores that other tools get wrong."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.datasets import load_iris, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import RepeatedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness.tables import data_of, rdataset
from tenfold.evaluation.metrics.scoring import value_of
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.summary import summarise
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import fixed, held_out, scores_of, summary_of

FIVE_POINTS = data_of(np.array([[1.0], [3], [5], [7], [9]]), [2, 7, 4, 9, 12], "regression")
ONE_OUT, TWO_OUT = cv_of("leave_one_out"), cv_of("leave_p_out", p=2)
IN_ORDER = cv_of("kfold", n_splits=2, shuffle=False)


@pytest.mark.parametrize("cv", [ONE_OUT, cv_of("kfold", n_splits=5), cv_of("leave_p_out", p=1)])
def test_one_row_folds_are_pooled(cv):
    expected = {"r2": 0.53814, "explained_variance": 0.54088, "rmse": 2.40853, "mae": 1.98571}
    scores = scores_of(FIVE_POINTS, cv, list(expected), LinearRegression())
    assert {name: each.value for name, each in scores.items()} == pytest.approx(expected, abs=1e-5)
    assert {each.aggregation for each in scores.values()} == {"pooled"}
    assert (scores["r2"].mean, scores["r2"].std) == (None, None)


def test_leave_two_out():
    score = scores_of(FIVE_POINTS, TWO_OUT, ["mse"], LinearRegression())["mse"]
    assert (score.value, score.folds_used) == (pytest.approx(11.16555, abs=1e-5), 10)


def test_a_perfect_model_has_an_f1_of_one_under_leave_one_out():
    y = np.arange(20) % 2
    assert scores_of(target_only(y), ONE_OUT, ["f1"], y)["f1"].value == 1


def test_a_prior_has_an_auc_of_a_half_under_leave_two_out():
    data = data_of(np.zeros((12, 1)), [0] * 8 + [1] * 4, "classification")
    score = scores_of(data, TWO_OUT, ["roc_auc"], DummyClassifier())["roc_auc"]
    assert (score.value, score.aggregation, score.folds_used) == (0.5, "mean", 32)
    assert (score.pooled, score.baseline) == (None, 0.5)


@pytest.mark.parametrize("positive", [0, 1])
def test_f1_is_of_the_positive_label_wherever_it_sorts(positive):
    frame = rdataset("ISLR", "Default")
    y = np.where(frame["default"] == "Yes", positive, 1 - positive)
    data = replace(data_of(frame[["balance", "income"]], y, "classification"), positive=positive)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    score = scores_of(data, cv_of("stratified_kfold"), ["f1"], model)["f1"]
    assert score.value == pytest.approx(0.44, abs=0.02)


def test_log_loss_counts_the_rows_of_a_class_that_training_lacked():
    y = [0] * 6 + [1] * 5 + [2]
    data = data_of(np.arange(12.0)[:, None], y, "classification")
    scores = scores_of(data, cv_of("stratified_kfold"), ["log_loss", "f1_macro"], DummyClassifier())
    assert scores["log_loss"].pooled > -np.log(np.finfo(float).eps) / 12
    assert scores["log_loss"].reason.startswith("1 row had no probability")
    assert scores["log_loss"].aggregation == "mean"
    assert scores["f1_macro"].aggregation == "pooled"


def test_weights_reach_the_score():
    data = data_of(np.zeros((4, 1)), [0, 1, 0, 1], "classification", weight=[1, 4, 1, 4])
    score = scores_of(data, IN_ORDER, ["accuracy"], DummyClassifier())["accuracy"]
    assert (score.value, score.baseline) == (0.8, 0.8)
    assert scores_of(data, ONE_OUT, ["accuracy"], [1] * 4)["accuracy"].value == 0.8


def test_value_is_scikit_learns_mean_where_folds_are_large_enough():
    X, y = load_iris(return_X_y=True)
    model, splits = LogisticRegression(C=0.01), StratifiedKFold(7, shuffle=True, random_state=0)
    expected = cross_val_score(model, X, y, cv=splits, scoring="f1_macro")
    cv = cv_of("stratified_kfold", n_splits=7)
    score = scores_of(data_of(X, y, "classification"), cv, ["f1_macro"], model)["f1_macro"]
    assert (score.aggregation, score.folds_used) == ("mean", 7)
    assert (score.value, score.std) == pytest.approx((expected.mean(), expected.std(ddof=1)))


def test_each_repeat_is_pooled_apart():
    X, y = make_classification(40, weights=[0.85], random_state=0)
    data, cv = data_of(X, y, "classification"), cv_of("kfold", n_splits=10, repeats=3)
    predicted = np.empty((3, 40))
    for fold, (train, test) in enumerate(
        RepeatedKFold(n_splits=10, n_repeats=3, random_state=0).split(X)
    ):
        predicted[fold // 10, test] = LogisticRegression().fit(X[train], y[train]).predict(X[test])
    expected = np.mean([sk.f1_score(y, repeat) for repeat in predicted])
    assert expected != pytest.approx(sk.f1_score(np.tile(y, 3), predicted.ravel()))
    score = scores_of(data, cv, ["f1"], LogisticRegression())["f1"]
    assert (score.aggregation, score.value) == ("pooled", pytest.approx(expected))
    predictions = held_out(LogisticRegression(), data, make_folds(cv, data))
    assert value_of("f1", predictions, data, cv) == score.value


ALTERNATING = target_only([0, 1] * 4)
BOLD, SHY, SILENT = [1, 1, 0, 0, 1, 1, 1, 1], [0, 1, 0, 0, 0, 0, 0, 0], [0] * 8


def test_one_models_undefined_fold_pools_every_model():
    scores = summary_of(ALTERNATING, IN_ORDER, ["precision"], bold=BOLD, shy=SHY).scores
    assert {each["precision"].aggregation for each in scores.values()} == {"pooled"}
    assert scores["shy"]["precision"].value == 1
    shy = fixed(SHY, ALTERNATING, make_folds(IN_ORDER, ALTERNATING))
    assert value_of("precision", shy, ALTERNATING, IN_ORDER) == 1


def test_a_score_that_does_not_exist_is_null_and_moves_no_other():
    summary = summary_of(ALTERNATING, IN_ORDER, ["precision"], silent=SILENT, bold=BOLD)
    silent = summary.scores["silent"]["precision"]
    assert (silent.value, silent.mean, silent.interval) == (None, None, None)
    assert "never predicts the positive label" in silent.reason
    assert summary.scores["bold"]["precision"].aggregation == "mean"
    assert summary.ranks == {"silent": None, "bold": 1}
    assert (summary.comparisons[0].difference, summary.comparisons[0].p_value) == (None, None)


def test_ranking_is_null_where_no_fold_holds_both_classes():
    proba = np.full((4, 2), 0.5)
    score = scores_of(target_only([0, 0, 1, 1]), IN_ORDER, ["roc_auc"], proba)["roc_auc"]
    assert (score.value, score.pooled, score.aggregation) == (None, None, "mean")
    assert "no test fold holds every class" in score.reason


@pytest.mark.parametrize("metric", ["rmse", "roc_auc"])
def test_one_bad_prediction_is_never_hidden_by_a_mean_of_the_rest(metric):
    data, said = ALTERNATING, np.full((8, 2), 0.5)
    if metric == "rmse":
        data, said = target_only(np.arange(8), "regression"), np.zeros(8)
    said[0] = np.nan
    score = scores_of(data, IN_ORDER, [metric], said)[metric]
    assert (score.value, score.mean) == (None, None)


def test_mape_says_when_a_zero_target_swamps_it():
    score = scores_of(target_only([0, 1, 2, 3], "regression"), IN_ORDER, ["mape"], np.ones(4))
    assert "The target is 0 in 1 of the rows" in score["mape"].reason


def test_the_first_metric_ranks_and_equal_values_tie():
    y = np.arange(10.0)
    models = {"far": y + 2, "near": y + 1, "twin": y + 1 + 1e-14}
    for metric in ("mae", "neg_mean_absolute_error"):
        summary = summary_of(target_only(y, "regression"), IN_ORDER, [metric], **models)
        assert summary.ranks == {"far": 3, "near": 1, "twin": 1}


def test_a_job_whose_models_all_failed_has_an_empty_summary():
    summary = summarise(ALTERNATING, make_folds(IN_ORDER, ALTERNATING), IN_ORDER, ["f1"], {})
    assert (summary.scores, summary.comparisons, summary.findings) == ({}, [], [])
