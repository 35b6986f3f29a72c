import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from harness.simulation import report
from harness.simulation.methods import K_FOLD
from harness.simulation.problems import Problem
from harness.simulation.real import RealProblem
from harness.simulation.simulate import coverage
from tenfold.evaluation.metrics.registry import BUILT_IN
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import Score
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import scores_of, suited, summary_of

FIVE_FOLD = cv_of("kfold")


def ends(score):
    return score.interval.low, score.interval.high


def width(score):
    return score.interval.high - score.interval.low


def noisy(rows, seed=0, **roles):
    y, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return target_only(y, "regression", **roles), y + noise


def test_a_hold_outs_accuracy_gets_wilsons_interval_a_little_widened():
    y = np.arange(10_000) % 2
    said = np.where(np.arange(10_000) % 10 == 0, 1 - y, y)
    cv = cv_of("holdout", test_size=200, shuffle=False)
    score = scores_of(target_only(y), cv, ["accuracy"], said)["accuracy"]
    wilson = stats.binomtest(180, 200).proportion_ci(method="wilson")
    assert score.interval.method == "row_wilson"
    assert 0 < wilson.low - score.interval.low < 0.002
    assert 0 < score.interval.high - wilson.high < 0.002


def test_a_perfect_score_is_only_as_sure_as_its_rarest_class_allows():
    y = np.array([0] * 990 + [1] * 10)
    scores = scores_of(target_only(y), cv_of("stratified_kfold"), ["accuracy", "recall"], y)
    assert ends(scores["accuracy"]) == pytest.approx((0.996, 1), abs=0.001)
    assert ends(scores["recall"]) == pytest.approx((0.72, 1), abs=0.01)


def test_precision_is_only_as_sure_as_the_rows_that_the_model_called():
    y = np.arange(400) % 2
    said = y * (np.arange(400) < 4)
    score = scores_of(target_only(y), cv_of("stratified_kfold"), ["precision"], said)["precision"]
    wilson = stats.binomtest(2, 2).proportion_ci(method="wilson")
    assert ends(score) == pytest.approx((wilson.low, 1), abs=0.01)


def test_a_loss_reaches_further_up_than_down_and_negating_mirrors_it():
    data, said = noisy(50)
    mse, negated = scores_of(data, FIVE_FOLD, ["mse", "neg_mean_squared_error"], said).values()
    assert mse.interval.high - mse.value > 1.2 * (mse.value - mse.interval.low)
    assert ends(negated) == pytest.approx((-mse.interval.high, -mse.interval.low))


def test_copies_of_a_row_in_its_group_do_not_narrow_it():
    data, said = noisy(40)
    copies = target_only(data.y.repeat(8), "regression", group=np.arange(40).repeat(8))
    once = scores_of(data, cv_of("leave_one_out"), ["rmse"], said)["rmse"]
    often = scores_of(copies, cv_of("leave_one_out"), ["rmse"], said.repeat(8))["rmse"]
    assert (often.interval.method, ends(often)) == ("group_skewed_t", pytest.approx(ends(once)))


def test_repeats_add_no_rows_and_so_do_not_narrow_it():
    data, said = noisy(200)
    score = scores_of(data, cv_of("kfold", repeats=20), ["mae"], said)["mae"]
    of_the_rows = 2 * 1.96 * stats.sem(np.abs(said - data.y))
    assert of_the_rows < width(score) < 1.4 * of_the_rows


def test_errors_that_drift_in_time_widen_it():
    y, cv = np.zeros(2_000), cv_of("holdout", test_size=0.5, shuffle=False)
    said = 2 + np.sin(np.arange(2_000) / 40)
    dated, undated = (
        scores_of(target_only(y, "regression", **roles), cv, ["mae"], said)["mae"]
        for roles in ({"time": np.arange(2_000)}, {})
    )
    assert width(dated) > 4 * width(undated)


def test_time_series_without_a_time_column_takes_the_rows_order_for_time():
    y, said = np.zeros(2_000), 2 + np.sin(np.arange(2_000) / 40)
    dated, undated = (
        scores_of(target_only(y, "regression", **roles), cv_of("time_series"), ["mae"], said)["mae"]
        for roles in ({"time": np.arange(2_000)}, {})
    )
    assert undated.interval == dated.interval


def test_predefined_folds_that_differ_in_kind_count_as_that_few_draws():
    site = np.arange(4).repeat(500)
    data, said = noisy(2_000, predefined=site)
    cv = cv_of("predefined", column="site")
    score = scores_of(data, cv, ["mae"], said + 5 + site)["mae"]
    assert width(score) > 0.95 * stats.t.ppf(0.975, 3) * score.std


def test_the_scale_of_weights_and_of_the_target_changes_nothing():
    weight = np.random.default_rng(1).random(80)
    data, said = noisy(80, weight=weight)
    scaled = target_only(data.y * 1e-40, "regression", weight=weight * 1e9)
    plain = scores_of(data, FIVE_FOLD, ["mse"], said)["mse"]
    tiny = scores_of(scaled, FIVE_FOLD, ["mse"], said * 1e-40)["mse"]
    assert np.array(ends(tiny)) * 1e80 == pytest.approx(ends(plain))


