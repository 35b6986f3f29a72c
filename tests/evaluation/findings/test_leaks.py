"""Leaks that tables really have, and the honest tables nearest to them, through the service."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from harness.planted.leaks import LEAKS
from harness.planted.tables import Table, load_tables
from harness.tables import rdataset
from tests.evaluation.findings.test_findings import C, R, blamed, noise

PLAIN = {"method": "stratified_kfold", "n_splits": 3}


def leaked(service, frame, target="y", model="DummyClassifier", **roles):
    job = service.evaluate(frame, target, roles=roles, cv=PLAIN, models=[{"estimator": model}])
    found = {finding["code"]: finding["columns"] for finding in job["findings"]}
    assert "checks_failed" not in found
    return found.get("target_leak", [])


def customers(n=2_000):
    frame = noise(n)
    return frame.assign(y=frame.y > 1), np.random.default_rng(1)


def test_spending_that_only_card_holders_have(embedded):
    cards = rdataset("AER", "CreditCard")
    assert {*leaked(embedded, cards, "card")} == {"expenditure", "share"}
    assert leaked(embedded, cards, "card", exclude=["expenditure", "share"]) == []


def test_a_grade_of_injury_that_means_death(embedded):
    crashes = rdataset("DAAG", "nassCDS").drop(columns="caseid")
    assert leaked(embedded, crashes, "dead") == ["injSeverity"]


@pytest.mark.parametrize("share", [0.7, 0.9])
def test_a_reason_and_a_refund_for_most_who_left(embedded, share):
    frame, rng = customers()
    known = frame.y & (rng.random(len(frame)) < share)
    frame["reason"] = np.where(known, rng.choice(["price", "moved"], len(frame)), None)
    frame["refund"] = known * rng.gamma(2, 30, len(frame)).round(2)
    assert leaked(embedded, frame) == ["reason", "refund"]
    assert leaked(embedded, frame, features=["x0", "x1"]) == []


def test_a_unit_price_beside_the_area(embedded):
    homes = rdataset("modeldata", "Sacramento").assign(unit=lambda it: (it.price / it.sqft).round())
    assert leaked(embedded, homes, "price", "Ridge") == ["sqft", "unit"]
    assert leaked(embedded, homes, "price", "Ridge", exclude=["unit"]) == []


def test_a_target_that_is_a_sum(embedded):
    parts = pd.DataFrame(np.random.default_rng(0).gamma(2, 1, (200, 4)), columns=[*"nsew"])
    frame = parts.assign(other=noise(200).x0, y=parts.sum(axis=1)).round(2)
    assert leaked(embedded, frame, model="Ridge") == [*"nsew"]


@pytest.mark.parametrize("leak", LEAKS)
@pytest.mark.parametrize("n", [600, 30_000])
def test_each_planted_kind(leak, n):
    frame = noise(n)
    X, rng = frame.drop(columns="y"), np.random.default_rng(0)
    tables = Table("", C, X, frame.y > 1), Table("", R, X, 100 * np.exp(frame.y / 3))
    table, column = leak(tables[0], rng) or leak(tables[1], rng)
    found = table.findings()["target_leak"]
    assert column in found
    assert not {*found} & {*X}


def test_a_row_number_leaks_only_if_a_model_gets_it(embedded):
    frame = customers(300)[0].sort_values("y").assign(id=np.arange(300))
    assert leaked(embedded, frame) == []
    assert leaked(embedded, frame, features=["id", "x1", "x2"]) == ["id"]


def test_published_leaks():
    tables = [table for table in load_tables("report", "leaks.csv") if table.leaks]
    found = [bool({*table.leaks} & {*table.findings().get("target_leak", [])}) for table in tables]
    assert np.mean(found) >= 12 / 14


def test_a_formula_among_thousands_of_columns():
    frame = noise(300, 2_000)
    assert blamed(frame.assign(y=frame.x7 + frame.x1500), "y", R)["target_leak"] == ["x7", "x1500"]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_easy_tables_have_none(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    one_or_not = frame.assign(target=frame.target == 0)
    for table in (frame, one_or_not, frame[frame.target < 2]):
        assert "target_leak" not in blamed(table, "target", C)


def test_penguins_have_none(embedded):
    penguins = rdataset("palmerpenguins", "penguins")
    assert leaked(embedded, penguins, "species") == []
    assert leaked(embedded, penguins[penguins.species != "Chinstrap"], "species") == []


def test_smells_that_each_go_with_one_class_are_no_leak():
    frame, rng = customers()
    bad = rng.choice(["foul", "fishy", "spicy", "none"], len(frame), p=[0.57, 0.2, 0.2, 0.03])
    good = rng.choice(["none", "almond", "anise"], len(frame), p=[0.8, 0.1, 0.1])
    frame["y"] = rng.random(len(frame)) < 0.5
    assert blamed(frame.assign(smell=np.where(frame.y, bad, good)), "y", C) == {}


@pytest.mark.parametrize("task", [C, R])
def test_a_strong_signal_with_noise_is_no_formula(task):
    frame = noise(1_000)
    y = frame.x0 + frame.x1 + (0.3 if task == C else 0.05) * frame.x2
    frame = frame.drop(columns="x2").assign(y=y > 0 if task == C else y).round(3)
    assert blamed(frame, "y", task) == {}


def test_the_past_of_a_series_is_no_leak():
    price = pd.Series(1_000 + np.random.default_rng(0).normal(size=3_000).cumsum())
    past = {"before": price.shift(), "week": price.shift().rolling(5).mean()}
    frame = pd.DataFrame({"y": price, **past}).dropna()
    assert "target_leak" not in blamed(frame, "y", R)
    assert "target_leak" not in blamed(
        frame[["y", "before"]].sample(frac=1, random_state=0), "y", R
    )
    assert blamed(frame.assign(log=np.log(frame.y)), "y", R)["target_leak"] == ["log"]
    changed = frame.assign(change=frame.y - frame.before)
    assert blamed(changed, "y", R)["target_leak"] == ["before", "change"]


def few_rows(seed, gap):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=[*"abcd"])
    y = rng.integers(2, size=60) if gap else frame.a > 0
    return frame.assign(a=frame.a + gap * y, y=y)


@pytest.mark.parametrize(("gap", "least", "most"), [(4.5, 0, 3), (10, 20, 20), (0, 20, 20)])
def test_a_strong_measurement_in_few_rows_is_no_copy_and_no_cut(gap, least, most):
    raised = sum("target_leak" in blamed(few_rows(seed, gap), "y", C) for seed in range(20))
    assert least <= raised <= most


def test_small_generated_tables_have_none():
    for seed in range(40):
        X, y = datasets.make_classification(random_state=seed)
        assert "target_leak" not in blamed(pd.DataFrame(X).add_prefix("x").assign(y=y), "y", C)
