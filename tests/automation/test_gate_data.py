"""A gate's checks of the data, and what a series keeps from run to run."""

import numpy as np
import pandas as pd
import pytest

from harness.jobs import churn_table
from harness.tables import rdataset

LOGISTIC = {"models": [{"estimator": "LogisticRegression"}]}
PREVIOUS = {"metric": "roc_auc", "not_worse_than": "previous"}
BEST = PREVIOUS | {"not_worse_than": "best"}
LENIENT = {"metric": "roc_auc", "min": 0}


def faults(job):
    checks = job["gate"]["checks"]
    failed = [check["code"] or check["metric"] for check in checks if not check["passed"]]
    assert job["gate"]["passed"] == (not failed)
    return failed


def test_rows_fallen_by_half_fail_until_one_run_allows_it(series):
    table = rdataset("Ecdat", "HI").sample(2000, random_state=0)

    def run(rows, *rules):
        return faults(series.run(table[:rows], "whi", *rules, **LOGISTIC))

    assert run(2000, BEST) == []
    assert "rows_fell" in run(25, BEST)
    assert run(999, BEST) == run(999, LENIENT, {"allow": ["target_leak"]}) == ["rows_fell"]
    assert run(999, BEST, {"allow": ["rows_fell"]}) == run(999, BEST) == run(500, BEST) == []


def test_only_rows_with_a_target_count(series_on_each_database):
    table = churn_table()
    unlabelled = table.assign(churned=table["churned"][:100])
    run, rule = series_on_each_database.run, {"min_rows": 300}
    assert faults(run(table, "churned", rule, **LOGISTIC)) == []
    job = run(unlabelled, "churned", rule, **LOGISTIC)
    assert (faults(job), job["gate"]["checks"][0]["value"]) == (["min_rows", "rows_fell"], 100)


def test_a_named_job_is_a_reference_for_the_data_too(embedded):
    first = embedded.evaluate(churn_table(), "churned", **LOGISTIC)
    gate = [PREVIOUS | {"not_worse_than": first["id"], "tolerance": 1}]
    table = churn_table(rows=100).assign(age=np.nan)
    job = embedded.evaluate(table, "churned", gate=gate, **LOGISTIC)
    assert faults(job) == ["rows_fell", "feature_emptied"]


@pytest.mark.parametrize("first_night", [[], [{"allow": ["target_leak"]}]])
def test_a_leak_fails_and_never_becomes_the_reference(series, first_night):
    table = churn_table()
    leaky = table.assign(refund=np.where(table["churned"] == "yes", 30.0, 0.0))
    first = series.run(leaky, "churned", BEST, *first_night, **LOGISTIC)
    assert faults(first) == ([] if first_night else ["target_leak"])
    assert faults(series.run(table, "churned", BEST, **LOGISTIC)) == []
    assert series.scores()[-1]["findings"].count("target_leak") == 1


@pytest.mark.parametrize("left", [0, 5])
def test_an_emptied_feature_fails_until_it_is_excluded_or_allowed(series, left):
    table = churn_table().assign(unused=np.nan, rare=pd.Series([1.0, 2.0, 3.0]))
    emptied = table.assign(age=table["age"][:left], rare=np.nan)

    def run(frame, *rules, **roles):
        return series.run(frame, "churned", LENIENT, *rules, roles=roles, **LOGISTIC)

    assert faults(run(table)) == []
    job = run(emptied)
    assert faults(job) == ["feature_emptied"]
    assert [name for name in table if repr(name) in job["gate"]["checks"][1]["reason"]] == ["age"]
    lasting = (
        run(emptied, exclude=["age"]) if left else run(emptied, {"allow": ["feature_emptied"]})
    )
    assert faults(lasting) == faults(run(emptied)) == []


def from_file(series, frame, target, *rules, **fields):
    frame.to_csv(path := series.service.files / f"{series.name}.csv", index=False)
    request = {"dataset": {"uri": str(path), "target": target}, "gate": list(rules), **fields}
    return series.service.run(request | {"labels": series.labels})


@pytest.fixture(params=["upload", "file"])
def run(request, series):
    """An upload's defaults are filled in when it is submitted, and a file's by a worker."""
    return series.run if request.param == "upload" else lambda *a, **k: from_file(series, *a, **k)


def split_evenly(share, names):
    table = churn_table(rows=400)
    rank = (table["spend"] + np.random.default_rng(1).normal(size=400)).rank(pct=True)
    return table.assign(churned=np.where(rank > 1 - share, *names))


@pytest.mark.parametrize("names", [("yes", "no"), ("gone", "kept")])
@pytest.mark.parametrize("first_passes", [True, False])
def test_a_series_keeps_its_positive_label(run, names, first_passes):
    rule = {"metric": "recall", "not_worse_than": "previous", "min": 0 if first_passes else 1}
    jobs = [
        run(split_evenly(share, names), "churned", rule, metrics=["recall"], **LOGISTIC)
        for share in (0.49, 0.51)
    ]
    assert [job["request"]["dataset"]["positive_label"] for job in jobs] == [names[0]] * 2