def share_with_caveat(law, rows, metric, cv=FIVE_FOLD):
    def has_caveat(seed):
        noise = getattr(np.random.default_rng(seed), law)(size=rows)
        data = target_only(noise - noise.mean(), "regression")
        return bool(scores_of(data, cv, [metric], np.zeros(rows))[metric].interval.caveat)

    return np.mean([has_caveat(seed) for seed in range(50)])


@pytest.mark.parametrize("cv", [FIVE_FOLD, cv_of("kfold", repeats=3)])
def test_the_caveat_is_on_squared_errors_with_heavy_tails_alone(cv):
    assert share_with_caveat("lognormal", 100, "rmse", cv) >= 0.8
    assert share_with_caveat("lognormal", 100, "mae", cv) <= 0.1
    assert share_with_caveat("normal", 100, "rmse", cv) == 0


def test_mild_tails_that_many_rows_have_measured_have_no_caveat():
    assert share_with_caveat("laplace", 20_000, "rmse") == 0


def test_light_tails_are_not_widened(monkeypatch):
    data, said = noisy(300)
    metrics = ["rmse", "mae", "r2"]
    scores = scores_of(data, FIVE_FOLD, metrics, said)
    monkeypatch.setattr("tenfold.evaluation.statistics.estimate._UNSEEN_OVER_WORST", 0)
    assert scores_of(data, FIVE_FOLD, metrics, said) == scores


def test_where_none_is_sound_there_is_a_reason():
    data, said = noisy(40, group=np.arange(40) // 20)
    scores = scores_of(data, cv_of("holdout", test_size=0.5), ["mae", "neg_max_error"], said)
    assert [score.interval for score in scores.values()] == [None, None]
    assert "Too few groups" in scores["mae"].interval_reason
    assert "no true value" in scores["neg_max_error"].interval_reason


def test_average_precision_on_pairs_of_rows_has_no_interval():
    rng = np.random.default_rng(0)
    data, proba = target_only(np.arange(20) % 2), rng.dirichlet([1, 1], 20)
    metrics = ["roc_auc", "average_precision"]
    auc, precision = scores_of(data, cv_of("leave_p_out", p=2), metrics, proba).values()
    assert precision.value == pytest.approx((1 + auc.value) / 2)
    assert precision.interval is None
    assert auc.interval.low < 0.5 < auc.interval.high


METHODS = [
    cv_of("holdout", test_size=1),
    cv_of("holdout", test_size=0.5),
    cv_of("kfold", n_splits=2, repeats=2),
    cv_of("kfold", n_splits=3, test_folds=2),
    cv_of("leave_one_out"),
    cv_of("leave_p_out", p=2, max_splits=8),
    cv_of("bootstrap", n_splits=2),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(3, 25),
    classes=st.sampled_from([0, 2, 3]),
    cv=st.sampled_from(METHODS),
    weighted=st.booleans(),
    grouped=st.booleans(),
    scale=st.sampled_from([0, 1, 1e-200, 1e100, 1e200]),
)
def test_any_job_gives_finite_numbers_in_range_or_reasons(
    seed, rows, classes, cv, weighted, grouped, scale
):
    rng = np.random.default_rng(seed)
    roles = {"group": rng.integers(0, 6, rows)} if grouped else {}
    roles["weight"] = np.r_[1, rng.choice([0, 1, 1e6], rows - 1)] if weighted else None
    if classes:
        y = np.r_[np.arange(classes), rng.integers(0, classes, rows - classes)]
        data = target_only(y, **roles)
        models = {"noise": rng.dirichlet(np.ones(classes), rows), "perfect": np.eye(classes)[y]}
    else:
        data = target_only(rng.integers(0, 3, rows) * scale, "regression", **roles)
        models = {"noise": rng.normal(size=rows) * scale, "perfect": data.y}
    names = [name for name in suited(classes, weighted=True) if "_micro" not in name]
    try:
        summary = summary_of(data, cv, rng.permutation(names).tolist(), **models)
    except TenfoldError:
        assume(False)
    for scores in [
        *summary.scores.values(),
        *([summary.selected.scores] if summary.selected else []),
    ]:
        for name, score in scores.items():
            assert Score.model_validate(score.model_dump()) == score
            assert score.value is not None or score.reason
            assert (score.interval is None) == bool(score.interval_reason)
            if score.interval:
                low, high = ends(score)
                slack = 1e-9
                assert BUILT_IN[name].low - slack <= low <= score.value, name
                assert score.value <= high <= BUILT_IN[name].high + slack, name
    for pair in summary.comparisons:
        assert type(pair).model_validate(pair.model_dump()) == pair
        assert pair.reason or 0 <= pair.p_value <= pair.p_adjusted <= 1


def test_a_short_coverage_study():
    problem = Problem("ridge", 200, "normal")
    results = {problem: coverage(problem, K_FOLD[:2], runs=150)}
    for cells in results[problem].values():
        assert not any(map(report.is_short, cells.values()))
        assert np.mean(cells["mae"].covered) < 1
    assert len(report.every_cell(results, 150).splitlines()) == 4


def test_a_short_study_of_real_wages():
    cells = coverage(RealProblem("ridge", 300, "AER/CPS1988", "wage"), K_FOLD[1:2], runs=200)
    assert np.mean(cells[K_FOLD[1]]["rmse"].covered) >= 0.88
