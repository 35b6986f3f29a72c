"""The client's `cross_validate`, from the call to its return, beside scikit-learn's.

Each timed call has rows that the service has not seen, so it uploads them and reuses nothing.
"""

import sys
import warnings
from contextlib import ExitStack
from functools import partial
from statistics import median

import numpy as np
from sklearn import model_selection as selection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tenfold_client
from benchmarks.measuring import duration, print_header, print_row, set_ups, timed
from benchmarks.workloads import numbers
from harness.tables import rdataset

NUMBERS = ["year", "age"]
CATEGORIES = ["maritl", "race", "education", "jobclass", "health", "health_ins"]
MSE = "neg_mean_squared_error"


def wages(rows, as_classes=False):
    table = rdataset("ISLR", "Wage").head(rows)
    return table[NUMBERS + CATEGORIES], (table["wage"] > 105 if as_classes else table["wage"])


def on_columns(estimator):
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((StandardScaler(), NUMBERS), (encoder, CATEGORIES))
    return make_pipeline(columns, estimator)


SCALED_RIDGE = make_pipeline(StandardScaler(), Ridge())
REPEATED = selection.RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)

# fmt: off
CALLS = {
    "Scaler + ridge, leave-one-out, 2,000 x 20":
        (SCALED_RIDGE, numbers(2_000, 20), selection.LeaveOneOut(), MSE),
    "Scaler, one-hot + ridge, leave-one-out, 1,000 rows of Wage":
        (on_columns(Ridge()), partial(wages, 1_000), selection.LeaveOneOut(), MSE),
    "Scaler, one-hot + logistic regression, 10 x 10 folds, 3,000 rows of Wage":
        (on_columns(LogisticRegression()), partial(wages, 3_000, True), REPEATED, "roc_auc"),
    "Scaler + ridge, 10-fold, 400,000 x 50":
        (SCALED_RIDGE, numbers(400_000, 50), selection.KFold(10), MSE),
}
# fmt: on


def reordered(X, y, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    return X.take(order, axis=0), y.take(order)


def compare(title, clients, repeats):
    estimator, table, cv, scoring = CALLS[title]
    calls = {n: partial(selection.cross_validate, n_jobs=n) for n in (1, 2)}
    calls |= {name: partial(tenfold_client.cross_validate, client=c) for name, c in clients.items()}
    seconds, rows = {name: [] for name in calls}, table()
    for turn in range(repeats + 1):  # The first turn warms both sides.
        X, y = reordered(*rows, turn)
        scores = {}
        for name, call in calls.items():
            taken, scores[name] = timed(partial(call, estimator, X, y, cv=cv, scoring=scoring))
            np.testing.assert_allclose(scores[name]["test_score"], scores[1]["test_score"], 1e-8)
            seconds[name].append(taken)
    middle = {name: median(each[1:]) for name, each in seconds.items()}
    peer = min(middle[1], middle[2])
    ratios = (f"{duration(middle[name])}, {peer / middle[name]:.3g}x" for name in clients)
    print_row(title, duration(peer), *ratios)


def main(words=(), repeats=3):
    warnings.simplefilter("ignore")
    with set_ups() as services, ExitStack() as stack:
        clients = {
            name: stack.enter_context(tenfold_client.Client(each.url, trust_env=False))
            for name, each in services.items()
        }
        print_header("Call", "scikit-learn", *clients)
        for title in CALLS:
            if not words or any(word in title for word in words):
                compare(title, clients, repeats)


if __name__ == "__main__":
    main(sys.argv[1:])
