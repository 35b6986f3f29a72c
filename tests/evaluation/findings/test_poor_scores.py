"""Findings that name the cause of a score that is too poor."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from harness.tables import rdataset
from tests.evaluation.findings.test_findings import C, R, blamed, findings, noise

UNSHUFFLED = {"method": "kfold", "shuffle": False}
LINEAR = {"models": [{"estimator": "LinearRegression"}], "metrics": ["r2"]}


def by_code(job):
    return {finding["code"]: finding for finding in job["findings"]}


def r2(job):
    return job["results"][0]["scores"]["r2"]["value"]


def test_a_sorted_amount_keeps_its_score(embedded):
    frame = noise(200).sort_values("y")
    job = embedded.evaluate(frame, cv=UNSHUFFLED, **LINEAR)
    expected = cross_val_score(LinearRegression(), frame.drop(columns="y"), frame.y, cv=KFold())
    assert r2(job) == pytest.approx(expected.mean())
    assert by_code(job)["sorted_rows"]["columns"] == ["y"]
    assert "other models" not in str(job["findings"])


def test_sorted_classes(embedded):
    iris, models = rdataset("datasets", "iris"), [{"estimator": "GaussianNB"}]
    job = embedded.evaluate(iris, "Species", cv=UNSHUFFLED, models=models)
    assert "sorted_rows" in by_code(job)


@pytest.mark.parametrize("n", [40, 30_000])
@pytest.mark.parametrize("task", [C, R])
def test_order_matters_only_to_folds_that_keep_it(n, task):
    frame = noise(n).assign(y=lambda it: it.y > 0 if task == C else it.y)
    ordered = frame.sort_values("y", ascending=False)
    for cv in (UNSHUFFLED, {"method": "holdout", "shuffle": False}, {"method": "time_series"}):
        assert "sorted_rows" in blamed(ordered, "y", task, cv)
        assert "sorted_rows" not in blamed(frame, "y", task, cv)
    for cv in ({"method": "kfold"}, {"method": "stratified_kfold", "shuffle": False}):
        assert "sorted_rows" not in blamed(ordered, "y", task, cv)


def test_a_trend_split_by_time_is_not_sorted():
    frame = noise(300).assign(y=lambda it: it.y + np.arange(300) / 20)
    assert "sorted_rows" not in blamed(frame, "y", R, {"method": "time_series"})


def test_a_code_in_the_target_and_its_remedy(embedded):
    frame = noise(300).assign(y=lambda it: (20 + it.y).round(1).mask(it.index % 5 == 0, -200))
    job = embedded.evaluate(frame, **LINEAR)
    assert "-200 in 'y'" in by_code(job)["missing_code"]["message"]
    assert r2(job) < 0.05
    uploaded = embedded.http.post(
        "/v1/datasets?filename=table.csv&missing=-200", content=frame.to_csv(index=False)
    )
    job = embedded.run({"dataset": {"id": uploaded.json()["id"], "target": "y"}, **LINEAR})
    assert "missing_code" not in by_code(job)
    assert r2(job) > 0.3


@pytest.mark.parametrize("codes", [[-999], [9999], [999.9], [-1], [-9, -8], [999, 998], [-200]])
def test_codes_in_a_feature(codes):
    frame, rng = noise(500), np.random.default_rng(0)
    frame["age"] = np.where(frame.index % 20, rng.integers(18, 90, 500), rng.choice(codes, 500))
    finding = findings(frame, "y", R)["missing_code"]
    assert finding.columns == ["age"]
    assert " and ".join(map(str, codes)) + " in 'age'" in finding.message


def test_ends_of_a_scale_are_no_codes():
    rng = np.random.default_rng(0)
    frame = noise(2_000).assign(
        percentile=rng.integers(1, 100, 2_000),
        change=rng.integers(-9, 10, 2_000),
        frost=rng.integers(-1, 30, 2_000),
        rain=rng.integers(2, size=2_000) * rng.uniform(50, 60, 2_000),
    )
    assert blamed(frame, "y", R) == {}


def test_lecturers_and_departments_as_numbers(embedded):
    ratings = rdataset("lme4", "InstEval")
    job = embedded.evaluate(ratings, task=R, cv={"method": "kfold", "n_splits": 2}, **LINEAR)
    assert {"d", "dept"} <= {*by_code(job)["possible_codes"]["columns"]}


@pytest.mark.parametrize("task", [C, R])
def test_codes_differ_from_a_curved_effect(task):
    frame, rng = noise(3_000), np.random.default_rng(0)
    frame["hour"], effect = rng.integers(24, size=3_000), 2 * np.sin(np.arange(24) / 24 * 4 * np.pi)
    for effects, expected in ((effect, None), (rng.permutation(effect), ["hour"])):
        y = frame.y + effects[frame.hour]
        found = blamed(frame.assign(y=y > 0 if task == C else y), "y", task)
        assert found.get("possible_codes") == expected
