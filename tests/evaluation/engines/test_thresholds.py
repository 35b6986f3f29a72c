"""Thresholds that are tuned inside each training fold, or listed in a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)

from harness.in_process import PROJECT, in_process
from tenfold.jobs.documents import list_folds
from tenfold.jobs.exports import open_job
from tenfold.spec.problem import TenfoldError

PLAIN = {"estimator": "LogisticRegression", "preprocess": "none"}
TUNED = PLAIN | {"threshold": "tune"}


def table_of(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    y = (random.random(rows) < expit(2 * x - 1.5)).astype(int)
    return pd.DataFrame({"x": x, "y": y, "w": random.uniform(0.1, 5, rows), "g": np.arange(rows)})


@pytest.fixture
def run(tmp_path):
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:

        def run(table, model, metrics, roles=(), cv=None):
            """The job, each fold's chosen parameters, and each fold's rows."""
            table.to_parquet(path := tmp_path / "t.parquet")
            dataset = {"uri": str(path), "target": "y", "features": ["x"], **dict(roles)}
            cv = cv or {"method": "kfold", "n_splits": 2}
            job = runner.run(dataset=dataset, models=[model], metrics=metrics, cv=cv)
            if job.error:
                raise TenfoldError(job.error.code, job.error.detail)
            page = list_folds(runner.deployment, PROJECT, job.id, None, 100, None)
            folds = open_job(runner.deployment, PROJECT, job.id).folds
            splits = [folds.split(at) for at in range(folds.count)]
            return job, [each.chosen_params for each in page.items], splits

        yield run


@pytest.mark.parametrize("positive", [0, 1])
def test_it_finds_the_threshold_that_the_costs_imply(run, positive):
    table = table_of(40_000)
    for missed in (4, 0.5):  # The second job must not reuse the first.
        metrics = ["roc_auc", {"metric": "cost", "fp": 1, "fn": missed}]
        chosen = run(table, TUNED, metrics, {"positive_label": positive})[1]
        found = [each["threshold"] for each in chosen]
        assert found == pytest.approx([1 / (1 + missed)] * 2, abs=0.05)


def test_it_agrees_with_scikit_learn_and_is_scored_on_other_rows(run):
    table = table_of(1000)
    x, y = table[["x"]].to_numpy(), table["y"].to_numpy()
    inner = {"method": "stratified_kfold", "n_splits": 4, "shuffle": False}
    job, chosen, splits = run(table, TUNED | {"tune": {"cv": inner}}, ["balanced_accuracy"])
    # Over 16,000 calls, the checks in scikit-learn's own balanced accuracy would take long.
    balanced = make_scorer(lambda y, said: (said[y == 1].mean() + 1 - said[y == 0].mean()) / 2)
    scores = []
    for params, (train, test) in zip(chosen, splits, strict=True):
        theirs = TunedThresholdClassifierCV(
            LogisticRegression(), scoring=balanced, cv=StratifiedKFold(4)
        )
        theirs.set_params(thresholds=np.linspace(0, 1, 2001)).fit(x[train], y[train])
        held = cross_val_predict(
            LogisticRegression(), x[train], y[train], cv=4, method="predict_proba"
        )
        ours = balanced_accuracy_score(y[train], held[:, 1] >= params["threshold"])
        assert ours == pytest.approx(theirs.best_score_, abs=0.003)
        assert params["threshold"] == pytest.approx(theirs.best_threshold_, abs=0.02)
        labels = theirs.predict_proba(x[test])[:, 1] >= params["threshold"]
        scores.append(balanced_accuracy_score(y[test], labels))
    assert job.results[0].scores["balanced_accuracy"].value == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("role", ["group", "time"])
def test_inner_folds_follow_groups_or_time_and_rows_count_by_weight(run, role):
    table = table_of(160)
    table["g"] //= 4 if role == "group" else 1
    x, y, w, g = table[["x"]].to_numpy(), *(table[name].to_numpy() for name in "ywg")
    by_time, roles = role == "time", {role: "g", "weight": "w"}
    inner = {"method": "time_series"} if by_time else {"method": "kfold", "shuffle": False}
    outer = {"method": "auto", "n_splits": 2}
    by_default = run(table, TUNED, ["f1"], roles, outer)[0].request.models[0].tune.cv
    assert by_default.method == ("time_series" if by_time else "stratified_kfold")
    model = TUNED | {"tune": {"cv": inner | {"n_splits": 3}}}
    _, chosen, splits = run(table, model, ["f1"], roles, outer)
    train, held, proba = splits[-1][0], [], []
    cuts = (
        TimeSeriesSplit(3).split(train) if by_time else GroupKFold(3).split(train, None, g[train])
    )
    for fit, test in cuts:
        fitted = LogisticRegression().fit(x[train[fit]], y[train[fit]], w[train[fit]])
        held += train[test].tolist()
        proba += fitted.predict_proba(x[train[test]])[:, 1].tolist()

    def f1_at(cut):
        return f1_score(y[held], np.array(proba) >= cut, sample_weight=w[held])

    assert f1_at(chosen[-1]["threshold"]) == pytest.approx(max(map(f1_at, proba)))


def test_thresholds_in_a_grid_cost_one_fit_and_score_as_they_would_alone(run, monkeypatch):
    from tenfold.evaluation.learners.learner import Learner

    fits, fit = [], Learner.fit_preprocessed
    monkeypatch.setattr(Learner, "fit_preprocessed", lambda *given: fits.append(1) or fit(*given))
    table, cuts = table_of(200), np.linspace(0.02, 0.7, 40).tolist()
    job, _, splits = run(table, PLAIN | {"grid": {"threshold": cuts}}, ["accuracy"])
    assert len(fits) == len(splits)
    x, y = table[["x"]].to_numpy(), table["y"].to_numpy()
    proba = cross_val_predict(LogisticRegression(), x, y, cv=splits, method="predict_proba")[:, 1]
    expected = [np.mean((proba >= cut) == y) for cut in cuts]
    assert [each.scores["accuracy"].value for each in job.results] == pytest.approx(expected)


@pytest.mark.parametrize("metrics", [["recall"], ["roc_auc", "recall"]])
def test_a_threshold_in_a_tuned_grid_is_chosen_by_a_metric_of_labels(run, metrics):
    model = PLAIN | {"tune": {"grid": {"threshold": [0.9, 0.05, 0.5]}}}
    assert run(table_of(200), model, metrics)[1] == [{"threshold": 0.05}] * 2


def test_a_grid_may_compare_a_tuned_threshold_with_a_fixed_one(run):
    job, chosen, _ = run(table_of(200), PLAIN | {"grid": {"threshold": [0.5, "tune"]}}, ["f1"])
    assert [each.engine for each in job.results] == ["refit", "tuning"]
    assert [bool(each) for each in chosen] == [False, False, True, True]


@pytest.mark.parametrize(
    ("model", "metric", "cause"),
    [
        (TUNED, "roc_auc", "No threshold can change"),
        (PLAIN | {"grid": {"threshold": [1.5]}}, "f1", "from 0 to 1"),
        (PLAIN | {"tune": {"grid": {"threshold": ["tune"]}}}, "f1", "from 0 to 1"),
        (TUNED | {"grid": {"threshold": [0.5]}}, "f1", "no effect"),
        ({"estimator": "LinearSVC", "grid": {"threshold": [0.5]}}, "f1", "with probabilities"),
    ],
)
def test_a_threshold_that_cannot_work_is_refused(run, model, metric, cause):
    with pytest.raises(TenfoldError, match=cause):
        run(table_of(60), model, [metric])
