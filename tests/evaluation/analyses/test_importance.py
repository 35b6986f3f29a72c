import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem, t
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

from tenfold.evaluation.analyses import importance
from tenfold.evaluation.engines import swapped_columns
from tenfold.evaluation.engines.swapped_columns import predict_swapped
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.preprocessing.inputs import TrainSet
from tests.evaluation.analyses.support import FOLDS, RIDGE, linear_table, prepared


def by_column(report):
    return {each["column"]: each for each in report["columns"]}


def test_it_agrees_with_scikit_learn_over_the_folds(analyse):
    table = linear_table(800)
    X, y = table[list("abc")].to_numpy(), (table.y > 0).to_numpy()
    expected = [
        permutation_importance(
            LogisticRegression().fit(X[train], y[train]),
            *(X[test], y[test]),
            scoring="roc_auc",
            n_repeats=10,
            random_state=0,
        ).importances_mean
        for train, test in FOLDS.split(X)
    ]
    model = {"estimator": "LogisticRegression"}
    report = analyse("importance", table.assign(y=y), model, {"repeats": 10}, metrics=["roc_auc"])
    assert [each["column"] for each in report["columns"]] == list("abc")
    found = [each["importance"] for each in report["columns"]]
    assert found == pytest.approx(np.mean(expected, axis=0), abs=0.025)


@pytest.mark.parametrize(
    ("rows", "cv"),
    [(400, {"method": method}) for method in ("kfold", "holdout", "time_series")]
    + [(50, {"method": "leave_one_out"})],
)
def test_the_intervals_hold_twice_the_squared_coefficient(analyse, rows, cv):
    found = by_column(analyse("importance", linear_table(rows), RIDGE, cv=cv, metrics=["mse"]))
    for column, truth in {"a": 8, "b": 2, "c": 0}.items():
        assert found[column]["low"] <= truth <= found[column]["high"]
    assert found["a"]["low"] > found["c"]["high"]


def test_a_column_that_is_constant_in_each_held_out_group_counts_and_is_less_certain(analyse):
    table = linear_table().assign(site=np.arange(400) % 8)
    level = table.site - 3.5
    table = table.assign(y=table.y + level, level=level)
    cv = {"method": "leave_one_out"}
    grouped = analyse("importance", table, RIDGE, roles={"group": "site"}, cv=cv, metrics=["mse"])
    wide = by_column(grouped)["level"]
    assert wide["importance"] == pytest.approx(2 * level.var(), rel=0.2)
    # A site's drop is its squared level plus a constant, and there are only eight sites.
    margin = t.ppf(0.975, 7) * sem(level[:8] ** 2) * (1 + 8 / 7 + 2 * 7 / 8) ** 0.5
    assert wide["high"] - wide["low"] == pytest.approx(2 * margin, rel=0.2)


def test_rows_without_weight_neither_count_nor_lend_their_values(analyse):
    table = linear_table(800).assign(w=np.arange(800) % 2)
    table.loc[table.w == 0, "b"] *= 100
    model = RIDGE | {"exclude": ["a"]}
    found = by_column(analyse("importance", table, model, roles={"weight": "w"}, metrics=["mse"]))
    assert set(found) == {"b", "c"}
    assert 0.5 < found["b"]["low"] < 2 < found["b"]["high"] < 4


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"estimator": "KNeighborsRegressor"},
        {"estimator": "LogisticRegression"},
        {"features": ["a", "b"], "preprocess": [{"transformer": "PolynomialFeatures"}]},
    ],
)
def test_a_column_is_swapped_whole_whatever_encodes_it(model):
    random, table = np.random.default_rng(0), linear_table(300)
    table["c"] = table.c.mask(table.c > 2)
    table["colour"] = random.choice(["red", "blue", "rare", None], 300, p=[0.5, 0.4, 0.02, 0.08])
    table["town"] = [f"t{each}" for each in random.integers(50, size=300)]
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=300), "D")
    if model.get("estimator") == "LogisticRegression":
        table["y"] = np.digitize(table.y, [-1, 1])
    job = prepared(table, {"estimator": "Ridge", **model}, cv={"method": "kfold"})
    learner, (train, test) = Learner(job.candidates[0].spec, job.data, 0), job.folds.split(0)
    data, donors = learner.data, random.integers(300, size=(2, len(test)))
    fitted, held = learner.fit(TrainSet.of(data, train)), data.take(test)
    tables = [held] + [
        replace(held, features=tuple(c.take(lent if c is moved else test) for c in data.features))
        for moved in data.features
        for lent in donors
    ]
    for found, each in zip(predict_swapped(fitted, data, test, donors), tables, strict=True):
        for ours, expected in zip(found, fitted.predict(each), strict=True):
            assert ours == pytest.approx(expected)


def test_it_is_not_reused_from_a_job_with_other_series(analyse):
    row = np.arange(200)
    table = linear_table(200).assign(day=row // 2, shop=row % 2, mixed=(row + row // 2) % 2)
    table["y"] += 20 * table.shop

    def of(series, **request):
        roles = {"time": "day", "series": series, "features": list("abc")}
        cv = {"method": "time_series"}
        return analyse("importance", table, RIDGE, {}, roles, cv=cv, metrics=["mase"], **request)

    assert of("shop") != of("mixed") == of("mixed", cache=False)


def test_pooling_more_than_memory_holds_fails_alone(analyse, monkeypatch):
    monkeypatch.setattr(importance, "MOST_POOLED_VALUES", 20 * 3 * 5 - 1)
    report = analyse("importance", linear_table(20), RIDGE, cv={"method": "leave_one_out"})
    assert report["error"]["code"] == "job_too_large"
    assert analyse.job.results[0].scores


def test_many_repeats_are_not_encoded_all_at_once(monkeypatch):
    monkeypatch.setattr(swapped_columns, "CELLS_AT_ONCE", 20_000)
    monkeypatch.setattr(swapped_columns, "MOST_LENT_CELLS", 20_000)
    job = prepared(linear_table(4000), RIDGE, cv={"method": "kfold", "n_splits": 4})
    (train, test), donors = job.folds.split(0), np.zeros((500, 1000), dtype=np.int64)
    fitted = Learner(job.candidates[0].spec, job.data, 0).fit(TrainSet.of(job.data, train))
    outputs = predict_swapped(fitted, job.data, test, donors)
    next(outputs)
    tracemalloc.start()
    next(outputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < donors.nbytes