def test_unlike_scores_are_not_compared(series):
    table = churn_table().assign(shop=np.arange(300) % 30)
    rules = PREVIOUS, PREVIOUS | {"metric": "f1"}

    def run(*rules, **roles):
        return series.run(table, "churned", *rules, roles=roles, **LOGISTIC)

    run(*rules)
    assert faults(run(*rules, positive_label="no")) == ["f1"]
    grouped = run(*rules, group="shop")
    assert faults(grouped) == ["roc_auc", "f1"]
    assert "the split is 'group shop', and was 'rows'" in grouped["gate"]["checks"][0]["reason"]
    run(LENIENT, group="shop")
    assert faults(run(*rules, group="shop")) == []


def shops(effect, seed=0):
    """Each shop has a size of its own, and sales that differ by `effect` for no other reason."""
    random = np.random.default_rng(seed)
    shop, price = np.arange(600) // 10, random.normal(size=600)
    sales = price + effect * random.normal(size=60)[shop] + random.normal(0, 0.3, 600)
    columns = {"shop_id": [f"s{each}" for each in shop], "size": random.normal(size=60)[shop]}
    table = pd.DataFrame(columns | {"price": price, "y": sales})
    return table.sample(frac=1, random_state=0)


RIDGE = {"models": [{"estimator": "Ridge"}]}


@pytest.mark.parametrize(("effects", "group"), [((3, 0), "shop_id"), ((0, 3), None)])
def test_a_series_keeps_its_kind_of_split(run, effects, group):
    jobs = [run(shops(effect), "y", {"min_rows": 1}, **RIDGE) for effect in effects]
    assert [job["request"]["dataset"].get("group") for job in jobs] == [group, group]


def test_a_schedule_keeps_its_first_split_and_is_its_own_series(service):
    path = service.files / "shops.csv"
    job = {"dataset": {"uri": str(path), "target": "y"}, "gate": [{"min_rows": 1}], **RIDGE}
    shops(3).to_csv(path, index=False)
    body = {"cron": "@daily", "job": job, "paused": True}
    address = service.http.post("/v1/schedules", json=body).headers["Location"]

    def run_now():
        return service.wait(service.http.post(f"{address}/run").json()["id"])

    run_now()
    assert service.http.get(address).json()["split"] == {"by": "group", "column": "shop_id"}
    shops(0)[:290].to_csv(path, index=False)
    second = run_now()
    assert (second["request"]["dataset"]["group"], faults(second)) == ("shop_id", ["rows_fell"])
    [item, *_] = service.items("/v1/scores", since=second["finished_at"])
    assert item["schedule_id"] == address.rpartition("/")[2]

    named = {"job": job | {"cv": {"method": "kfold"}}}
    assert service.http.patch(address, json=named).json()["split"] is None
    assert "group" not in run_now()["request"]["dataset"]


@pytest.mark.parametrize(("first_cv", "kept_together"), [({}, True), ({"method": "kfold"}, False)])
def test_copies_are_kept_together_unless_the_series_has_let_them_cross(
    series, first_cv, kept_together
):
    table = rdataset("modeldata", "credit_data")[:200]
    copied = pd.concat([table] * 3)
    series.run(table if kept_together else copied, "Status", LENIENT, cv=first_cv, **LOGISTIC)
    job = series.run(copied, "Status", LENIENT, **LOGISTIC)
    assert job["request"]["cv"].get("keep_copies_together", False) == kept_together


@pytest.mark.parametrize(("column", "filler"), [("age", 0), ("plan", "unknown")])
@pytest.mark.parametrize("left", [0, 5])
def test_a_feature_overwritten_with_a_constant_has_emptied(series, column, filler, left):
    table = churn_table().assign(plan=["basic", "plus", "pro"] * 100)
    filled = table.assign(**{column: [*table[column][:left], *[filler] * (len(table) - left)]})

    def run(frame, *rules):
        return series.run(frame, "churned", LENIENT, *rules, **LOGISTIC)

    run(table)
    job = run(filled)
    assert faults(job) == ["feature_emptied"]
    assert repr(column) in job["gate"]["checks"][1]["reason"]
    assert faults(run(filled, {"allow": ["feature_emptied"]})) == faults(run(filled)) == []


def test_a_period_or_a_rare_flag_may_be_constant(series):
    first = churn_table().assign(month=np.repeat([3, 4], 150), flag=np.arange(300) % 30 == 0)
    for table in (first, first.assign(month=4, flag=False)):
        assert faults(series.run(table, "churned", LENIENT, **LOGISTIC)) == []


def test_a_target_of_zeros_never_becomes_the_score_to_beat(series):
    table, rule = shops(0), {"metric": "rmse", "not_worse_than": "best"}

    def run(kept):
        frame = table.assign(y=table["y"].where(np.arange(600) < kept, 0))
        return faults(series.run(frame, "y", rule, **RIDGE))

    assert run(0) == ["feature_emptied"]
    assert run(600) == []
    assert "feature_emptied" in run(12)
    assert run(600) == []


def test_entities_are_reported_when_only_copies_are_kept_together(embedded):
    table, cv = shops(3), {"method": "kfold", "keep_copies_together": True}
    table = pd.concat([table, table[:100]]).assign(batch=lambda it: it.index % 7)

    def codes(**roles):
        job = embedded.evaluate(table, "y", roles=roles, cv=cv, **RIDGE)
        return [finding["code"] for finding in job["findings"]]

    assert "possible_groups" in codes()
    assert "possible_groups" not in codes(group="batch")
