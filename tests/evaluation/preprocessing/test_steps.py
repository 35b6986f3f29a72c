"""Explicit steps, and pipelines sent whole, against scikit-learn's own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneOut
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import ExtraTreeRegressor

from harness.tables import data_of, rdataset
from tenfold.evaluation.estimators.registry import load
from tenfold.evaluation.preprocessing import inputs
from tests.evaluation.support import assert_matches, nested, run, shuffled, step

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "a": RANDOM.uniform(1, 9, 80),
        "kind": pd.Series(RANDOM.choice(list("pqr"), 80)).mask(RANDOM.random(80) < 0.1),
        "b": np.where(RANDOM.random(80) < 0.2, np.nan, RANDOM.normal(size=80)),
        "c": RANDOM.normal(size=80),
        "wide": RANDOM.integers(30, size=80).astype(str),
    }
)
Y = (FRAME.a + FRAME.c + RANDOM.normal(size=80)).round()
IGNORE = {"handle_unknown": "ignore"}


def columns(*parts):
    return make_column_transformer(*parts, remainder="passthrough")


CASES = {
    "outputs in step order, then the rest": (
        ["a", "kind", "b", "c"],
        [step("OneHotEncoder", ["KIND"], **IGNORE), step("SimpleImputer", ["c", "b"])],
        [columns((OneHotEncoder(**IGNORE), ["kind"]), (SimpleImputer(), ["c", "b"]))],
    ),
    "columns keep their names through a step": (
        ["a", "kind", "b", "c"],
        [
            step("SimpleImputer", ["a", "b"]),
            step("SimpleImputer", ["kind"], strategy="most_frequent"),
            step("OneHotEncoder", ["kind"], **IGNORE),
            step("StandardScaler", ["b", "a"]),
        ],
        [
            columns(
                (make_pipeline(SimpleImputer(), StandardScaler()), ["b", "a"]),
                (
                    make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(**IGNORE)),
                    ["kind"],
                ),
            )
        ],
    ),
    "a step on everything, then on one column": (
        ["a", "b", "c"],
        [step("SimpleImputer"), step("FunctionTransformer", ["a"], func="log1p")],
        [SimpleImputer(), columns((FunctionTransformer(np.log1p), [0]))],
    ),
    "merged columns are named together": (
        ["a", "c"],
        [step("PCA", ["a", "c"]), step("MinMaxScaler", ["a", "c"], feature_range=[-1, 1])],
        [PCA(), MinMaxScaler((-1, 1))],
    ),
    "mostly zeros stay sparse": (
        ["a", "wide"],
        [step("OneHotEncoder", ["wide"], **IGNORE)],
        [columns((OneHotEncoder(**IGNORE), ["wide"]))],
    ),
    "sparse is made dense for a step that needs it": (
        ["wide"],
        [step("OneHotEncoder", **IGNORE), step("StandardScaler")],
        [OneHotEncoder(sparse_output=False, **IGNORE), StandardScaler()],
    ),
    "labels are filled with a word, beside numbers": (
        ["kind", "b"],
        [
            step("SimpleImputer", ["kind"], strategy="constant", fill_value="none"),
            step("OrdinalEncoder", ["kind"]),
            step("SimpleImputer"),
        ],
        [
            columns(
                (
                    make_pipeline(
                        SimpleImputer(strategy="constant", fill_value="none"), OrdinalEncoder()
                    ),
                    ["kind"],
                )
            ),
            SimpleImputer(),
        ],
    ),
    "labels and numbers are filled together": (
        ["kind", "b", "a"],
        [step("SimpleImputer", strategy="most_frequent"), step("OneHotEncoder", ["kind"])],
        [SimpleImputer(strategy="most_frequent"), columns((OneHotEncoder(), [0]))],
    ),
    "scaling with gaps": (
        ["a", "b"],
        [step("StandardScaler"), step("SimpleImputer")],
        [StandardScaler(), SimpleImputer()],
    ),
    "a score function": (
        ["a", "c"],
        [
            step("PolynomialFeatures", include_bias=False),
            step("SelectKBest", score_func={"function": "f_regression"}, k=3),
        ],
        [PolynomialFeatures(include_bias=False), SelectKBest(f_regression, k=3)],
    ),
    "a whole-number target is not taken for classes": (
        ["wide", "a"],
        [step("TargetEncoder", ["wide"])],
        [
            columns(
                (
                    TargetEncoder(
                        target_type="continuous", cv=KFold(5, shuffle=True, random_state=0)
                    ),
                    ["wide"],
                )
            )
        ],
    ),
    "a vectorizer takes its one column": (
        ["wide", "a"],
        [step("TfidfVectorizer", ["wide"], analyzer="char", ngram_range=[1, 2])],
        [columns((TfidfVectorizer(analyzer="char", ngram_range=(1, 2)), "wide"))],
    ),
    "a union": (
        ["a", "c"],
        [step("FeatureUnion", transformer_list=[["p", nested("PCA")], ["s", "passthrough"]])],
        [make_union(PCA(), "passthrough")],
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("final", [Ridge(), ExtraTreeRegressor(max_features=1, random_state=0)])
def test_steps(case, final):
    """A tree that draws its columns at random notices their order; ridge notices sparseness."""
    names, steps, reference = CASES[case]
    params = {"max_features": 1} if isinstance(final, ExtraTreeRegressor) else {}
    model = nested(type(final).__name__, **params) | {"preprocess": steps}
    frame = FRAME[names]
    assert_matches(
        model, make_pipeline(*reference, final), frame, Y, data_of(frame, Y, "regression")
    )


@pytest.mark.parametrize("remainder", ["drop", "passthrough"])
@pytest.mark.parametrize("picked", [["b", "a"], [2, 0]])
def test_a_whole_pipeline(remainder, picked):
    unknown = {
        "handle_unknown": "use_encoded_value",
        "unknown_value": -1,
        "encoded_missing_value": -2,
    }
    numbers = [["fill", nested("SimpleImputer")], ["scale", nested("StandardScaler")]]
    parts = [
        ["labels", nested("OrdinalEncoder", dtype="float32", **unknown), ["wide", "kind"]],
        ["numbers", nested("Pipeline", steps=numbers), picked],
    ]
    steps = [
        ["columns", nested("ColumnTransformer", transformers=parts, remainder=remainder)],
        ["nothing", "passthrough"],
        ["tree", nested("ExtraTreeRegressor")],
    ]
    model = nested("Pipeline", steps=steps, tree__max_features=1)
    model["params"]["columns__numbers__fill__strategy"] = "median"
    reference = ColumnTransformer(
        [
            ("labels", OrdinalEncoder(dtype=np.float32, **unknown), ["wide", "kind"]),
            ("numbers", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), picked),
        ],
        remainder=remainder,
    )
    pipeline = Pipeline(
        [("c", reference), ("t", ExtraTreeRegressor(max_features=1, random_state=0))]
    )
    assert_matches(
        model | {"preprocess": "none"}, pipeline, FRAME, Y, data_of(FRAME, Y, "regression")
    )


def test_an_estimator_that_names_columns_gets_their_names():
    params = {"categorical_features": ["kind"], "monotonic_cst": {"a": -1}, "min_samples_leaf": 3}
    model = nested("HistGradientBoostingRegressor", max_iter=3, **params) | {"preprocess": "none"}
    frame, reference = (
        FRAME[["a", "kind", "b"]],
        HistGradientBoostingRegressor(max_iter=3, **params),
    )
    assert_matches(model, reference, frame, Y, data_of(frame, Y, "regression"))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("HistGradientBoostingRegressor", {"max_iter": 3, "min_samples_leaf": 3}),
        ("LGBMRegressor", {"n_estimators": 3, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}),
        ("XGBRegressor", {"n_estimators": 3, "enable_categorical": True, "n_jobs": 1}),
    ],
)
def test_boosters_take_categories_as_they_are(name, params):
    frame = FRAME.astype({"kind": "category", "wide": "category"})
    reference = load("estimator", name, "")(random_state=2**32 - 1, **params)
    model = nested(name, **params) | {"preprocess": "none"}
    assert_matches(model, reference, frame, Y, data_of(frame, Y, "regression"), seed=2**32 - 1)


def test_part_of_a_merged_block_cannot_be_named():
    model = {"estimator": "Ridge", "preprocess": [step("PCA"), step("StandardScaler", ["a"])]}
    (failure,) = run([model], data_of(FRAME[["a", "c"]], Y, "regression"), shuffled(80))
    assert "merged the columns ['a', 'c']" in failure.message


def test_a_table_too_large_to_keep_twice_gives_the_same_rows(monkeypatch):
    monkeypatch.setattr(inputs, "KEPT_CELLS", 0)
    monkeypatch.setattr(inputs, "_BLOCK_CELLS", 1)
    X, rows = RANDOM.normal(size=(700, 3)), RANDOM.permutation(700)
    data = data_of(X, X[:, 0], "regression")
    np.testing.assert_array_equal(
        inputs.RawFeatures(data, rows).read(data.features, named=False), X[rows]
    )
    assert not data.memo


def test_the_published_leave_one_out_error_of_a_quadratic():
    cars = rdataset("ISLR", "Auto")
    steps = [step("StandardScaler"), step("PolynomialFeatures", degree=2)]
    data = data_of(cars[["horsepower"]], cars.mpg, "regression")
    model = {"estimator": "LinearRegression", "preprocess": steps}
    predicted = [
        batch.test.predicted[0] for batch in run([model], data, list(LeaveOneOut().split(cars)))
    ]
    assert np.mean((cars.mpg - predicted) ** 2) == pytest.approx(19.2482, abs=5e-5)


def test_selection_inside_the_fold_finds_nothing_in_noise():
    X, y = np.random.default_rng(0).normal(size=(40, 500)), np.arange(40) % 2
    model = {"estimator": "LogisticRegression", "preprocess": [step("SelectKBest", k=10)]}
    batches = run([model], data_of(X, y, "classification"), shuffled(40, 5))
    assert np.mean([batch.test.predicted == y[batch.test.rows] for batch in batches]) < 0.65


@pytest.mark.parametrize("row", [0, 79])
def test_a_scaler_passes_on_a_gap_that_only_one_side_of_the_fold_has(row):
    frame = FRAME[["a", "c"]].copy()
    frame.loc[row, "a"] = np.nan
    model = nested("Ridge") | {"preprocess": [step("StandardScaler"), step("SimpleImputer")]}
    reference = make_pipeline(StandardScaler(), SimpleImputer(), Ridge())
    splits = [(np.arange(60), np.arange(60, 80))]
    assert_matches(model, reference, frame, Y, data_of(frame, Y, "regression"), splits)
