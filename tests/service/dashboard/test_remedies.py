"""Following a finding's link, and pressing Run, gives a job without that finding."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from harness.forms import Form, run_as_filled

ROWS = 240
RIDGE = [{"estimator": "Ridge"}]


def table_with(fault):
    random = np.random.default_rng(0)
    x, z, noise = random.normal(size=(3, ROWS))
    table, rows = pd.DataFrame({"x": x, "z": z, "y": x + noise}), np.arange(ROWS)
    match fault:
        case "target_leak":
            return table.assign(**{"paid\nlater": 2 * table.y})
        case "id_column":
            return table.assign(row_id=rows)
        case "possible_groups":
            effect = 3 * random.normal(size=30)[rows % 30]
            return table.assign(customer_id=[f"c{n % 30}" for n in rows], y=table.y + effect)
        case "possible_time_order":
            return table.assign(
                day=pd.date_range("2024-01-01", periods=ROWS), y=table.y + rows / 30
            )
        case "duplicate_rows":
            return pd.concat([table[:120], table[:120]]).assign(row_id=rows)
        case "sorted_rows":
            return table.sort_values("y")
        case "possible_codes":
            return table.assign(shop=rows % 20, y=table.y + 3 * random.normal(size=20)[rows % 20])
        case "missing_code":
            return table.assign(x=np.where(rows % 10, x, -999))
    return table


def job_with(service, fault, **fields):
    fields = {"models": RIDGE, "cv": {"method": "kfold", "n_splits": 3}, **fields}
    job = service.evaluate(table_with(fault), **fields)
    page = service.http.get(f"/jobs/{job['id']}").text
    [link] = re.findall(rf'href="([^"]*remedy={fault})"', page)
    return job, unescape(link)


def codes(job):
    """Those about the data. How a model then compares with the baseline may well change."""
    return {each["code"] for each in job["findings"] if "no_better" not in each["code"]}


@pytest.mark.parametrize(
    ("fault", "fields"),
    [
        ("target_leak", {}),
        ("target_leak", {"models": [{"estimator": "Ridge", "features": ["x", "paid\nlater"]}]}),
        ("id_column", {"roles": {"features": ["x", "row_id"]}}),
        ("possible_groups", {}),
        ("possible_time_order", {}),
        ("duplicate_rows", {"cv": {"method": "holdout"}}),
        ("sorted_rows", {"cv": {"method": "kfold", "shuffle": False}}),
        ("not_converged", {"models": [{"estimator": "HuberRegressor", "params": {"max_iter": 3}}]}),
    ],
)
def test_the_remedy_ends_its_finding_and_keeps_the_rest(embedded, fault, fields):
    job, link = job_with(embedded, fault, labels={"a": "b"}, metrics=["mae"], **fields)
    again = run_as_filled(embedded, link)
    assert codes(again) <= codes(job) - {fault}
    assert (again["request"]["labels"], again["request"]["metrics"]) == ({"a": "b"}, ["mae"])


@pytest.mark.parametrize(
    ("fault", "option"),
    [("missing_code", ("missing", "-999")), ("possible_codes", ("types", "shop:category"))],
)
def test_a_remedy_that_reads_an_upload_again_asks_for_its_file(embedded, fault, option):
    job, link = job_with(embedded, fault, metrics=["mae"])
    upload = embedded.http.get(link, follow_redirects=True).text
    options = Form(upload).entries
    assert option in options
    file = table_with(fault).to_parquet(index=False)
    query = [("filename", "table.parquet"), *(each for each in options if each[1])]
    dataset = embedded.http.post("/uploads", params=query, content=file).json()
    onward = unescape(re.search('data-next="([^"]*)"', upload)[1])
    again = run_as_filled(embedded, onward.replace("ID", dataset["id"]))
    assert codes(again) == codes(job) - {fault}
    assert again["request"]["metrics"] == ["mae"]


def test_a_rare_class_gets_stratified_folds_and_dated_rows_are_tuned_by_time(embedded):
    table = table_with(None).assign(day=np.arange(ROWS))
    rare = table.assign(y=np.arange(ROWS) % 40 == 0)
    job = embedded.evaluate(rare, models=["GaussianNB"], cv="kfold", metrics=["accuracy"])
    again = run_as_filled(embedded, f"/jobs/{job['id']}/again?remedy=rare_class")
    assert again["request"]["cv"]["method"] == "stratified_kfold"

    tuned = {"estimator": "Ridge", "tune": {"grid": {"alpha": [1, 2]}, "cv": "kfold"}}
    job = embedded.evaluate(table, roles={"time": "day"}, models=[tuned], cv=2)
    again = run_as_filled(embedded, f"/jobs/{job['id']}/again?remedy=inner_split_ignores_groups")
    assert codes(job) - codes(again) == {"inner_split_ignores_groups"}


@pytest.mark.parametrize("fault", ["possible_groups", "possible_time_order"])
def test_a_split_that_auto_chose_can_be_undone(embedded, fault):
    job = embedded.evaluate(table_with(fault), models=RIDGE, cv="auto")
    assert "split_chosen" in codes(job)
    again = run_as_filled(embedded, f"/jobs/{job['id']}/again?remedy=split_chosen")["request"]
    assert again["cv"]["method"] == "stratified_kfold"
    assert not {"group", "time"} & again["dataset"].keys()


def test_no_remedy_leaves_out_every_feature(embedded):
    table = table_with(None)
    job = embedded.evaluate(table.assign(y=table.x + table.z), models=RIDGE)
    assert "target_leak" in codes(job)
    assert "remedy=target_leak" not in embedded.http.get(f"/jobs/{job['id']}").text
