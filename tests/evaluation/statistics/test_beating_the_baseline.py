import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression

from harness.tables import data_of
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import summary_of

FIVE_FOLD = cv_of("stratified_kfold")
RUNS = 100


def share_found(code, metric, job, cv=FIVE_FOLD):
    """`job` makes a table and its models from a random generator."""

    def found(seed):
        data, models = job(np.random.default_rng(seed))
        return code in [each.code for each in summary_of(data, cv, [metric], **models).findings]

    return np.mean([found(seed) for seed in range(RUNS)])


def classifiers(skill, count=1):
    def job(rng):
        y = (rng.random(300) < 0.3).astype(int)
        chances = 1 / (1 + np.exp(-rng.normal(size=(count, 300)) - skill * (y - 0.5)))
        return target_only(y), {f"m{i}": np.c_[1 - p, p] for i, p in enumerate(chances)}

    return job


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "f1", "f1_macro", "log_loss"])
def test_guessing_is_no_better_than_the_baseline_and_skill_is(metric):
    assert share_found("no_better_than_baseline", metric, classifiers(0)) >= 0.95
    assert share_found("no_better_than_baseline", metric, classifiers(3)) == 0


def test_the_luckiest_of_many_guessers_is_no_better_either():
    assert share_found("no_better_than_baseline", "roc_auc", classifiers(0, count=15)) >= 0.95


def test_a_small_steady_gain_is_found_by_pairing_rows():
    def job(rng):
        signal, noise = rng.normal(size=(2, 2_000))
        return target_only(0.25 * signal + noise, "regression"), {"model": 0.25 * signal}

    assert share_found("no_better_than_baseline", "rmse", job) <= 0.1


def test_a_sound_model_and_an_exact_one_raise_nothing():
    X, y = load_diabetes(return_X_y=True)
    for target in (y, X @ np.arange(10)):
        data = data_of(X, target, "regression")
        assert summary_of(data, FIVE_FOLD, ["rmse"], model=LinearRegression()).findings == []
