"""LightGBM, XGBoost and CatBoost, each against its library called by hand."""

import json
from dataclasses import replace

import catboost
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from xgboost import XGBClassifier, XGBRegressor

from harness.tables import data_of
from tenfold.evaluation.estimators import catalog
from tests.evaluation.learners.support import (
    MIXED,
    NUMBER,
    RAW,
    SHADE,
    SPLIT,
    TEST,
    THREE,
    TRAIN,
    TWO,
    X,
    checked,
    fitted,
    fold_of,
    saved,
)
from tests.evaluation.support import assert_matches, nested, refusal, run, specs, step

FEW = {"n_estimators": 4}
LGBM = FEW | {"verbose": -1, "n_jobs": 1}
CAT = FEW | {"depth": 3, "silent": True, "allow_writing_files": False, "thread_count": 1}
NUMBERS = data_of(MIXED, NUMBER, "regression")
CLASSES = data_of(MIXED, THREE, "classification")
NATIVE = [
    nested("LGBMRegressor", **FEW),
    nested("XGBRegressor", **FEW, enable_categorical=True),
    nested("CatBoostRegressor", **CAT),
]


@pytest.mark.parametrize(
    "model",
    [*NATIVE, nested("VotingRegressor", estimators=NATIVE), nested("Pipeline", steps=NATIVE[:1])],
)
def test_a_columns_name_changes_nothing(model):
    frame = MIXED.set_axis(['length, "cm": {a}', "a b", "a_b", "shade [<1]"], axis=1)
    data, expected = (
        data_of(frame, NUMBER, "regression"),
        fold_of(model | RAW, NUMBERS).test.predicted,
    )
    np.testing.assert_array_equal(fold_of(model | RAW, data).test.predicted, expected)
    np.testing.assert_allclose(saved(model | RAW, data).predict(frame.iloc[TEST]), expected)


def test_names_that_a_pipelines_steps_make_change_nothing():
    frame = MIXED.assign(shade=MIXED.shade.cat.rename_categories(["<1", "[1, 2]", "{3}"]))
    data = data_of(frame, NUMBER, "regression")
    parts = [["shades", nested("OneHotEncoder", sparse_output=False), ["shade"]]]
    steps = [nested("ColumnTransformer", transformers=parts, remainder="passthrough"), NATIVE[0]]
    expected = fold_of(nested("Pipeline", steps=steps) | RAW, data).test.predicted
    model = nested("Pipeline", steps=steps, set_output="pandas") | RAW
    np.testing.assert_array_equal(fold_of(model, data).test.predicted, expected)
    np.testing.assert_allclose(saved(model, data).predict(frame.iloc[TEST]), expected)


def test_default_seeds_are_the_librarys_own():
    params, data = {"subsample": 0.5, "colsample_bytree": 0.6}, data_of(X, NUMBER, "regression")
    for name, own, reference in [
        ("LGBMRegressor", LGBM | params | {"subsample_freq": 1}, LGBMRegressor),
        ("XGBRegressor", FEW | params, XGBRegressor),
        ("CatBoostRegressor", CAT, catboost.CatBoostRegressor),
    ]:
        model = nested(name, **own, random_state="default") | RAW
        assert_matches(model, reference(**own), X, NUMBER, data, SPLIT, seed=5)
        assert_matches(
            nested(name, **own) | RAW,
            reference(**own, random_state=5),
            X,
            NUMBER,
            data,
            SPLIT,
            seed=5,
        )


