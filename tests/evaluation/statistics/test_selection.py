import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import mean_absolute_error

from tenfold.evaluation.statistics import selection
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import summary_of

FIVE_FOLD = cv_of("kfold")


def equals(rng, count=20, rows=200):
    """Every model has a true mse of 1."""
    y = rng.normal(size=rows)
    return y, {f"m{i}": y + rng.normal(size=rows) for i in range(count)}


def luck(summary, metric):
    own = summary.scores[summary.selected.model][metric]
    return summary.selected.scores[metric].value - own.value


def raises_the_finding(summary):
    return "selection_bias" in [finding.code for finding in summary.findings]


def test_it_agrees_with_resampling_the_rows(monkeypatch):
    monkeypatch.setattr(selection, "_TRAINING_NOISE", 0)
    rng = np.random.default_rng(0)
    y, models = equals(rng, rows=1_000)
    errors = np.abs(np.array(list(models.values())) - y)
    drawn = rng.multinomial(1_000, np.full(1_000, 1e-3), size=4_000)
    picked = (drawn @ errors.T).argmin(axis=1)
    out_of_bag = np.average(errors[picked], weights=drawn == 0, axis=1).mean()
    expected = out_of_bag - min(mean_absolute_error(y, said) for said in models.values())
    summary = summary_of(target_only(y, "regression"), FIVE_FOLD, ["mae"], **models)
    assert luck(summary, "mae") == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("cv", "roles", "copies"),
    [
        (FIVE_FOLD, {}, 1),
        (cv_of("kfold", repeats=3), {}, 1),
        (cv_of("holdout", test_size=0.5), {}, 1),
        (cv_of("leave_one_out"), {}, 1),
        (FIVE_FOLD, {"weight": np.where(np.arange(200) % 4, 0.01, 1)}, 1),
        (FIVE_FOLD, {"group": np.arange(200).repeat(6)}, 6),
        (cv_of("time_series"), {"time": np.arange(1_200)}, 6),
    ],
)
def test_the_best_of_equal_models_gets_their_true_score(cv, roles, copies):
    own, selected, covered = [], [], []
    for seed in range(40):
        y, models = equals(np.random.default_rng(seed))
        data = target_only(y.repeat(copies), "regression", **roles)
        summary = summary_of(data, cv, ["mse"], **{m: p.repeat(copies) for m, p in models.items()})
        score = summary.selected.scores["mse"]
        own.append(summary.scores[summary.selected.model]["mse"].value)
        selected.append(score.value)
        covered.append(score.interval.low < 1 < score.interval.high)
    assert abs(np.mean(selected) - 1) < 0.3 * (1 - np.mean(own))
    assert np.mean(covered) >= 0.95


def test_other_metrics_lose_the_luck_that_they_share_with_the_first():
    y, models = equals(np.random.default_rng(0))
    metrics = ["mse", "neg_mean_squared_error", "rmse", "r2", "neg_max_error"]
    summary = summary_of(target_only(y, "regression"), FIVE_FOLD, metrics, **models)
    assert luck(summary, "neg_mean_squared_error") == pytest.approx(-luck(summary, "mse"))
    assert luck(summary, "rmse") == pytest.approx(luck(summary, "mse") / 2, rel=0.15)
    assert luck(summary, "r2") < 0
    assert luck(summary, "neg_max_error") < 0
    assert raises_the_finding(summary)


def test_a_clear_winner_keeps_its_own_scores():
    y, models = equals(np.random.default_rng(0))
    models["good"] = (y + models["m0"]) / 2
    summary = summary_of(target_only(y, "regression"), FIVE_FOLD, ["rmse", "r2"], **models)
    assert (summary.selected.model, summary.selected.scores) == ("good", summary.scores["good"])
    assert not raises_the_finding(summary)


def test_twins_and_a_rival_that_blew_up_take_next_to_nothing():
    y, models = equals(np.random.default_rng(0), count=1)
    data, said = target_only(y, "regression"), models["m0"]
    assert luck(summary_of(data, FIVE_FOLD, ["mse"], a=said, b=said), "mse") == 0
    wild = said + 1e6 * (np.arange(200) == 7)
    summary = summary_of(data, FIVE_FOLD, ["mse"], a=said, b=wild)
    assert 0 <= luck(summary, "mse") < 0.02
    assert not raises_the_finding(summary)


