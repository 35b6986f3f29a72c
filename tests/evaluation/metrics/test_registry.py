import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import fbeta_score, mean_pinball_loss

from tenfold.evaluation.metrics import registry, suitability
from tenfold.evaluation.metrics.custom import custom_metric
from tenfold.evaluation.metrics.scoring import score_folds
from tenfold.spec.problem import TenfoldError
from tests.evaluation.splitters.support import cv_of, target_only
from tests.evaluation.statistics.support import predictions_of, scores_of

TWO, THREE = target_only([0, 1] * 6), target_only([0, 1, 2] * 4)
NUMBERS = target_only(np.arange(12), "regression")
FOLDS, ONE_OUT = cv_of("kfold", n_splits=3), cv_of("leave_one_out")
EVERYTHING = {"model": frozenset({"proba", "decision"})}


@pytest.mark.parametrize(
    ("data", "cv", "expected"),
    [
        (TWO, FOLDS, ["roc_auc", "accuracy", "f1"]),
        (TWO, ONE_OUT, ["balanced_accuracy", "accuracy", "f1_macro"]),
        (THREE, FOLDS, ["balanced_accuracy", "accuracy", "f1_macro"]),
        (NUMBERS, ONE_OUT, ["rmse", "mae", "r2"]),
    ],
)
def test_default_metrics(data, cv, expected):
    assert suitability.default_metrics(data, cv) == expected


@pytest.mark.parametrize(
    ("name", "data", "cv", "code", "remedy"),
    [
        ("ROC-AUC", TWO, FOLDS, "unknown_metric", "roc_auc"),
        ("kappa", TWO, FOLDS, "duplicate_metric", "Drop one"),
        ("rmse", TWO, FOLDS, "unsuitable_metric", "accuracy"),
        ("f1", THREE, FOLDS, "unsuitable_metric", "f1_macro"),
        ("roc_auc", THREE, FOLDS, "unsuitable_metric", "roc_auc_ovr"),
        ("top_k_accuracy", TWO, FOLDS, "unsuitable_metric", "Use accuracy"),
        ("rand_score", target_only([0, 1], weight=[1, 2]), FOLDS, "unsuitable_metric", "weight"),
        ("roc_auc", TWO, ONE_OUT, "metric_needs_pairs", "leave-2-out"),
        ("roc_auc_ovo", TWO, cv_of("kfold", n_splits=12), "metric_needs_pairs", "leave_p_out"),
        ("average_precision", TWO, cv_of("leave_p_out", p=1), "metric_needs_pairs", '"p": 2'),
        ("roc_auc_ovr", THREE, ONE_OUT, "metric_needs_pairs", "stratified_kfold"),
    ],
)
def test_refusals_point_at_the_metric_and_give_a_remedy(name, data, cv, code, remedy):
    with pytest.raises(TenfoldError, match=remedy) as refusal:
        suitability.check_metrics(["kappa", name], data, cv, EVERYTHING)
    problem = refusal.value.problem
    assert (problem.code, problem.errors[0].pointer) == (code, "/metrics/1")


def test_a_model_must_give_what_the_metric_needs():
    outputs = {"SVC": frozenset({"decision"})}
    suitability.check_metrics(["roc_auc"], TWO, FOLDS, outputs)
    with pytest.raises(TenfoldError, match="log_loss needs probabilities, which 'SVC'"):
        suitability.check_metrics(["log_loss"], TWO, FOLDS, outputs)
    with pytest.raises(TenfoldError, match="decision scores"):
        suitability.check_metrics(["roc_auc"], TWO, FOLDS, {"labels": frozenset()})


def test_leaving_a_group_out_can_be_ranked():
    data = target_only([0, 1] * 6, group=np.arange(12) // 4)
    suitability.check_metrics(["roc_auc"], data, ONE_OUT, EVERYTHING)
    assert scores_of(data, ONE_OUT, ["roc_auc"], np.eye(2)[data.y])["roc_auc"].value == 1


def test_the_docs_name_every_metric():
    page = (Path(__file__).parents[3] / "docs/reference/metrics.md").read_text()
    named = set(re.findall(r"`(\w+)`", page))
    averages = ("macro", "micro", "weighted")
    assert {f"_{average}" for average in averages} <= named
    families = {re.sub(f"_({'|'.join(averages)})$", "", name) for name in registry.BUILT_IN}
    assert families <= named


PINBALL = custom_metric(
    lambda actual, predicted, **weights: mean_pinball_loss(actual, predicted, alpha=0.9, **weights),
    task="regression",
    description="Pinball loss",
    greater_is_better=False,
    low=0.0,
)
F2 = custom_metric(
    lambda actual, predicted: fbeta_score(actual, predicted, beta=2),
    task="classification",
    description="F2",
    greater_is_better=True,
)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package that offers one object under a metric's name."""

    def install(name, offered):
        monkeypatch.setattr(registry, "offered", offered, raising=False)
        info = tmp_path / "plugin-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
        entry = f"{name} = {registry.__name__}:offered"
        (info / "entry_points.txt").write_text(f"[tenfold.metrics]\n{entry}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.all_metrics.cache_clear()

    yield install
    registry.all_metrics.cache_clear()


def test_an_operators_metric_gets_weights_a_baseline_and_an_interval(install):
    install("pinball", PINBALL)
    data = target_only(np.arange(12), "regression", weight=np.arange(1, 13))
    suitability.check_metrics(["pinball"], data, FOLDS, EVERYTHING)
    listed = registry.catalog()[-1]
    assert (listed.name, listed.low, listed.high) == ("pinball", 0, None)
    assert not registry.greater_is_better("pinball")
    pinball, mae = scores_of(data, FOLDS, ["pinball", "mae"], np.zeros(12)).values()
    assert pinball.value == pytest.approx(0.9 * mae.value)
    assert pinball.interval.method == "corrected_t"
    assert 0 < pinball.baseline < pinball.value


def test_an_operators_metric_sees_the_positive_label_as_one(install):
    install("f2", F2)
    data = replace(target_only([0, 0, 1, 1]), positive=0)
    assert score_folds(["f2"], predictions_of([4], [0, 1, 1, 1]), data)["f2"] == pytest.approx(
        5 / 9
    )


@pytest.mark.parametrize(("name", "offered", "fault"), [("mae", F2, "taken"), ("x", len, "not a")])
def test_a_faulty_plugin_is_named(install, name, offered, fault):
    install(name, offered)
    with pytest.raises((ValueError, TypeError), match=fault):
        registry.catalog()


@pytest.mark.parametrize("name", ["roc_auc", "recall"])
def test_folds_are_searched_a_few_at_a_time_for_one_with_a_score(monkeypatch, name):
    monkeypatch.setattr(suitability, "_ROWS_AT_ONCE", 1)
    cv, y = cv_of("time_series", n_splits=3, test_size=4), np.zeros(20, dtype=int)
    y[0] = 1
    with pytest.raises(TenfoldError, match="No fold"):
        suitability.check_metrics([name], target_only(y), cv, {})
    y[-1] = 1
    suitability.check_metrics([name], target_only(y), cv, {})
