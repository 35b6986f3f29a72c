"""How often a breakdown raises a false alarm, and how often its intervals hold.

Segments are dealt at random, so none differs from the rest. Models are fitted on each fold.
Run with `python -m benchmarks.segment_study [trials] [seed]`.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from harness.tables import data_of
from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.diagnostics import diagnose
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.cv import CV

ROWS = 600
SHARES = [0.5, 0.25, 0.15, 0.07, 0.03]
CASES = ("plain", "rare", "repeats", "weights", "groups", "time", "skewed", "feature", "planted")


def _fitted(X: Floats, data: Data, folds: Folds) -> Predictions:
    """Least squares on each training fold; for classes, cut at the share of positives."""
    rows, offsets = folds.tests(numbers := np.arange(folds.count))
    said, labels = [], []
    for train, test in map(folds.split, numbers.tolist()):
        said.append(X[test] @ np.linalg.lstsq(X[train], data.y[train])[0])
        labels.append(said[-1] > (data.y[train].mean() + 0.5) / 2)
    if data.task == "regression":
        return Predictions(numbers, offsets, rows, np.concatenate(said))
    return Predictions(
        numbers, offsets, rows, np.concatenate(labels) * 1, None, np.concatenate(said)
    )


def _trial(case: str, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
    X, noise = np.c_[np.ones(ROWS), rng.normal(size=(ROWS, 3))], rng.normal(size=ROWS)
    values = rng.choice(len(SHARES), ROWS, p=SHARES)
    roles: dict[str, Any] = {}
    options: dict[str, Any] = {"method": "kfold", "repeats": 3 if case == "repeats" else 1}
    if case == "weights":
        roles["weight"] = rng.lognormal(size=ROWS)
    elif case == "groups":
        roles["group"] = group = np.arange(ROWS) // 10
        noise, values = noise / 2 + rng.normal(size=60)[group], values[group]
    elif case == "time":
        roles["time"], options = np.arange(ROWS), {"method": "time_series"}
        noise = np.convolve(rng.normal(size=ROWS + 9), np.full(10, 10**-0.5), "valid")
        values = values[np.arange(ROWS) // 6]
    elif case == "skewed":
        noise = rng.lognormal(size=ROWS)
    elif case == "feature":
        X = np.c_[X, np.eye(len(SHARES))[values][:, 1:]]
    elif case == "planted":
        noise *= np.where(values == 1, 2, 1)
    y = 1.5 * X[:, 1] + noise
    if case in ("time", "skewed"):
        data, metrics = (
            data_of(pd.DataFrame({"by": values}), y, "regression", **roles),
            ["rmse", "mae", "r2"],
        )
    else:
        y = y > (2.5 if case == "rare" else 0)
        data = data_of(pd.DataFrame({"by": values}), y, "classification", **roles)
        metrics = ["roc_auc", "accuracy", "f1"]
    cv: CV = TypeAdapter(CV).validate_python(options)
    folds = make_folds(cv, data)
    by = diagnose(data, _fitted(X, data, folds), metrics, data.features[0], folds, cv).by
    assert by is not None
    gaps = [
        each.gaps | {name: rate.gap for name, rate in (each.rates or {}).items()}
        for each in by.segments
    ]
    for name in gaps[0]:
        tested = [gap.p_adjusted for each in gaps if (gap := each[name])]
        yield name, any(p is not None and p < 0.05 for p in tested)
    if case == "plain":  # The accuracy of the best rule, which a fit on these rows nearly reaches.
        truth = 0.5 + np.arctan(1.5) / np.pi
        for interval in filter(None, (each.intervals["accuracy"] for each in by.segments)):
            yield "(accuracy interval holds)", interval.low <= truth <= interval.high


def main(trials: int = 200, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    for case in CASES:
        seen = defaultdict(list)
        for _ in range(trials):
            for name, happened in _trial(case, rng):
                seen[name].append(happened)
        print(
            case,
            *(f"{name} {np.mean(each):.1%}" for name, each in seen.items()),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
