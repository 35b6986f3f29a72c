"""Learners cheap enough to fit a million times. Each returns its prediction function."""

import zlib
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
from sklearn.tree import DecisionTreeRegressor

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions

Predict = Callable[[np.ndarray], np.ndarray]
"""Gives values, or a probability for each class."""
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, int], Predict]


def _with_intercept(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def _penalty(columns: int) -> np.ndarray:
    return np.diag([1e-3] + [1.0] * (columns - 1))


def ridge(X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int) -> Predict:
    A = _with_intercept(X)
    weighted = A.T * weight
    slopes = np.linalg.solve(weighted @ A + _penalty(A.shape[1]), weighted @ y)
    return lambda new: new @ slopes[1:] + slopes[0]


def logistic(X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int) -> Predict:
    """Penalised as scikit-learn's default is, by Newton's method; one class against the rest."""
    A = _with_intercept(X)
    penalty = _penalty(A.shape[1])

    def against_rest(label: int) -> np.ndarray:
        slopes, member = np.zeros(A.shape[1]), y == label
        for _ in range(25):
            p = 1 / (1 + np.exp(-(A @ slopes)))
            curvature = (A.T * (weight * p * (1 - p))) @ A + penalty
            step = np.linalg.solve(curvature, A.T @ (weight * (member - p)) - penalty @ slopes)
            slopes += step
            if np.abs(step).max() < 0.02:
                break
        return slopes

    fitted = np.array([against_rest(label) for label in (range(classes) if classes > 2 else [1])])

    def predict(new: np.ndarray) -> np.ndarray:
        p = 1 / (1 + np.exp(-(fitted[:, 1:] @ new.T + fitted[:, :1])))
        return (np.vstack([1 - p, p]) if classes == 2 else p / p.sum(axis=0)).T

    return predict


def tree(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int, seed: int = 0, **options
) -> Predict:
    """On one column for each class, squared error is the Gini index and leaves hold shares."""
    _SEED.seed(seed)
    model = DecisionTreeRegressor(random_state=_SEED, **options)
    model.fit(X, np.eye(classes)[y] if classes else y, weight, check_input=False)
    return partial(model.predict, check_input=False)


def nearest_neighbour(X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int) -> Predict:
    said, lengths = np.eye(classes)[y] if classes else y, np.square(X).sum(axis=1)
    return lambda new: said[(lengths - 2 * new @ X.T).argmin(axis=1)]


def shaky_ridge(X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int) -> Predict:
    """Each fit lands some way off, however many rows it has, as with a constant learning rate."""
    exact = ridge(X, y, weight, classes)
    miss = np.random.default_rng(zlib.crc32(X.tobytes())).normal(0, 0.15, X.shape[1])
    return lambda new: exact(new) + new @ miss


def boosting(X: np.ndarray, y: np.ndarray, weight: np.ndarray, classes: int) -> Predict:
    """For regression. Fewer, longer steps than the default's, to be quick."""
    options = {"learning_rate": 0.25, "max_bin": 63, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(options, lightgbm.Dataset(X, y, weight=weight), num_boost_round=30)
    return partial(model.predict, num_threads=1)


_SEED = np.random.RandomState()
LEARNERS = {
    "ridge": ridge,
    "logistic": logistic,
    "tree": partial(tree, max_depth=4, min_samples_leaf=5),
    "full tree": tree,
    "1-NN": nearest_neighbour,
    "shaky ridge": shaky_ridge,
    "boosting": boosting,
}


def fit(learner: str | Learner, X: np.ndarray, data: Data, rows: np.ndarray) -> Predict:
    weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
    return LEARNERS.get(learner, learner)(X[rows], data.y[rows], weight, len(data.classes))


def as_predictions(output: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> Predictions:
    folds = np.arange(len(offsets) - 1)
    if output.ndim == 1:
        return Predictions(folds, offsets, rows, output)
    return Predictions(folds, offsets, rows, output.argmax(axis=1), output)


def cross_predict(learner: str | Learner, X: np.ndarray, data: Data, folds: Folds) -> Predictions:
    splits = map(folds.split, range(folds.count))
    output = np.concatenate([fit(learner, X, data, train)(X[test]) for train, test in splits])
    return as_predictions(output, *folds.tests(np.arange(folds.count)))
