import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from harness.simulation.problems import Problem
from harness.simulation.real import RealProblem
from harness.simulation.simulate import damaged, null_comparisons
from harness.tables import data_of
from tenfold.evaluation.splitters import make_folds
from tenfold.evaluation.statistics.summary import compare_pair
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import fixed, summary_of


def noisy_models(count, rows=60, **roles):
    rng = np.random.default_rng(0)
    y = rng.normal(size=rows)
    models = {f"m{i}": y + rng.normal(size=rows) * (1 + (count - i) / 4) for i in range(count)}
    return target_only(y, "regression", **roles), models


def test_the_corrected_t_of_scikit_learns_example():
    data = data_of(*make_moons(100, noise=0.352, random_state=1), "classification")
    cv = cv_of("stratified_kfold", n_splits=10, repeats=10)
    (pair,) = summary_of(data, cv, ["roc_auc"], rbf=SVC(), linear=SVC(kernel="linear")).comparisons
    assert (pair.a, pair.b, pair.test, pair.better) == ("rbf", "linear", "paired_row_t", None)
    corrected = pair.corrected_t
    assert (corrected.statistic, corrected.p_value) == pytest.approx((0.750, 0.455), abs=5e-4)
    assert pair.interval.low < 0 < pair.difference < pair.interval.high


def test_a_hold_outs_accuracy_gets_mcnemars_exact_test():
    y = np.arange(100) % 2
    a, b = y.copy(), y.copy()
    a[50:55], b[53:67] = 1 - y[50:55], 1 - y[53:67]
    cv = cv_of("holdout", test_size=50, shuffle=False)
    (pair,) = summary_of(target_only(y), cv, ["accuracy"], a=a, b=b).comparisons
    assert (pair.test, pair.difference) == ("mcnemar", pytest.approx(9 / 50))
    assert pair.p_value == pytest.approx(stats.binomtest(3, 15).pvalue)
    assert 0 < pair.interval.low < pair.difference < pair.interval.high


@pytest.mark.parametrize(("cv", "share"), [(cv_of("holdout"), 1), (cv_of("leave_one_out"), 0.65)])
def test_without_large_folds_rows_are_paired(cv, share):
    data, models = noisy_models(2)
    (pair,) = summary_of(data, cv, ["mae"], **models).comparisons
    folds = make_folds(cv, data)
    rows = folds.tests(np.arange(folds.count))[0]
    plain = stats.ttest_rel(*(np.abs(said - data.y)[rows] for said in models.values()))
    correction = np.sqrt(1 + share * len(rows) / len(folds.split(0)[0]))
    assert (pair.test, pair.statistic) == (
        "paired_row_t",
        pytest.approx(plain.statistic / correction),
    )


def test_copies_of_a_row_in_its_group_add_no_evidence():
    data, models = noisy_models(2)
    copies = target_only(data.y.repeat(5), "regression", group=np.arange(60).repeat(5))
    repeated = {name: said.repeat(5) for name, said in models.items()}
    data = target_only(data.y, "regression", group=np.arange(60))
    (once,) = summary_of(data, cv_of("leave_one_out"), ["rmse"], **models).comparisons
    (often,) = summary_of(copies, cv_of("leave_one_out"), ["rmse"], **repeated).comparisons
    assert (often.test, often.p_value) == ("paired_group_t", pytest.approx(once.p_value))


def test_holm_adjusts_within_each_metric():
    data, models = noisy_models(4, rows=300)
    pairs = summary_of(data, cv_of("kfold"), ["mse", "mae"], **models).comparisons
    assert [pair.metric for pair in pairs] == ["mse"] * 6 + ["mae"] * 6
    family = sorted(pairs[6:], key=lambda pair: pair.p_value)
    steps = np.array([pair.p_value for pair in family]) * np.arange(6, 0, -1)
    assert [pair.p_adjusted for pair in family] == pytest.approx(
        np.maximum.accumulate(steps).clip(0, 1)
    )


