"""Metrics with parameters, and the plain ones that scikit-learn has no scorer for."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn import metrics as sk
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from tenfold.evaluation.metrics.confusion import ConfusionTotals
from tenfold.evaluation.metrics.registry import check_metric_names, metric_named
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest
from tests.evaluation.metrics.test_metrics import wape
from tests.evaluation.splitters.support import cv_of, listed, target_only
from tests.evaluation.statistics.support import scores_of, summary_of
from tests.jobs.test_external import awaiting, post

N = 300
FOLDS = cv_of("kfold")
COST = {"metric": "cost", "fp": 1, "fn": 10}


def request_of(*metrics):
    return JobRequest(dataset={"id": "d", "target": "y"}, metrics=metrics)


def mean_cost(y, said, sample_weight=None, prices=((0, 1), (10, 0))):
    shares = sk.confusion_matrix(y, said, sample_weight=sample_weight, normalize="all")
    return (shares * prices).sum()


OF_LABELS = [
    ({"metric": "fbeta", "beta": 2}, sk.fbeta_score, {"beta": 2}),
    (COST | {"tp": -3, "tn": 0.5}, mean_cost, {"prices": ((0.5, 1), (10, -3))}),
    ("specificity", sk.recall_score, {"pos_label": 0}),
    ("npv", sk.precision_score, {"pos_label": 0}),
]
OF_NUMBERS = [
    ({"metric": "pinball", "alpha": 0.9}, sk.mean_pinball_loss, {"alpha": 0.9}),
    ("rmsle", sk.root_mean_squared_log_error, {}),
    ("wape", wape, {}),
]


@pytest.mark.parametrize(("weighted", "positive"), [(False, 1), (True, 0)])
@pytest.mark.parametrize(("given", "function", "options"), OF_LABELS + OF_NUMBERS)
def test_value_interval_and_comparison(given, function, options, weighted, positive):
    [name], rng = request_of(given).metrics, np.random.default_rng(0)
    weight = rng.uniform(0.2, 3, N) if weighted else np.ones(N)
    if metric_named(name).task == "classification":
        y = (rng.random(N) < 0.3).astype(int)
        good, poor = (y ^ (rng.random(N) < wrong) for wrong in (0.1, 0.4))
        data = replace(target_only(y ^ (1 - positive), weight=weight), positive=positive)
        models = {"good": good ^ (1 - positive), "poor": poor ^ (1 - positive)}
    else:
        y = rng.gamma(5, size=N)
        good, poor = (y * rng.lognormal(0, noise, N) for noise in (0.1, 0.4))
        data, models = target_only(y, "regression", weight=weight), {"good": good, "poor": poor}
    summary = summary_of(data, FOLDS, [name], **models)
    score = summary.scores["good"][name]
    tests = [test for _, test in listed(make_folds(FOLDS, data))]
    expected = [function(y[at], good[at], sample_weight=weight[at], **options) for at in tests]
    assert score.value == pytest.approx(np.mean(expected))
    assert score.interval.low < score.value < score.interval.high
    assert (summary.comparisons[0].better, summary.selected.model) == ("good", "good")


@pytest.mark.parametrize(("given", "function", "options"), OF_LABELS)
def test_a_score_from_totals(given, function, options):
    y, said = np.array([0, 0, 0, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 0, 0, 1])
    totals = ConfusionTotals(*np.array([[3.0, 1], [4, 3], [5, 2]])[..., None], positive=1)
    metric = metric_named(request_of(given).metrics[0])
    assert metric.of_totals(totals) == pytest.approx([function(y, said, **options)])


@pytest.mark.parametrize("positive", [0, 1])
def test_the_baseline_of_a_cost_is_the_cheaper_label(positive):
    y = np.where(np.arange(N) % 4 == 0, positive, 1 - positive)
    data = replace(target_only(y), positive=positive)
    assert scores_of(data, FOLDS, request_of(COST).metrics, y)["cost"].baseline == pytest.approx(
        0.75
    )


def test_the_baseline_of_pinball_is_the_training_quantile():
    y = np.random.default_rng(0).gamma(2, size=N)
    data, metrics = target_only(y, "regression"), request_of(OF_NUMBERS[0][0]).metrics
    expected = cross_val_score(
        DummyRegressor(strategy="quantile", quantile=0.9),
        y[:, None],
        y,
        cv=listed(make_folds(FOLDS, data)),
        scoring=sk.make_scorer(sk.mean_pinball_loss, alpha=0.9),
    )
    baseline = scores_of(data, FOLDS, metrics, y)["pinball"].baseline
    assert baseline == pytest.approx(expected.mean(), rel=0.005)


def test_parameters_survive_storing_and_copying():
    request = request_of("f1", COST | {"name": "loss"}, {"metric": "npv"})
    stored = request.to_json()
    assert request.metrics == ["f1", "loss", "npv"]
    assert stored["metrics"] == ["f1", COST | {"name": "loss", "tp": 0, "tn": 0}, "npv"]
    copies = (
        JobRequest(**stored),
        request.model_copy(deep=True),
        pickle.loads(pickle.dumps(request)),
    )
    assert [each.to_json() for each in copies] == [stored] * 3


@pytest.mark.parametrize(
    "given",
    [
        {"metric": "cost", "fp": 1},
        {"metric": "cost", "fp": -1, "fn": -10},
        {"metric": "fbeta", "beta": 0},
        {"metric": "pinball", "alpha": 90},
        {"metric": "f1", "beta": 2},
        {"beta": 2},
        3,
    ],
)
def test_wrong_parameters_are_refused(given):
    with pytest.raises(ValidationError):
        request_of(given)


@pytest.mark.parametrize(
    ("metrics", "words"),
    [
        (["cost"], "needs its parameters"),
        ([COST, COST | {"fn": 2}], "its own name"),
        ([COST | {"name": "accuracy"}], "another metric"),
    ],
)
def test_names_must_be_clear(metrics, words):
    with pytest.raises(TenfoldError, match=words):
        check_metric_names(request_of(*metrics).metrics)


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    x = rng.normal(size=N)
    return pd.DataFrame({"x": x, "y": (x + rng.normal(size=N) > 1).astype(int)})


def test_tune_chooses_by_the_costs_of_its_own_job(embedded, frame):
    cv, grid = {"method": "kfold", "n_splits": 2, "shuffle": False}, [None, "balanced"]
    tune = {"grid": {"class_weight": grid}, "cv": cv}
    model = {"estimator": "LogisticRegression", "preprocess": "none", "tune": tune}
    for fp, fn in ((1, 10), (10, 1)):
        job = embedded.evaluate(frame, models=[model], cv=cv, metrics=[COST | {"fp": fp, "fn": fn}])
        scorer = sk.make_scorer(mean_cost, greater_is_better=False, prices=((0, fp), (fn, 0)))
        search = GridSearchCV(LogisticRegression(), tune["grid"], scoring=scorer, cv=KFold(2))
        expected = -cross_val_score(search, frame[["x"]], frame.y, scoring=scorer, cv=KFold(2))
        assert [fold["scores"]["cost"] for fold in embedded.folds(job)] == pytest.approx(expected)


def test_a_gate_compares_only_under_the_same_parameters(embedded, frame):
    def check(**prices):
        job = embedded.evaluate(
            frame,
            models=[{"estimator": "GaussianNB"}],
            metrics=[COST | {"name": "loss"} | prices],
            labels={"series": "prices"},
            gate=[{"metric": "loss", "not_worse_than": "previous"}],
        )
        return job["gate"]["checks"][0]

    assert check()["passed"]
    cheaper = check(fn=2)
    assert not cheaper["passed"]
    assert "cannot be compared: the metric is" in cheaper["reason"]
    same = check()
    assert same["passed"]
    assert same["reference"]["paired"]
    history = embedded.items("/v1/scores", label="series:prices", metric="loss")
    assert [each["value"] for each in history] == [each["value"] for each in (same, cheaper, same)]


def test_an_external_model_has_a_cost(embedded, frame):
    models = [{"name": "mine", "external": True}]
    job_id = awaiting(embedded, embedded.request(frame, "y", models=models, metrics=[COST]))
    splits = embedded.table({"id": job_id}, "splits")
    assert post(embedded, job_id, splits[splits.role == "test"].assign(predicted=0)).is_success
    score = embedded.wait(job_id)["results"][0]["scores"]["cost"]
    assert score["value"] == pytest.approx(10 * frame.y.mean())
