"""A small table, and models whose folds take a known kind of time on it."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_regression

from harness.tables import frame_of

QUICK = {"estimator": "DecisionTreeRegressor", "params": {"max_depth": 2}}


def _descent(passes):
    """One native call, which runs every pass because it has no stopping rule."""
    return {"estimator": "SGDRegressor", "params": {"max_iter": passes, "tol": None}}


SLOW = _descent(150_000)
ENDLESS = _descent(2_000_000_000)


def noisy_table():
    return frame_of(*make_regression(200, 5, noise=20, random_state=0))


def churn_table(noise=1.0, seed=0, rows=300):
    """The more noise, the less `spend` says about `churned`."""
    random = np.random.default_rng(seed)
    spend = random.normal(size=rows)
    churned = np.where(spend + noise * random.normal(size=rows) > 0.7, "yes", "no")
    return pd.DataFrame({"spend": spend, "age": random.normal(size=rows), "churned": churned})
