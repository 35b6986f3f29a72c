"""Which score a gate judges, against which reference, and with how much allowed for noise."""

import shutil

import numpy as np
import pandas as pd
import pytest

from harness.jobs import churn_table
from harness.tables import frame_of, rdataset

FOLDS = {"method": "stratified_kfold"}
RIDGE = {"models": [{"estimator": "Ridge"}], "cv": FOLDS}
LOGISTIC, DUMMY = {"estimator": "LogisticRegression"}, {"estimator": "DummyClassifier"}
RMSE = {"metric": "rmse", "not_worse_than": "previous"}
AUC = {"metric": "roc_auc", "not_worse_than": "previous"}


def check_of(job):
    [check] = job["gate"]["checks"]
    assert check["passed"] == job["gate"]["passed"]
    return check


def diamonds(seed, wild=1):
    table = rdataset("ggplot2", "diamonds").sample(2000, random_state=seed, ignore_index=True)
    table.loc[7, "carat"] *= wild
    return table


@pytest.mark.parametrize(("seed", "paired"), [(0, True), (1, False)])
def test_one_wild_cell_fails_and_does_not_widen_the_allowance(series, seed, paired):
    first = series.run(diamonds(0), "price", RMSE, **RIDGE)
    checks = [
        check_of(series.run(diamonds(seed, wild), "price", RMSE, **RIDGE)) for wild in (1e3, 1e6)
    ]
    assert [check["passed"] for check in checks] == [False, False]
    assert checks[0]["reference"] == checks[1]["reference"]
    reference = checks[1]["reference"]
    assert (reference["job_id"], reference["paired"]) == (first["id"], paired)


def test_a_noisy_reference_does_not_excuse_a_doubled_error(series):
    first = check_of(series.run(diamonds(0, wild=100), "price", RMSE, **RIDGE))
    table = diamonds(1)
    table["price"] += np.random.default_rng(0).normal(0, 2.1 * first["value"], len(table))
    second = check_of(series.run(table, "price", RMSE, **RIDGE))
    assert 2 < second["value"] / first["value"] < 2.3
    assert not second["passed"]


def test_a_dropped_column_is_caught_on_the_same_rows(series):
    wages = rdataset("AER", "CPS1988").assign(wage=lambda table: np.log(table["wage"]))
    caught = 0
    for seed in range(10):
        table = wages.sample(500, random_state=seed)
        whole = series.service.evaluate(table, "wage", **RIDGE)
        rule = RMSE | {"not_worse_than": whole["id"]}
        check = check_of(series.run(table.drop(columns="education"), "wage", rule, **RIDGE))
        assert check["reference"]["paired"]
        caught += not check["passed"]
    assert caught >= 9


def test_other_folds_or_lost_predictions_are_not_paired(series):
    table, fields = churn_table(), {"models": [LOGISTIC], "cache": False}
    series.run(table, "churned", AUC, **fields)
    reshuffled = series.run(table, "churned", AUC, cv={"seed": 1}, **fields)
    again = series.run(table, "churned", AUC, cv={"seed": 1}, **fields)
    [folder] = series.service.settings["home"].glob(f"**/jobs/{again['id']}")
    shutil.rmtree(folder)
    bereft = series.run(table, "churned", AUC, cv={"seed": 1}, **fields)
    checks = [check_of(job) for job in (reshuffled, again, bereft)]
    assert [check["reference"]["paired"] for check in checks] == [False, True, False]
    assert all(check["passed"] for check in checks)


@pytest.mark.parametrize("reference", ["previous", "best"])
def test_a_series_keeps_its_reference_when_the_model_changes(series_on_each_database, reference):
    def run(*models, **rule):
        rule = AUC | {"not_worse_than": reference} | rule
        return series_on_each_database.run(churn_table(), "churned", rule, models=list(models))

    first = run(DUMMY, LOGISTIC)
    too_strict = LOGISTIC | {
        "params": {"solver": "saga", "l1_ratio": 1},
        "grid": {"C": [1e-5, 1e-4]},
    }
    renamed = run(DUMMY | {"name": "new"}, model="new")
    for check in map(check_of, (run(DUMMY), run(too_strict), renamed)):
        found = check["reference"]
        assert (check["passed"], found["job_id"]) == (False, first["id"])
        assert (found["model"], found["basis"]) == ("LogisticRegression", "selected")
    assert check_of(run(LOGISTIC | {"grid": {"C": [0.3, 1, 3]}}))["passed"]
    if reference == "previous":
        run(DUMMY, LOGISTIC)
        assert check_of(run(DUMMY, model="DummyClassifier"))["passed"]


@pytest.mark.parametrize("cv", [{}, {"final_test_size": 0.3}])
def test_a_challenger_is_judged_against_its_champion(embedded, cv):
    def rule(champion, **more):
        return {"metric": "roc_auc", "not_worse_than": {"model": champion}, **more}

    models = [LOGISTIC | {"name": "a"}, LOGISTIC | {"name": "b", "params": {"C": 2}}, DUMMY]
    gate = [
        rule("a", model="DummyClassifier"),
        rule("a", model="DummyClassifier", tolerance=0.5),
        rule("DummyClassifier", model="b"),
        rule("a", model="b"),
        rule("a"),
    ]
    job = embedded.evaluate(churn_table(), "churned", models=models, gate=gate, cv=cv)
    checks = job["gate"]["checks"]
    assert [check["passed"] for check in checks] == [False, True, True, True, True]
    found, basis = checks[0]["reference"], "final_test" if cv else "cross_validation"
    assert (found["job_id"], found["model"], found["paired"]) == (job["id"], "a", True)
    assert checks[0]["basis"] == found["basis"] == basis


