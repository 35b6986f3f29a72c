"""A model's own `features` and `exclude` give what a job of those columns would."""

import numpy as np
import pandas as pd
import pytest

from harness.in_process import in_process

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(120, 3)), columns=list("abc"))
TABLE["y"] = TABLE @ [3, 1, 0] + RANDOM.normal(size=120)


@pytest.fixture
def run(tmp_path):
    TABLE.assign(id=range(120)).to_parquet(path := tmp_path / "t.parquet")
    with in_process(home=tmp_path / "home", allowed_uris=[str(tmp_path)]) as runner:
        yield lambda models, **columns: runner.run(
            dataset={"uri": str(path), "target": "y", **columns},
            models=models,
            cv={"method": "kfold", "n_splits": 3},
            metrics=["rmse"],
        )


@pytest.mark.parametrize(
    ("engine", "model"),
    [
        ("linear", {"estimator": "Ridge"}),
        ("neighbours", {"estimator": "KNeighborsRegressor", "grid": {"n_neighbors": [2, 5]}}),
        ("prefix", {"estimator": "ExtraTreesRegressor", "grid": {"n_estimators": [2, 3]}}),
        ("refit", {"estimator": "Lasso", "preprocess": [{"transformer": "MinMaxScaler"}]}),
        ("tuning", {"estimator": "Ridge", "tune": {"grid": {"alpha": [1, 99]}}}),
    ],
)
def test_each_engine_keeps_the_models_apart(run, engine, model):
    together = run([model | {"features": ["C", "a"]}, model | {"exclude": ["a", "id"]}]).results
    apart = [each for f in ("ca", "bc") for each in run([model], features=list(f)).results]
    assert {each.engine for each in together + apart} == {engine}
    values = [[each.scores["rmse"].value for each in side] for side in (together, apart)]
    assert values[0] == pytest.approx(values[1], rel=1e-9)


def test_an_ablation_is_not_reused_from_the_whole_model_and_is_compared_with_it(run):
    ridge = {"estimator": "Ridge"}
    run([ridge])
    job = run([ridge, ridge | {"exclude": ["a"]}])
    assert [each.engine for each in job.results] == ["reuse", "linear"]
    assert job.comparisons[0].better == "Ridge"


def test_an_id_that_a_model_lists_is_used_by_that_model_alone(run):
    ridge, every = {"estimator": "Ridge"}, ["a", "b", "c", "id"]
    job = run([ridge, ridge | {"features": every}])
    apart = [run([ridge], features=names).results[0] for names in (every[:3], every)]
    values = [[each.scores["rmse"].value for each in side] for side in (job.results, apart)]
    assert values[0] == pytest.approx(values[1], rel=1e-9)
    [finding] = [each for each in job.findings if each.code == "id_column"]
    assert "kept for Ridge(features=a+b+c+id)." in finding.message


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"features": ["y"]}, "unknown_column"),
        ({"exclude": ["d"]}, "unknown_column"),
        ({"exclude": ["a", "b", "c"]}, "no_features"),
        ({"features": ["a"], "exclude": ["a"], "preprocess": "none"}, "no_features"),
    ],
)
def test_its_columns_must_be_some_of_the_jobs(run, columns, code):
    assert run([{"estimator": "Ridge", **columns}]).error.code == code


@pytest.mark.parametrize(
    ("own", "leaks"), [({"exclude": ["copy"]}, False), ({"features": ["a"]}, False), ({}, True)]
)
def test_only_a_column_that_some_model_sees_is_a_leak(embedded, own, leaks):
    models = [{"estimator": "Ridge", "features": ["b"]}, {"estimator": "Ridge", **own}]
    job = embedded.evaluate(TABLE.assign(copy=2 * TABLE.y), models=models)
    assert ("target_leak" in {each["code"] for each in job["findings"]}) == leaks


def test_excluding_an_id_from_one_model_does_not_give_it_to_the_others(embedded):
    random, patient = np.random.default_rng(0), np.arange(40).repeat(8)
    traits = random.normal(size=(40, 3))[patient] + random.normal(0, 0.05, (320, 3))
    frame = pd.DataFrame(traits, columns=["a", "b", "y"]).assign(patient=patient, id=range(320))
    ridge = {"estimator": "Ridge"}
    job = embedded.evaluate(frame, models=[ridge, ridge | {"exclude": ["id"]}])
    assert job["request"]["dataset"]["group"] == "patient"
    first, second = (each["scores"]["rmse"]["value"] for each in job["results"])
    assert first == pytest.approx(second, rel=1e-9)
