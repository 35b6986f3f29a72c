"""A small table, and calls on it that scikit-learn and the client can both run."""

import warnings

import numpy as np
from sklearn import model_selection as ms
from sklearn.datasets import make_classification

from harness.scripts.script import Call

X, Y = make_classification(60, 6, weights=[0.3], flip_y=0.15, random_state=0)
AMOUNT = X[:, 0] + np.random.default_rng(0).normal(size=60)
WORDS = np.array(["no", "yes"])[Y]


def call(estimator, X=X, y=Y, function="cross_validate", **options):
    return Call(estimator, X, y, {"cv": 2} | options, function)


def scikit_learns(given):
    with warnings.catch_warnings(action="ignore"):
        return given.run(ms)