def drifting_table():
    """The latest fifth of the rows is noise."""
    table = pd.concat([churn_table(1, rows=800), churn_table(100, seed=1, rows=200)])
    return table.assign(day=np.arange(len(table)))


BY_DAY = {"cv": {"method": "time_series", "final_test_size": 200}, "roles": {"time": "day"}}


def test_the_final_test_is_judged_and_shown_whichever_model_is_named(series_on_each_database):
    series, names = series_on_each_database, ["LogisticRegression", "GaussianNB"]
    rules = [{"metric": "roc_auc", "min": 0.75} | ({"model": n} if n else {}) for n in (0, *names)]
    models = [{"estimator": name} for name in names]
    job = series.run(drifting_table(), "churned", *rules, models=models, **BY_DAY)
    tests = {
        t["model"]: t["scores"]["roc_auc"] for t in (job["final_test"], *job["other_final_tests"])
    }
    for check in job["gate"]["checks"]:
        assert (check["passed"], check["basis"]) == (False, "final_test")
        assert check["value"] == tests[check["model"]]["value"] < 0.6
    items = series.scores(metric="roc_auc")
    assert [item["model"] for item in items] == names
    for item in items:
        assert item["value"] > 0.75
        assert item["final_test"] == tests[item["model"]]["value"]
        assert item["final_test_low"] == tests[item["model"]]["interval"]["low"]


def test_a_reference_is_the_same_kind_of_score(series):
    fields = {"models": [LOGISTIC], **BY_DAY}
    first = series.run(drifting_table(), "churned", AUC, **fields)
    again = check_of(series.run(drifting_table(), "churned", AUC, **fields))
    assert (again["passed"], again["reference"]["paired"]) == (True, True)
    assert again["reference"]["value"] == first["final_test"]["scores"]["roc_auc"]["value"]

    fields["cv"] = {"method": "time_series"}
    without = check_of(series.run(drifting_table()[:800], "churned", AUC, **fields))
    assert without["reference"]["value"] == first["results"][0]["scores"]["roc_auc"]["value"]


def test_the_best_of_many_is_judged_without_its_luck(series):
    random = np.random.default_rng(0)
    noise = frame_of(random.normal(size=(200, 10)), random.integers(2, size=200))
    trees = {"estimator": "ExtraTreeClassifier", "grid": {"random_state": list(range(100))}}
    rule = {"metric": "roc_auc", "min": 0.56}
    job = series.run(noise, "y", rule, models=[trees], metrics=["roc_auc"])
    check, selected = check_of(job), job["selected"]["scores"]["roc_auc"]["value"]
    assert (check["passed"], check["basis"], check["value"]) == (False, "selected", selected)
    [winner] = [item for item in series.scores() if item["selected"] is not None]
    assert winner["value"] > 0.56 > winner["selected"] == selected


def log_wages(seed):
    table = rdataset("AER", "CPS1988").sample(500, random_state=seed, ignore_index=True)
    return table.assign(wage=np.log(table["wage"]))


def test_heavy_tails_do_not_excuse_half_as_much_error_again(series):
    table = log_wages(9)
    first = series.run(table, "wage", RMSE, **RIDGE)["results"][0]["scores"]["rmse"]
    assert first["interval"]["high"] > 1.3 * first["value"]
    check = check_of(series.run(log_wages(1), "wage", RMSE, **RIDGE))
    assert check["passed"]
    assert check["reference"]["allowance"] < 0.35 * first["value"]


def test_a_model_that_has_lost_its_lead_gets_no_allowance(series):
    wages = rdataset("AER", "CPS1988").sample(600, random_state=0)
    series.run(wages[:300], "wage", RMSE, **RIDGE)
    dummy = RIDGE | {"models": [{"estimator": "DummyRegressor"}]}
    check = check_of(series.run(wages[300:], "wage", RMSE, **dummy))
    assert (check["passed"], check["reference"]["allowance"]) == (False, 0)
    assert "lost its lead" in check["reason"]
    assert check_of(series.run(wages[300:], "wage", RMSE | {"tolerance": 1000}, **dummy))["passed"]


def test_another_metric_does_not_restart_a_series(series):
    mae, both = RMSE | {"metric": "mae"}, {"metrics": ["rmse", "mae"], **RIDGE}
    first = series.run(diamonds(0), "price", RMSE, metrics=["rmse"], **RIDGE)
    check = check_of(series.run(diamonds(0, wild=1000), "price", mae, **both))
    assert not check["passed"]
    assert first["id"] in check["reason"]
    assert series.run(diamonds(0), "price", mae, RMSE, **both)["gate"]["passed"]
    assert check_of(series.run(diamonds(0), "price", mae, **both))["passed"]


def test_a_wrecked_score_that_no_gate_judged_is_no_reference(series):
    tested = RIDGE | {"cv": FOLDS | {"final_test_size": 0.1}}
    first = series.run(diamonds(0, wild=1000), "price", RMSE, **tested)
    judged = check_of(first)["value"]
    assert first["results"][0]["scores"]["rmse"]["value"] > 10 * judged
    check = check_of(series.run(diamonds(1, wild=100), "price", RMSE, **RIDGE))
    assert (check["passed"], check["reference"]["value"]) == (False, judged)
