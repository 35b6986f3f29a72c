"""What is refused before any fit, with its code and pointer."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from harness.manuals import blocks
from harness.tables import data_of
from tenfold.evaluation.estimators import registry
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.estimators.catalog import library_versions
from tenfold.evaluation.validation.models import (
    check_models,
    check_models_on,
    default_models,
    outputs_of,
)
from tenfold.spec.problem import TenfoldError
from tests.evaluation.support import nested, refusal, specs, step

RIDGE, LOGISTIC = nested("Ridge"), nested("LogisticRegression")


def stepped(*steps, estimator="LogisticRegression"):
    return {"estimator": estimator, "preprocess": list(steps)}


def voting(*estimators, **params):
    return nested("VotingRegressor", estimators=list(estimators), **params)


@pytest.mark.parametrize(
    ("model", "code", "pointer", "said"),
    [
        (nested("ridge"), "unknown_estimator", "/estimator", "Did you mean 'Ridge'"),
        (nested("StandardScaler"), "unknown_estimator", "/estimator", "StandardScaler"),
        (nested("Ridge", alpah=1), "unknown_parameter", "/params/alpah", "'alpha'"),
        (nested("Ridge", **{"a/b": 1}), "unknown_parameter", "/params/a~1b", "a/b"),
        (nested("Ridge", alpha=-1), "invalid_parameter", "/params/alpha", "Got -1"),
        (nested("Ridge", alpha="1"), "invalid_parameter", "/params/alpha", "Got '1'"),
        (nested("Ridge", n_jobs=2), "unknown_parameter", "/params/n_jobs", "n_jobs"),
        (RIDGE | {"grid": {"alpha": [1, -2]}}, "invalid_parameter", "/grid/alpha/1", "-2"),
        (
            RIDGE | {"tune": {"grid": {"tol": [1, "x"]}}},
            "invalid_parameter",
            "/tune/grid/tol/1",
            "x",
        ),
        (
            RIDGE | {"tune": {"grid": {"alpha": [*range(99)], "tol": [*range(99), -1]}}},
            "invalid_parameter",
            "/tune/grid/tol/99",
            "-1",
        ),
        (
            RIDGE | {"grid": {"alpha": [1]}, "tune": {"grid": {"alpha": [2]}}},
            "invalid_parameter",
            "/grid/alpha",
            "both",
        ),
        (RIDGE | {"tune": {"grid": {"alpha": [1] * 20_000}}}, "too_many_models", "", "too many"),
        (nested("VotingRegressor"), "missing_parameter", "/params/estimators", "estimators"),
        (voting(["a"]), "invalid_parameter", "/params/estimators/0", "[name, estimator]"),
        (
            voting(["a", RIDGE], ["a", RIDGE]),
            "invalid_parameter",
            "/params/estimators/1",
            "distinct",
        ),
        (
            voting(["a", nested("Ridge", alpha=-1)]),
            "invalid_parameter",
            "/params/estimators/0/1/params/alpha",
            "-1",
        ),
        (voting(["a", RIDGE], b__alpha=1), "unknown_parameter", "/params/b__alpha", "'a'"),
        (voting(["a", RIDGE], a__alpha=-1), "invalid_parameter", "/params/a__alpha", "-1"),
        (voting(["a", RIDGE], weights=[1, 2]), "invalid_parameter", "", "1 weights"),
        (voting(["a", LOGISTIC]), "mixed_tasks", "/params", "for regression"),
        (
            nested("BaggingRegressor", estimator=RIDGE | {"alpha": 1}),
            "invalid_parameter",
            "/params/estimator",
            "'params'",
        ),
        (
            nested("Pipeline", steps=[["a", nested("PCA")]]),
            "invalid_parameter",
            "/estimator",
            "PCA",
        ),
        (
            nested("Pipeline", steps=[["a", RIDGE], ["b", RIDGE]]),
            "invalid_parameter",
            "/params/steps/0",
            "cannot transform",
        ),
        (nested("LogisticRegression", l1_ratio=1), "invalid_parameter", "", "lbfgs"),
        (nested("LinearSVC", penalty="l1", dual=True), "invalid_parameter", "", "not supported"),
        (nested("ExtraTreesRegressor", max_samples=0.5), "invalid_parameter", "", "bootstrap"),
        (nested("HistGradientBoostingRegressor", scoring="rmse"), "invalid_parameter", "", "rmse"),
        (nested("DummyRegressor", strategy="quantile"), "invalid_parameter", "", "quantile"),
        (
            nested("SVC") | {"threshold": 0.3},
            "threshold_unsupported",
            "/threshold",
            "probabilities",
        ),
        (stepped(step("Ridge")), "unknown_transformer", "/preprocess/0/transformer", "Ridge"),
        (stepped(step("PCA", whiten=2)), "invalid_parameter", "/preprocess/0/params/whiten", "2"),
        (nested("LGBMRegressor", num_leaves=1), "invalid_parameter", "/params/num_leaves", "1"),
        (nested("XGBRegressor", max_dept=3), "unknown_parameter", "/params/max_dept", "max_depth"),
    ],
)
def test_refused_at_submission(model, code, pointer, said):
    problem = refusal(check_models, specs({"name": "elsewhere", "external": True}, model))
    assert (problem.code, problem.errors[0].pointer) == (code, f"/models/1{pointer}")
    assert said in problem.detail


def test_the_task_follows_the_estimators():
    assert check_models(specs({"name": "elsewhere", "external": True})) is None
    assert check_models(specs(nested("Pipeline", steps=[["last", LOGISTIC]]))) == "classification"
    assert refusal(check_models, specs(RIDGE, LOGISTIC)).code == "mixed_tasks"
    for task in ("classification", "regression"):
        data = data_of(np.eye(4), [0, 1, 0, 1], task)
        assert check_models(default_models(task, data)) == task


def test_the_boosted_default_does_not_stop_early_on_random_rows_of_a_time_series():
    rows = np.arange(10_001)
    for roles, params in (({}, {}), ({"time": rows}, {"early_stopping": False})):
        data = data_of(rows[:, None], rows, "regression", **roles)
        assert default_models("regression", data)[1].params == params


FRAME = pd.DataFrame({"Age": [1.0, 2, 3, 4], "kind": list("aabb"), "note": list("wxyz")})
PICKS = nested("ColumnTransformer", transformers=[["s", "passthrough", ["age"]]])
PICKING = nested("Pipeline", steps=[["c", PICKS], ["l", LOGISTIC]])


@pytest.mark.parametrize(
    ("model", "code", "pointer", "said"),
    [
        (stepped(step("PCA", ["aeg"])), "unknown_column", "/preprocess/0/columns/0", "'Age'"),
        (stepped(step("PCA", ["age", "Age"])), "duplicate_column", "/preprocess/0/columns", "Age"),
        (LOGISTIC | {"preprocess": "none"}, "non_numeric_columns", "/preprocess", "'kind', 'note'"),
        (stepped(step("StandardScaler")), "non_numeric_columns", "/preprocess/0", "'kind'"),
        (stepped(step("OneHotEncoder", ["kind"])), "non_numeric_columns", "/preprocess", "'note'"),
        (stepped(step("TfidfVectorizer")), "invalid_step", "/preprocess/0", "one column"),
        (stepped(step("TfidfVectorizer", ["age"])), "invalid_step", "/preprocess/0", "of text"),
        (PICKING | {"preprocess": "none"}, "unknown_column", "/preprocess", "'Age'"),
        (PICKING, "columns_moved", "/preprocess", "none"),
        (
            nested("DecisionTreeClassifier", monotonic_cst=[1, 0, 0]),
            "columns_moved",
            "/preprocess",
            "none",
        ),
        (nested("MultinomialNB"), "negative_features", "/preprocess", "MinMaxScaler"),
        (LOGISTIC | {"threshold": 0.2}, "threshold_unsupported", "/threshold", "has 3"),
        (nested("SVC", class_weight={"yess": 2}), "unknown_label", "/params", "'yes'"),
        (nested("SVC", class_weight={"yes": "2"}), "invalid_parameter", "/params", "'2'"),
    ],
)
def test_refused_once_the_data_is_known(model, code, pointer, said):
    data = data_of(FRAME, ["yes", "no", "maybe", "no"], "classification")
    problem = refusal(check_models_on, specs(model), data)
    assert (problem.code, problem.errors[0].pointer) == (code, f"/models/0{pointer}")
    assert said in problem.detail


def test_step_columns_come_back_under_their_true_names():
    data = data_of(FRAME[["Age"]], [0, 1, 0, 1], "classification")
    (model,) = check_models_on(specs(stepped(step("StandardScaler", [" age"]))), data)
    assert model.preprocess[0].columns == ["Age"]


@pytest.mark.parametrize(
    "model",
    [
        nested("KNeighborsClassifier"),
        nested("CalibratedClassifierCV", estimator=nested("KNeighborsClassifier")),
        nested("VotingClassifier", estimators=[["a", LOGISTIC], ["b", nested("NearestCentroid")]]),
        nested("OneVsRestClassifier", estimator=LOGISTIC),
        nested("Pipeline", steps=[["k", nested("KNeighborsClassifier")]]),
    ],
)
def test_weights_that_would_not_reach_the_fit_are_refused(model):
    data = data_of(FRAME, [0, 1, 0, 1], "classification", weight=np.ones(4))
    assert refusal(check_models_on, specs(model), data).code == "weights_unsupported"


def test_outputs_are_those_of_every_value_in_a_grid():
    losses = nested("SGDClassifier") | {"tune": {"grid": {"loss": ["log_loss", "hinge"]}}}
    models = specs(losses, nested("SGDClassifier", loss="log_loss"), RIDGE)
    assert [outputs_of(model) for model in models] == [{"decision"}, {"proba", "decision"}, set()]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda _: None)
    with pytest.raises(TenfoldError, match=r"tenfold\[xgboost\]"):
        check_models(specs(nested("XGBRegressor")))
    assert "XGBRegressor" not in registry.names("estimator")


def test_versions_cover_nested_libraries():
    import xgboost

    inside = nested("BaggingRegressor") | {"grid": {"estimator": [nested("XGBRegressor")]}}
    assert library_versions(specs(inside))["xgboost"] == xgboost.__version__
    assert list(library_versions(specs(RIDGE))) == ["numpy", "scikit-learn", "scipy"]


def test_no_library_is_imported_before_one_of_its_names_is_used():
    script = (
        "import sys, tenfold.evaluation.validation.models, tenfold.evaluation.estimators.catalog,"
        "tenfold.evaluation.engines.refit, tenfold.evaluation.engines.prefixes;"
        "sys.exit(bool({'sklearn', 'lightgbm', 'xgboost'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_examples_in_the_docs_are_accepted():
    pages = [f"docs/reference/{name}.md" for name in ("models", "preprocessing", "tuning")]
    examples = [json.loads(block) for page in pages for block in blocks(page, "json")]
    tasks = [check_models(specs(example)) for example in examples]
    assert Counter(tasks) == {"classification": 5, "regression": 3}


@pytest.mark.parametrize(
    ("parts", "names"),
    [
        ([["a", RIDGE], ["b", RIDGE]], ["a", "b"]),
        ({"a": RIDGE, "b": RIDGE}, ["a", "b"]),
        ([RIDGE | {"name": "a"}, RIDGE], ["a", "ridge"]),
        ([RIDGE, RIDGE], ["ridge-1", "ridge-2"]),
    ],
)
def test_each_way_to_write_the_parts_of_a_composite(parts, names):
    params = {"estimators": parts, f"{names[1]}__alpha": 7}
    built = build_estimator(*specs(nested("VotingRegressor", **params)))
    assert [(name, part.alpha) for name, part in built.estimators] == [(names[0], 1), (names[1], 7)]


def test_a_nested_estimator_may_be_a_bare_name():
    model = nested("BaggingRegressor", estimator="Ridge", estimator__alpha=7)
    assert repr(build_estimator(*specs(model)).estimator) == "Ridge(alpha=7)"
    unknown = nested("BaggingRegressor", estimator="os.system")
    assert refusal(check_models, specs(unknown)).code == "unknown_estimator"
