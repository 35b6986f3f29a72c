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
