"""Pipelines as people write them, and tables for them, each drawn from one seed."""

import json

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

from tenfold.spec.given_as import GivenAs

ROWS = 36
NUMBERS, CODES, LABELS = ["age", "pay", "visits"], ["floor"], ["sex", "town", "plan"]


def pick(random, *options):
    return options[random.integers(len(options))]


def table(random, *, gaps):
    towns = pick(random, 3, 3, 9)
    X = pd.DataFrame(
        {
            "town": random.choice(list("azmbqrcde")[:towns], ROWS).astype(object),
            "age": random.normal(40, 10, ROWS),
            "floor": random.choice([10, 2, -1], ROWS),
            "pay": random.lognormal(size=ROWS),
            "sex": random.choice(["m", "f"], ROWS).astype(object),
            "visits": random.poisson(2, ROWS),
            "plan": pd.Categorical(random.choice(["x", "Y", "w"], ROWS), ["x", "w", "Y", "none"]),
        }
    )
    signal = X.age / 10 - X.pay + (X.sex == "m") + (X.floor == 2) + random.normal(size=ROWS)
    X["visits"] = X.visits.astype(pick(random, int, int, "int8", float, bool, "float32"))
    X["floor"] = X.floor.astype(pick(random, int, int, float, "category"))
    X["sex"] = X.sex.replace({"m": pick(random, "m", "m", " m", "m ")})
    if random.random() < 0.25:
        X.loc[5, "town"] = pick(random, "A rare first", "n rare")
    for name in ("age", "visits", "town", "plan") if gaps else ():
        if X[name].dtype != bool:
            X[name] = X[name].mask(random.random(ROWS) < pick(random, 0, 0.1, 0.2))
    return X, signal.to_numpy()


def as_sent(X):
    """The table that the client uploads, and what it says of the DataFrame."""
    sent, dtypes, json_columns = X.copy(), {}, []
    for name, column in X.items():
        is_category = column.dtype == "category"
        if column.dtype != float:
            spelled = "object" if column.dtype == "str" else str(column.dtype)
            dtypes[name] = column.cat.categories.tolist() if is_category else spelled
        if name == "sex" or (name == "floor" and is_category):
            sent[name] = [json.dumps(each) for each in column]
            json_columns.append(name)
    return sent, GivenAs(container="frame", dtypes=dtypes, json_columns=json_columns)


def _imputer(random, *, labels):
    constant = {"strategy": "constant", "fill_value": pick(random, None, "m" if labels else -1.5)}
    named = ["most_frequent"] + ["mean", "median"] * (not labels)
    settings = pick(random, constant, *({"strategy": each} for each in named))
    return SimpleImputer(**settings, add_indicator=random.random() < 0.05)


def _for_numbers(random, gaps):
    scaler = pick(
        random,
        *[[StandardScaler()]] * 5,
        [StandardScaler(with_mean=False)],
        [MinMaxScaler()],
        [MinMaxScaler((-1, 1), clip=True)],
        [MaxAbsScaler()],
        [RobustScaler()],
        [PolynomialFeatures(include_bias=False), StandardScaler()],
        [StandardScaler(copy=False), PolynomialFeatures()],
        [FunctionTransformer(np.arcsinh), "passthrough"],
        [KBinsDiscretizer(2)],
        ["passthrough"],
    )
    return [_imputer(random, labels=False)] * (random.random() < (0.9 if gaps else 0.2)) + scaler


def _for_levels(random, gaps, *, labels):
    one_hot = OneHotEncoder(
        drop=pick(random, None, None, "first", "if_binary"),
        handle_unknown=pick(random, "error", "ignore", "ignore"),
        sparse_output=random.random() < 0.7,
    )
    encoder = pick(
        random,
        *[one_hot] * 9,
        OneHotEncoder(min_frequency=4, handle_unknown="infrequent_if_exist"),
        OrdinalEncoder(),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    )
    return [_imputer(random, labels=labels)] * (random.random() < (0.7 if gaps else 0.2)) + [
        encoder
    ]


def _part(steps):
    return steps[0] if len(steps) == 1 else make_pipeline(*steps)


def _columns(random, X, names):
    positions = [X.columns.get_loc(name) for name in names]
    selector = make_column_selector("|".join(f"^{name}$" for name in names))
    mask = X.columns.isin(names).tolist()
    return pick(random, names, names[::-1], positions, mask, selector)


def _column_transformer(random, X, gaps):
    parts = [
        ("numbers", _part(_for_numbers(random, gaps)), pick(random, NUMBERS, NUMBERS[:1])),
        ("labels", _part(_for_levels(random, gaps, labels=True)), LABELS),
        pick(
            random,
            ("codes", _part(_for_levels(random, gaps, labels=False)), CODES),
            ("codes", pick(random, "drop", "passthrough"), CODES),
            ("again", StandardScaler(), ["pay"]),
        ),
    ]
    return ColumnTransformer(
        [(*parts[at][:2], _columns(random, X, parts[at][2])) for at in random.permutation(3)],
        remainder=pick(random, "drop", "drop", "passthrough"),
        sparse_threshold=pick(random, 0.3, 0.3, 0.3, 0, 0.45, 0.6),
    )


def random_pipeline(seed):
    """A Pipeline, with the table and the target that it is for."""
    random = np.random.default_rng(seed)
    gaps = random.random() < 0.4
    X, y = table(random, gaps=gaps)
    if (shape := random.random()) < 0.7:
        steps = [_column_transformer(random, X, gaps)]
    elif shape < 0.9:
        X, steps = X[NUMBERS], _for_numbers(random, gaps)
    else:
        X, steps = X[LABELS], _for_levels(random, gaps, labels=True)
    later = [
        StandardScaler(),
        PCA(2, random_state=0),
        SelectKBest(f_regression, k=2),
        "passthrough",
    ]
    steps += [pick(random, *later)] * (random.random() < 0.3)
    estimator = pick(
        random,
        *[Ridge()] * 3,
        LinearRegression(),
        Lasso(0.05),
        KNeighborsRegressor(3),
        DecisionTreeRegressor(random_state=0),
        LogisticRegression(max_iter=8),
        GaussianNB(),
    )
    if hasattr(estimator, "predict_proba"):
        y = np.where(y > np.median(y), 7, 3)
    if random.random() < 0.2:
        return Pipeline([("prepare", make_pipeline(*steps)), ("model", estimator)]), X, y
    return make_pipeline(*steps, estimator), X, y