def test_constraints_take_names_or_positions():
    frame, data = MIXED[list("abc")], data_of(MIXED[list("abc")], NUMBER, "regression")
    by_name = {"interaction_constraints": [["a"], ["b", "c"]], "monotone_constraints": {"b": 1}}
    by_position = {"interaction_constraints": [[0], [1, 2]], "monotone_constraints": [0, 1, 0]}
    as_text = {"interaction_constraints": "[[0], [1, 2]]", "monotone_constraints": "(0,1,0)"}
    for params in (by_name, by_position, as_text):
        model = nested("XGBRegressor", **FEW, **params) | RAW
        assert_matches(model, XGBRegressor(**FEW, **by_name), frame, NUMBER, data, SPLIT)
    model = nested("LGBMRegressor", **LGBM, **by_name) | RAW
    assert_matches(
        model, LGBMRegressor(**LGBM, **by_position, random_state=0), frame, NUMBER, data, SPLIT
    )
    model, beyond = nested("XGBRegressor", **by_name), {"interaction_constraints": [[0, 3]]}
    for changed, code in [
        (nested("LGBMRegressor", **beyond), "unknown_column"),
        (nested("XGBRegressor", **beyond) | RAW, "unknown_column"),
        (model | RAW | {"exclude": ["a"]}, "unknown_column"),
        (model | {"preprocess": [step("PCA")]}, "columns_moved"),
        (nested("Pipeline", steps=[nested("PCA"), model]) | RAW, "columns_moved"),
    ]:
        assert refusal(checked, changed, data).code == code


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (LGBMClassifier, LGBM | {"objective": "multiclass", "num_class": 3}),
        (XGBClassifier, FEW | {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_num_class_agrees_with_the_target(cls, params):
    model, codes = nested(cls.__name__, **params) | RAW, CLASSES.y
    data = data_of(X, codes, "classification")
    assert_matches(model, cls(**params), X, codes, data, SPLIT)
    (lacking,) = run([model], data, [(TRAIN[codes[TRAIN] != 1], TEST)])
    assert set(lacking.test.predicted) == {0, 2}
    assert refusal(checked, model, data_of(X, TWO, "classification")).code == "invalid_parameter"


def test_what_is_for_two_classes_needs_two_or_one_against_the_rest():
    for model in (
        nested("LGBMClassifier", num_class=1),
        nested("CatBoostClassifier", scale_pos_weight=2),
    ):
        assert refusal(checked, model, CLASSES).code == "invalid_parameter"
        fold_of(nested("OneVsRestClassifier", estimator=model, estimator__n_estimators=2), CLASSES)


def test_too_many_levels_are_refused_only_where_they_cannot_be_taken():
    def table(levels):
        frame = pd.DataFrame({"town": [f"t{at % levels}" for at in range(800)]}, dtype="category")
        return data_of(frame, np.arange(800), "regression")

    model = nested("HistGradientBoostingRegressor", max_iter=1)
    listed = nested("HistGradientBoostingRegressor", categorical_features=["town"])
    for each in (model, listed, nested("VotingRegressor", estimators=[model])):
        problem = refusal(checked, each | RAW, table(256))
        assert (problem.code, '"auto"' in problem.detail) == ("too_many_levels", True)
    for each, levels in [(model | RAW, 255), (model, 256), *((each | RAW, 256) for each in NATIVE)]:
        fitted(each, table(levels), np.arange(800))


def test_catboost_takes_categories_with_gaps_and_numbers_that_are_listed():
    frame = MIXED.assign(shade=MIXED.shade.where(X[:, 2] < 1), c=(X[:, 0] * 2).astype(int))
    typed = frame.assign(shade=np.where(X[:, 2] < 1, SHADE, ""))
    reference = catboost.CatBoostClassifier(**CAT, cat_features=["c", "shade"], random_seed=0)
    expected = reference.fit(typed.iloc[TRAIN], THREE[TRAIN]).predict_proba(typed.iloc[TEST])
    for listed in (["c"], [2, 3]):
        model = nested("CatBoostClassifier", **CAT, cat_features=listed) | RAW
        data = data_of(frame, THREE, "classification")
        np.testing.assert_allclose(fold_of(model, data).test.proba, expected)
    assert saved(model, data).predict(frame.assign(shade="new")).shape == (240,)


def test_constraints_as_text_keep_the_brackets_in_a_name():
    data = data_of(MIXED[list("abc")].set_axis(["f[x]", "f(x)", "c"], axis=1), NUMBER, "regression")
    model = nested("XGBRegressor", **FEW, interaction_constraints='[["f(x)", "c"]]') | RAW
    assert fitted(model, data).estimator.interaction_constraints == "[[1, 2]]"


def test_null_is_catboosts_default_inside_another_estimator_too():
    steps = [["cat", nested("CatBoostClassifier", **CAT, auto_class_weights="Balanced")]]
    unset = nested("Pipeline", steps=steps, cat__auto_class_weights=None)
    got, plain = (
        fold_of(each | RAW, CLASSES) for each in (unset, nested("CatBoostClassifier", **CAT))
    )
    np.testing.assert_array_equal(got.test.proba, plain.test.proba)


def test_catboost_can_be_cloned_by_an_estimator_that_holds_it():
    inner = nested("CatBoostClassifier", **CAT, cat_features=["shade"])
    reference = catboost.CatBoostClassifier(**CAT, cat_features=("shade",), random_seed=0)
    model = nested("CalibratedClassifierCV", estimator=inner, cv=2) | RAW
    assert_matches(model, CalibratedClassifierCV(reference, cv=2), MIXED, THREE, CLASSES, SPLIT)


@pytest.mark.parametrize(
    ("params", "on_ones"),
    [
        ({"scale_pos_weight": 4}, None),
        ({"monotone_constraints": [1, 0, 0]}, None),
        ({"class_weights": [4, 1], "monotone_constraints": [1, 0, 0]}, {"class_weights": [1, 4]}),
        (
            {"class_weights": {"rare": 4}, "monotone_constraints": [1, 0, 0]},
            {"class_weights": [1, 4]},
        ),
    ],
)
def test_catboost_aims_at_the_positive_label(params, on_ones):
    data = replace(data_of(X, TWO, "classification"), positive=0)
    reference = catboost.CatBoostClassifier(**CAT, **params | (on_ones or {}), random_seed=0)
    expected = reference.fit(X[TRAIN], (TWO == "rare")[TRAIN] * 1).predict_proba(X[TEST])[:, 1]
    got = fold_of(nested("CatBoostClassifier", **CAT, **params) | RAW, data).test.proba[:, 0]
    np.testing.assert_allclose(got, expected)


def test_catboost_writes_and_prints_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    loud = {"verbose": 1, "allow_writing_files": True, "train_dir": "here", "thread_count": 8}
    model = nested("CatBoostClassifier", **FEW, **loud) | RAW | {"early_stopping": {}}
    params = json.loads(fitted(model, CLASSES).estimator.get_metadata()["params"])
    assert params["system_options"]["thread_count"] == 1
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")
    assert "catboost" in catalog.library_versions(specs(model))


@pytest.mark.parametrize(
    "params",
    [
        *({name: "x"} for name in ("snapshot_file", "input_borders", "output_borders", "devices")),
        {"save_snapshot": True},
        {"task_type": "GPU"},
        {"text_features": ["shade"]},
        {"loss_function": "Quantile:alpha=0.5;hints=x"},
        {"iterations": 3, "n_estimators": 3},
        {"cat_features": ["nothing"]},
        {"cat_features": [["a"]]},
        {"early_stopping_rounds": 5},
    ],
)
def test_catboost_refuses(params):
    assert refusal(checked, nested("CatBoostRegressor", **params) | RAW, NUMBERS).status == 422
