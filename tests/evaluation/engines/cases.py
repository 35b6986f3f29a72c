"""Jobs on hard data, each drawn from one seed."""

import numpy as np

from tests.evaluation.engines.support import SCALER, job_of
from tests.evaluation.engines.tables import (
    HARD_COLUMNS,
    HARD_TARGETS,
    SPLITS,
    WEIGHTS,
    labels_of,
    ordinary,
    split_data,
)

MEDIAN = {"transformer": "SimpleImputer", "params": {"strategy": "median"}}


def _pick(random, options):
    return list(options)[random.integers(len(options))]


def _preprocess(random, X):
    labels = [name for name in X if name in ("kind", "rare")]
    numbers = [name for name in X if name not in labels]
    one_hot = {"handle_unknown": "ignore", "sparse_output": bool(random.integers(2))}
    encode = [{"transformer": "OneHotEncoder", "params": one_hot, "columns": labels}] * bool(labels)
    fill = [MEDIAN | {"columns": numbers}] * bool(X.isna().to_numpy().any())
    scalers = [
        [],
        SCALER,
        [{"transformer": "StandardScaler", "params": {"with_mean": False}}],
        [{"transformer": "StandardScaler", "params": {"with_std": False}}],
        [{"transformer": "StandardScaler", "columns": ["x0"]}],
        [{"transformer": "MinMaxScaler"}],
    ]
    return "auto" if random.random() < 0.4 else encode + fill + _pick(random, scalers) or "none"


def _linear(random):
    params = {"fit_intercept": bool(random.random() < 0.85)}
    alphas = [float(10 ** random.uniform(-9, 5)), _pick(random, [0, 1])]
    tolerance = _pick(random, [{}, {}, {"tol": 1e-2}, {"tol": 0}])
    solver = {"solver": _pick(random, ["auto", "svd"])}
    return "regression", [
        {"estimator": "LinearRegression", "params": params | tolerance},
        {"estimator": "Ridge", "params": params | solver, "grid": {"alpha": alphas}},
    ]


def _bayes(random):
    params = _pick(random, [{}, {}, {"priors": [0.3, 0.7]}])
    grid = {"var_smoothing": [1e-9, _pick(random, [0, 1e-14, 0.1])]}
    return "classification", [{"estimator": "GaussianNB", "params": params, "grid": grid}]


def _neighbours(random):
    task, estimator = _pick(
        random, [("regression", "KNeighborsRegressor"), ("classification", "KNeighborsClassifier")]
    )
    params = {
        "weights": _pick(random, ["uniform", "distance"]),
        "algorithm": _pick(random, ["auto", "brute", "ball_tree"]),
    } | _pick(random, [{}, {}, {}, {"p": 1}, {"p": 3}, {"metric": "chebyshev"}])
    grid = {"n_neighbors": [int(random.integers(1, 5)), int(random.integers(5, 14))]}
    return task, [{"estimator": estimator, "params": params, "grid": grid}]


def _lasso(random):
    params = {"fit_intercept": bool(random.random() < 0.85)}
    params |= _pick(random, [{}, {}, {"positive": True}, {"tol": 1e-9}, {"max_iter": 3}])
    grid = {"alpha": [float(10 ** random.uniform(-5, 1))]}
    mixed = {"l1_ratio": _pick(random, [0.01, 0.5])}
    return "regression", [
        {"estimator": "Lasso", "params": params, "grid": grid},
        {"estimator": "ElasticNet", "params": params | mixed, "grid": grid},
    ]


def _logistic(random):
    params = _pick(random, [{}, {}, {"fit_intercept": False}, {"tol": 1e-6}, {"max_iter": 8}])
    params |= _pick(random, [{}, {}, {"class_weight": "balanced"}, {"class_weight": {"0": 3}}])
    grid = {"C": [1, float(10 ** random.uniform(-3, 3))]}
    return "classification", [{"estimator": "LogisticRegression", "params": params, "grid": grid}]


def _kernel(random):
    task, estimator, grid = _pick(
        random,
        [
            ("classification", "SVC", {"C": [0.5, 20]}),
            ("classification", "SVC", {"class_weight": ["balanced", {"0": 3}]}),
            ("classification", "NuSVC", {"nu": [0.1, 0.3]}),
            ("regression", "SVR", {"C": [0.5, 20]}),
            ("regression", "NuSVR", {"nu": [0.2, 0.7]}),
        ],
    )
    gamma = _pick(random, ["scale", "scale", "auto", 1e-4, 30])
    params = _pick(random, [{"gamma": gamma}] * 3 + [{"kernel": "linear"}]) | {"max_iter": 300}
    return task, [{"estimator": estimator, "params": params, "grid": grid}]


MODELS = {
    "linear": _linear,
    "lasso": _lasso,
    "logistic": _logistic,
    "kernel": _kernel,
    "bayes": _bayes,
    "neighbours": _neighbours,
}


def hard_job(engine, seed, faults, rows=None):
    """A job for this engine, on a table with these faults."""
    random = np.random.default_rng(seed)
    X, signal = ordinary(rows or int(random.integers(18, 40)), int(random.integers(2, 6)), seed)
    task, models = MODELS[engine](random)
    if task == "regression":
        y = HARD_TARGETS[_pick(random, ["plain"] * 4 + list(HARD_TARGETS))](X, signal)
    else:
        y = labels_of(signal, _pick(random, [2, 2, 3]))
        if random.random() < 0.1:
            y[0] = 9  # A class that some training folds lack.
    for name, harden in HARD_COLUMNS.items():
        X = harden(X, random) if name in faults else X
    shared = {"preprocess": _preprocess(random, X)}
    if task == "classification" and len(set(y)) == 2 and engine != "kernel":
        shared["threshold"] = _pick(random, [None, None, 0.25, 0.5, 1.0])
    weights = "none" if engine == "neighbours" else _pick(random, ["none"] * 3 + list(WEIGHTS))
    split = _pick(random, ["leave one out", "leave two out", *SPLITS])
    data, cv = split_data(X, y, task, split, WEIGHTS[weights](random, len(X)))
    train_scores = bool(random.random() < 0.15)
    job = job_of(data, cv, *(model | shared for model in models), train_scores=train_scores)
    metrics = [each for each in job.context.metrics if each not in ("log_loss", "brier")]
    return job.but(metrics=metrics) if engine == "kernel" else job
