"""Comparisons, the selected score, intervals and small folds, as a caller meets them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score

from harness.tables import frame_of, rdataset

LOGISTIC = [{"estimator": "LogisticRegression"}]


def scores(job):
    return job["results"][0]["scores"]


def codes(job):
    return [finding["code"] for finding in job["findings"]]


def test_ridge_is_found_better_than_ridge_shrunk_too_far(embedded):
    wages = rdataset("AER", "CPS1988").sample(500, random_state=0)
    models = [
        {"name": "shrunk", "estimator": "Ridge", "params": {"alpha": 500}},
        {"name": "plain", "estimator": "Ridge"},
        {"name": "twin", "estimator": "Ridge", "params": {"alpha": 1.1}},
    ]
    table = wages.assign(wage=np.log(wages.wage))
    job = embedded.evaluate(table, "wage", models=models, metrics=["rmse"])
    worse, _, twins = job["comparisons"]
    assert (worse["test"], worse["better"], twins["better"]) == ("paired_row_t", "plain", None)
    assert worse["interval"]["low"] > 0
    assert worse["corrected_t"]["statistic"] > 0


def test_the_best_of_100_random_trees_on_noise_is_at_chance(embedded):
    params = {"max_depth": 4, "splitter": "random", "max_features": 1}
    trees = {"estimator": "DecisionTreeClassifier", "params": params, "preprocess": "none"}
    noise = frame_of(np.random.default_rng(0).normal(size=(200, 8)), np.arange(200) % 2)
    job = embedded.evaluate(noise, models=[trees | {"grid": {"random_state": list(range(100))}}])
    best = next(result for result in job["results"] if result["rank"] == 1)
    selected = job["selected"]["scores"]["roc_auc"]
    assert job["selected"]["model"] == best["model"]
    assert best["scores"]["roc_auc"]["value"] > 0.57
    assert selected["value"] == pytest.approx(0.5, abs=0.04)
    assert selected["interval"]["low"] < 0.5 < selected["interval"]["high"]
    assert list(job["selected"]["scores"]) == job["request"]["metrics"]
    assert "selection_bias" in codes(job)


@pytest.mark.parametrize(
    ("table", "target", "rows", "seed"),
    [(("AER", "CPS1988"), "wage", 300, 0), (("ggplot2", "diamonds"), "price", 2_000, 9)],
)
def test_an_interval_allows_for_errors_that_were_not_drawn(embedded, table, target, rows, seed):
    """Draws whose `rmse` is far below that on the rest of the table."""
    population = pd.get_dummies(rdataset(*table), dtype=float)
    drawn = population.sample(rows, random_state=seed)
    rest = population.drop(drawn.index)
    fitted = Ridge().fit(drawn.drop(columns=target), drawn[target])
    true = root_mean_squared_error(rest[target], fitted.predict(rest.drop(columns=target)))
    models = [{"estimator": "Ridge", "preprocess": "none"}]
    job = embedded.evaluate(drawn, target, models=models, cv={"method": "stratified_kfold"})
    rmse, mae = scores(job)["rmse"], scores(job)["mae"]
    assert 1.15 * rmse["value"] < true < rmse["interval"]["high"]
    assert "heavy-tailed" in rmse["interval"]["caveat"]
    assert mae["interval"]["caveat"] is None
    assert "heavy_tailed_errors" not in codes(job)


def test_r2_does_not_fall_with_the_size_of_the_folds(embedded):
    X = np.random.default_rng(0).normal(size=(100, 3))
    X, y = X[:, :2], X[:, 0] + X[:, 2]
    request = embedded.request(frame_of(X, y), models=[{"estimator": "LinearRegression"}])
    for n_splits in (5, 20, 33, 50):
        cv = {"method": "kfold", "n_splits": n_splits}
        r2 = scores(embedded.run(request | {"cv": cv}))["r2"]
        job = {"estimator": LinearRegression(), "X": X, "y": y}
        job["cv"] = KFold(n_splits, shuffle=True, random_state=0)
        mean, pooled = cross_val_score(**job).mean(), r2_score(y, cross_val_predict(**job))
        assert r2["mean"] == pytest.approx(mean)
        assert r2["value"] == pytest.approx(mean if n_splits == 5 else pooled)
    assert r2["mean"] < -1 < 0.3 < r2["value"]


def classes(labels):
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(labels)), "y": labels})


def test_auc_is_refused_where_no_class_has_a_row_for_each_fold(embedded):
    request = embedded.request(classes([0, 1] * 6), models=LOGISTIC)
    request["cv"] = {"method": "stratified_kfold", "n_splits": 10}
    refusal = embedded.refusal(request)
    assert refusal["code"] == "too_many_folds"
    assert "at most 6" in refusal["detail"]
    assert scores(embedded.run(request | {"metrics": ["f1"]}))["f1"]["aggregation"] == "pooled"


def test_a_score_from_some_of_the_folds_says_so(embedded):
    job = embedded.evaluate(classes([0] * 37 + [1] * 3), models=LOGISTIC)
    assert "3 of the 5 folds" in scores(job)["roc_auc"]["reason"]
    assert scores(job)["accuracy"]["reason"] is None


@pytest.mark.parametrize(
    ("metric", "cv"),
    [
        ("roc_auc", {"method": "kfold", "n_splits": 4, "shuffle": False}),
        ("recall", {"method": "holdout", "shuffle": False}),
        ("mcc", {"method": "holdout", "shuffle": False}),
    ],
)
def test_a_metric_that_no_fold_could_score_is_refused_and_never_a_default(embedded, metric, cv):
    request = embedded.request(classes([1] * 20 + [0] * 20), models=LOGISTIC, cv=cv)
    refusal = embedded.refusal(request | {"metrics": [metric]})
    assert (refusal["code"], metric in refusal["detail"]) == ("unsuitable_metric", True)
    assert all(score["value"] is not None for score in scores(embedded.run(request)).values())


def test_a_gate_does_not_pass_a_winner_whose_luck_is_unknown(embedded):
    table = frame_of(np.random.default_rng(0).normal(size=(100, 2)), np.arange(100.0))
    job = embedded.evaluate(
        table,
        models=[{"estimator": "Ridge", "grid": {"alpha": [1, 100]}}],
        cv={"method": "holdout"},
        metrics=["neg_max_error"],
        gate=[{"metric": "neg_max_error", "min": -1_000}],
    )
    assert job["selected"]["scores"]["neg_max_error"]["value"] is None
    assert not job["gate"]["passed"]
    assert "final_test_size" in job["gate"]["checks"][0]["reason"]
