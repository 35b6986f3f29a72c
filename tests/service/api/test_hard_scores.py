"""Inputs on which the usual tools give NaN, or a wrong number that looks right."""

import numpy as np
import pandas as pd
import pytest

from harness.tables import frame_of, rdataset

FIVE_POINTS = pd.DataFrame({"x": [1, 3, 5, 7, 9], "y": [2, 7, 4, 9, 12]})
SEPARATED = pd.DataFrame({"x": [*range(6), *range(100, 106)], "y": [0] * 6 + [1] * 6})
LEAVE_ONE = {"method": "leave_one_out"}
LEAVE_TWO = {"method": "leave_p_out", "p": 2}


def one(estimator, **fields):
    return [{"estimator": estimator, **fields}]


def scores(job):
    return job["results"][0]["scores"]


def codes(job):
    return {finding["code"]: finding for finding in job["findings"]}


def test_leave_one_out_pools_what_one_row_cannot_score(service):
    expected = {"r2": 0.53814, "explained_variance": 0.54088, "rmse": 2.40853, "mae": 1.98571}
    job = service.evaluate(
        FIVE_POINTS, models=one("LinearRegression"), cv=LEAVE_ONE, metrics=list(expected)
    )
    assert {k: v["value"] for k, v in scores(job).items()} == pytest.approx(expected, abs=1e-5)
    assert scores(job)["r2"]["aggregation"] == "pooled"
    assert [fold["scores"]["r2"] for fold in service.folds(job)] == [None] * 5


def test_leave_two_out(service):
    job = service.evaluate(
        FIVE_POINTS, models=one("LinearRegression"), cv=LEAVE_TWO, metrics=["mse"]
    )
    assert len(service.folds(job)) == 10
    assert scores(job)["mse"]["value"] == pytest.approx(11.16555, abs=1e-5)


def test_a_perfect_model_has_an_f1_of_one(service):
    job = service.evaluate(
        SEPARATED, models=one("LogisticRegression"), cv=LEAVE_ONE, metrics=["f1"]
    )
    assert scores(job)["f1"]["value"] == 1


def test_auc_needs_pairs(service):
    request = service.request(SEPARATED, models=one("DummyClassifier"), metrics=["roc_auc"])
    assert "leave_p_out" in service.refusal(request | {"cv": LEAVE_ONE})["detail"]
    score = scores(service.run(request | {"cv": LEAVE_TWO}))["roc_auc"]
    assert (score["value"], score["folds_used"]) == (0.5, 36)


def test_the_leave_one_out_baseline_is_the_best_constant(service):
    job = service.evaluate(
        rdataset("datasets", "iris"), "Species", models=one("GaussianNB"), cv=LEAVE_ONE
    )
    assert scores(job)["accuracy"]["baseline"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("no", "yes"), [("No", "Yes"), (1, 2), (2, 1)])
def test_the_rare_class_is_the_positive_one(service, no, yes):
    table = rdataset("ISLR", "Default")
    table["default"] = table["default"].map({"No": no, "Yes": yes})
    job = service.evaluate(table, "default", models=one("LogisticRegression"), metrics=["f1"])
    assert job["request"]["dataset"]["positive_label"] == yes
    assert scores(job)["f1"]["value"] == pytest.approx(0.43, abs=0.02)


def test_a_class_that_a_training_fold_lacks(service):
    table = pd.DataFrame({"x": np.arange(12.0) % 7, "y": list("aaaaaabbbbbc")})
    job = service.evaluate(table, models=one("LogisticRegression"), metrics=["log_loss"])
    held = service.table(job, "predictions")
    of_actual = np.array([row[f"proba_{row.actual}"] for _, row in held.iterrows()])
    losses = pd.Series(-np.log(of_actual.clip(np.finfo(float).eps)))
    score = scores(job)["log_loss"]
    assert score["value"] == pytest.approx(losses.groupby(held.fold).mean().mean())
    assert "1" in score["reason"]
    assert "rare_class" in codes(job)


def test_a_category_that_only_a_test_fold_has(service):
    table = pd.DataFrame({"kind": [*"abababababa", "new"], "y": np.arange(12) / 3})
    job = service.evaluate(table, cv={"method": "kfold", "n_splits": 3})
    assert all(result["scores"]["rmse"]["value"] > 0 for result in job["results"])


def test_weights_reach_both_fit_and_score(service):
    job = service.evaluate(
        pd.DataFrame({"x": [5, 6, 7, 8], "w": [1, 4, 1, 4], "y": [0, 1, 0, 1]}),
        roles={"weight": "w"},
        models=one("DummyClassifier"),
        cv={"method": "kfold", "n_splits": 2, "shuffle": False},
        metrics=["accuracy"],
    )
    assert scores(job)["accuracy"]["value"] == pytest.approx(0.8)


def test_selection_happens_inside_the_fold(service):
    noise = frame_of(np.random.default_rng(0).normal(size=(40, 500)), np.arange(40) % 2)
    job = service.evaluate(
        noise,
        models=one("LogisticRegression", preprocess=[{"transformer": "SelectKBest"}]),
        cv={"repeats": 4},
        metrics=["accuracy"],
    )
    assert scores(job)["accuracy"]["value"] < 0.62
    assert "no_better_than_baseline" in codes(job)