def test_one_model_has_no_selected_score():
    y, models = equals(np.random.default_rng(0), count=1)
    assert summary_of(target_only(y, "regression"), FIVE_FOLD, ["mse"], **models).selected is None


def test_a_score_that_cannot_be_corrected_is_null_and_says_why():
    y, models = equals(np.random.default_rng(0))
    job = (target_only(y, "regression"), cv_of("holdout"))
    for metrics in (["neg_max_error"], ["mae", "neg_max_error"]):
        score = summary_of(*job, metrics, **models).selected.scores["neg_max_error"]
        assert (score.value, score.mean, score.pooled, score.interval) == (None,) * 4
        assert "final_test_size" in score.reason
    clear = summary_of(*job, ["mae", "neg_max_error"], good=(9 * y + models["m0"]) / 10, **models)
    assert clear.selected.scores == clear.scores["good"]


@pytest.mark.parametrize(
    ("metric", "rows", "positives", "cv", "truth"),
    [
        ("roc_auc", 50, 25, cv_of("holdout", stratify=True), norm.cdf(2**0.5)),
        ("accuracy", 50, 25, cv_of("holdout", stratify=True), norm.cdf(1)),
        ("recall", 200, 8, cv_of("stratified_kfold"), norm.cdf(1)),
    ],
)
def test_a_perfect_score_by_luck_is_corrected(metric, rows, positives, cv, truth):
    y, own, selected = (np.arange(rows) < positives).astype(int), [], []
    for seed in range(20):
        chances = expit(np.random.default_rng(seed).normal(2 * y - 1, size=(20, rows)))
        models = {f"m{i}": np.column_stack([1 - p, p]) for i, p in enumerate(chances)}
        summary = summary_of(target_only(y), cv, [metric], **models)
        own.append(summary.scores[summary.selected.model][metric].value)
        selected.append(summary.selected.scores[metric].value)
    assert np.mean(own) > 0.99
    assert truth - 0.1 < np.mean(selected) < truth + 0.02  # On so few rows it errs low.


def test_luck_in_how_whole_fits_land_is_corrected():
    """So many rows make every gap look certain, and yet the models are equally good."""
    own, selected, truth = [], [], (2 / np.pi) ** 0.5
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y, errors = rng.normal(size=(2, 5_000))
        models = {f"m{i}": y + errors * rng.normal(1, 0.1, 5).repeat(1_000) for i in range(20)}
        cv = cv_of("kfold", shuffle=False)
        summary = summary_of(target_only(y, "regression"), cv, ["mae"], **models)
        own.append(summary.scores[summary.selected.model]["mae"].value)
        selected.append(summary.selected.scores["mae"].value)
    assert abs(np.mean(selected) - truth) < 0.5 * (truth - np.mean(own))


def test_sketches_stand_in_for_totals_that_are_too_many_to_keep(monkeypatch):
    y, models = equals(np.random.default_rng(0), count=8, rows=5_000)
    job = (target_only(y, "regression"), cv_of("kfold", repeats=2), ["mse"])
    exact = summary_of(*job, **models)
    monkeypatch.setattr("tenfold.evaluation.statistics.summary._SUMS_KEPT", 1)
    sketched = summary_of(*job, **models)
    assert sketched.scores == exact.scores
    assert luck(sketched, "mse") == pytest.approx(luck(exact, "mse"), rel=0.15)
    statistics = [[pair.statistic for pair in each.comparisons] for each in (sketched, exact)]
    assert statistics[0] != statistics[1]
    assert statistics[0] == pytest.approx(statistics[1], rel=0.15)


def test_a_large_grid_is_paired_almost_as_two_models_are():
    y, models = equals(np.random.default_rng(0), count=12, rows=20_000)
    job = (target_only(y, "regression"), FIVE_FOLD, ["mse"])
    for pair in summary_of(*job, **models).comparisons[:3]:
        (alone,) = summary_of(*job, a=models[pair.a], b=models[pair.b]).comparisons
        assert pair.statistic == pytest.approx(alone.statistic, rel=0.04)