@pytest.mark.parametrize("cv", [cv_of("kfold"), cv_of("leave_one_out")])
def test_many_models_are_each_compared_with_the_best(cv):
    data, models = noisy_models(12)
    summary = summary_of(data, cv, ["mse"], **models)
    best = min(summary.ranks, key=summary.ranks.get)
    assert best != "m0"
    assert [(p.a, p.b) for p in summary.comparisons] == [(best, m) for m in models if m != best]
    (alone,) = summary_of(data, cv, ["mse"], a=models[best], b=models["m0"]).comparisons
    assert summary.comparisons[0].p_value == alone.p_value
    surest = min(summary.comparisons, key=lambda pair: pair.p_value)
    assert surest.p_adjusted == pytest.approx(66 * surest.p_value)


@pytest.mark.parametrize("cv", [cv_of("kfold"), cv_of("holdout"), cv_of("leave_one_out")])
def test_models_that_differ_by_rounding_do_not_differ(cv):
    data, models = noisy_models(1)
    said = models["m0"]
    (pair,) = summary_of(data, cv, ["rmse"], a=said, b=said * (1 + 1e-14)).comparisons
    assert pair.p_value == 1


def test_the_same_gap_in_every_fold_is_not_infinite_evidence():
    y = np.arange(20) % 2
    slips = np.where(np.isin(np.arange(20), [0, 10]), 1, y)
    cv = cv_of("kfold", n_splits=2, shuffle=False)
    (pair,) = summary_of(target_only(y), cv, ["accuracy"], a=y, b=slips).comparisons
    assert pair.test == "paired_row_t"
    assert pair.p_value > 0.2


def test_two_positive_rows_cannot_tell_models_apart():
    y = np.r_[np.arange(50) % 2, np.ones(2), np.zeros(48)].astype(int)
    cv = cv_of("holdout", test_size=50, shuffle=False)
    (pair,) = summary_of(target_only(y), cv, ["f1"], lucky=y, silent=0 * y).comparisons
    assert (pair.difference, pair.test) == (1, "paired_row_t")
    assert pair.p_value > 0.2


def test_the_loss_of_a_column_is_found_on_500_wages():
    problem = RealProblem("ridge", 500, "AER/CPS1988", "wage", form="log")
    pairs = [pair for _, pair in damaged(problem, "education", None, runs=200)]
    assert np.mean([pair.better == "b" for pair in pairs]) >= 0.95


@pytest.mark.parametrize(
    "problem",
    [
        Problem("full tree", 100, "normal", features=2),
        Problem("1-NN", 100, "50:50", features=2),
        Problem("shaky ridge", 4_000, "normal", features=2),
        Problem("logistic", 400, "62:38", features=2, signal=0.4),
    ],
    ids=str,
)
def test_equal_learners_are_seldom_told_apart(problem):
    for pairs in null_comparisons(problem, "stratified 5-fold", runs=200).values():
        assert np.mean([pair.better is not None for pair in pairs]) <= 0.06


def test_better_follows_the_metrics_direction_and_one_pair_can_be_asked_for():
    data, models = noisy_models(8, rows=300)
    cv, said = cv_of("kfold"), {"a": models["m0"], "b": models["m7"]}
    mse, r2 = summary_of(data, cv, ["mse", "r2"], **said).comparisons
    assert (mse.better, r2.better) == ("b", "b")
    folds = make_folds(cv, data)
    assert (
        compare_pair(data, folds, cv, "mse", *(fixed(p, data, folds) for p in said.values())) == mse
    )


@pytest.mark.parametrize("cv", [cv_of("holdout", test_size=0.5), cv_of("leave_one_out")])
def test_a_median_that_steps_between_whole_numbers_is_no_evidence(cv):
    """Half of each model's errors are at most 1, so its median is 1 or 2 by chance."""
    data, differ, better = target_only(np.arange(401.0), "regression"), [], []
    for seed in range(60):
        a, b = data.y + np.random.default_rng(seed).normal(0, 2.2, (2, 401)).round()
        summary = summary_of(data, cv, ["median_ae"], a=a, b=b)
        differ.append(summary.comparisons[0].difference != 0)
        better.append(summary.comparisons[0].better is not None)
        interval = summary.scores["a"]["median_ae"].interval
        assert interval.low <= 1
        assert interval.high >= 2
    assert np.mean(differ) > 0.3
    assert np.mean(better) <= 0.05