def test_a_model_that_raises_in_one_fold_has_no_score(service):
    table = pd.DataFrame({"x": np.arange(10.0), "y": [0] * 8 + [1] * 2})
    job = service.evaluate(
        table,
        status="failed",
        models=one("LogisticRegression", preprocess="none") + one("DummyClassifier"),
        cv={"method": "kfold", "shuffle": False},
        metrics=["accuracy"],
    )
    broken, whole = job["results"]
    assert (broken["scores"], broken["rank"], broken["error"]["code"]) == ({}, None, "fit_failed")
    assert "Fold 4" in broken["error"]["detail"]
    assert job["error"]["code"] == "model_failed"
    assert whole["scores"]["accuracy"]["value"] == pytest.approx(0.8)
    assert set(service.table(job, "predictions").model) == {"DummyClassifier"}
    assert not [e for e in service.events("unit_interrupted") if e["job_id"] == job["id"]]


@pytest.mark.parametrize(
    ("cv", "named"),
    [
        ({"method": "kfold", "n_splits": 101}, ["100"]),
        ({"method": "leave_p_out", "p": 100}, ["99"]),
        ({"method": "leave_p_out", "p": 5}, ["75,287,520", "max_splits"]),
    ],
)
def test_impossible_splits_are_refused_at_submission(service, cv, named):
    table = pd.DataFrame({"x": np.arange(100.0), "y": np.arange(100) / 7})
    detail = service.refusal(service.request(table, cv=cv))["detail"]
    assert all(each in detail for each in named), detail


@pytest.mark.parametrize(
    ("name", "target", "most"), [("Auto", "mpg", 0.015), ("Wage", "wage", 0.004)]
)
def test_stratified_regression_levels_the_fold_means(service, name, target, most):
    table = rdataset("ISLR", name)
    request = service.request(table, target, models=one("DummyRegressor", preprocess="none"))
    request["dataset"]["features"] = ["year"]
    spreads, first_folds = [], set()
    for seed in range(8):
        held = service.table(
            service.run(
                request | {"cv": {"method": "stratified_kfold", "n_splits": 10, "seed": seed}}
            ),
            "predictions",
        )
        spreads.append(held.groupby("fold").actual.mean().std() / table[target].std())
        first_folds.add(tuple(held.row[held.fold == 0]))
    assert np.mean(spreads) <= most
    assert len(first_folds) == 8


def test_rows_without_a_target_are_dropped_and_reported(service):
    job = service.evaluate(rdataset("ISLR", "Hitters"), "salary", models=one("Ridge"))
    assert job["request"]["dataset"]["target"] == "Salary"
    assert "59" in codes(job)["rows_dropped"]["message"]
    assert len(service.table(job, "predictions")) == 322 - 59


def test_findings_reach_the_job(service):
    wage = service.evaluate(rdataset("ISLR", "Wage"), "wage", models=one("Ridge"))
    assert codes(wage)["target_leak"]["columns"] == ["logwage"]
    sleep = service.evaluate(
        rdataset("lme4", "sleepstudy"), "Reaction", models=one("Ridge"), cv={"method": "kfold"}
    )
    assert codes(sleep)["possible_groups"]["columns"] == ["Subject"]
    iris = rdataset("datasets", "iris").reset_index(names="row_no")
    hurried = one("LogisticRegression", params={"max_iter": 2}, grid={"C": [1, 2, 3]})
    found = codes(service.evaluate(iris, "Species", models=hurried))
    assert found["id_column"]["columns"] == ["row_no"]
    assert "not_converged" in found


def test_groups_and_time_keep_their_sides(service):
    sleep = rdataset("lme4", "sleepstudy")
    job = service.evaluate(sleep, "Reaction", roles={"group": "Subject"}, models=one("Ridge"))
    splits = service.table(job, "splits")
    sides = splits.assign(subject=sleep.Subject.to_numpy()[splits.row])
    assert sides.groupby(["fold", "subject"]).role.nunique().max() == 1

    economics = rdataset("ggplot2", "economics").sample(frac=1, random_state=0)
    source = {"id": service.upload(economics, "csv"), "target": "unemploy", "time": "date"}
    splits = service.table(service.run({"dataset": source, "models": one("Ridge")}), "splits")
    dates = splits.assign(date=economics.date.to_numpy()[splits.row]).groupby(["role", "fold"]).date
    assert (dates.max()["train"] < dates.min()["test"]).tolist() == [True] * 5


def test_inner_splits_of_dated_rows_default_to_time(service):
    table = pd.DataFrame({"year": np.arange(60), "x": np.arange(60) % 7, "y": np.arange(60) / 3})
    tune = {"grid": {"alpha": [1, 10]}, "cv": {"n_splits": 3}}
    job = service.evaluate(table, roles={"time": "year"}, models=one("Ridge", tune=tune))
    assert job["request"]["models"][0]["tune"]["cv"]["method"] == "time_series"
