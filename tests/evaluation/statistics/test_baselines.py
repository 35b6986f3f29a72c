import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor

from harness.tables import data_of
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import scores_of

ONE_OUT = cv_of("leave_one_out")
METHODS = [
    cv_of("kfold", n_splits=4, repeats=2),
    cv_of("kfold", n_splits=30),
    cv_of("holdout"),
    cv_of("bootstrap", n_splits=3),
    cv_of("time_series", n_splits=3, gap=2),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cv", METHODS, ids=lambda cv: cv.method)
@pytest.mark.parametrize(
    ("classes", "metrics"),
    [
        (0, ["rmse", "mae", "r2"]),
        (2, ["accuracy", "f1", "log_loss", "roc_auc", "average_precision", "d2_brier_score"]),
        (3, ["balanced_accuracy", "f1_macro", "kappa", "brier", "top_k_accuracy"]),
    ],
)
def test_the_baseline_is_scikit_learns_dummy_on_the_same_folds(classes, metrics, cv, weighted):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, 60) if classes else 1e6 + rng.exponential(size=60)
    roles = {"time": np.arange(60)} if cv.method == "time_series" else {}
    task = "classification" if classes else "regression"
    data = data_of(np.zeros((60, 1)), y, task, weight=rng.random(60) if weighted else None, **roles)
    scores = scores_of(data, cv, metrics, DummyClassifier() if classes else DummyRegressor())
    for name, score in scores.items():
        assert score.value is not None, name
        assert score.baseline == pytest.approx(score.value, rel=1e-7, abs=1e-9), name


def test_under_leave_one_out_it_is_the_best_constant():
    y = load_iris().target
    assert scores_of(target_only(y), ONE_OUT, ["accuracy"], y)["accuracy"].baseline == 1 / 3
    y = np.array([0] * 8 + [1] * 2)
    scores = scores_of(target_only(y), ONE_OUT, ["accuracy", "f1"], y)
    assert (scores["accuracy"].baseline, scores["f1"].baseline) == pytest.approx((0.8, 1 / 3))


@pytest.mark.parametrize(
    "metric", ["mse", "mae", "mape", "median_ae", "neg_max_error", "neg_mean_squared_log_error"]
)
def test_no_other_constant_beats_it(metric):
    y = np.random.default_rng(0).lognormal(size=21)
    data, sign = target_only(y, "regression"), 1 if metric.startswith("neg") else -1
    tried = [
        scores_of(data, ONE_OUT, [metric], np.full(21, c))[metric] for c in np.arange(0, 3, 0.05)
    ]
    best = max(sign * score.value for score in tried)
    assert best <= sign * tried[0].baseline < best + 0.05


def test_precision_falls_back_on_calling_every_row_positive():
    y = np.array([0, 0, 0, 1] * 5)
    score = scores_of(target_only(y), cv_of("stratified_kfold"), ["precision"], y)["precision"]
    assert score.baseline == 0.25
