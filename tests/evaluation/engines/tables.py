"""Ordinary tables, the ways in which a table can be hard, and every kind of split."""

import numpy as np
import pandas as pd

from harness.tables import data_of
from tests.evaluation.splitters.support import cv_of


def ordinary(rows=60, columns=4, seed=0):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, columns))
    signal = numbers @ random.normal(size=columns) + random.normal(size=rows)
    numbers = numbers * random.uniform(0.5, 4, columns) + random.uniform(-5, 5, columns)
    return pd.DataFrame(numbers).add_prefix("x"), signal


def with_category(X, random, name="kind", levels="abc"):
    return X.assign(**{name: random.choice(list(levels), len(X))})


def with_gaps(X, random, share=0.15):
    return X.assign(**{name: X[name].mask(random.random(len(X)) < share) for name in ("x0", "x1")})


def labels_of(signal, classes=2):
    return np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)


def _single(X, random, value, elsewhere):
    return np.where(np.arange(len(X)) == random.integers(len(X)), value, elsewhere)


def _repeated(X, random):
    X = X.copy()
    X.iloc[: len(X) // 3] = X.iloc[random.integers(len(X), size=len(X) // 3)].to_numpy()
    return X


def _noise(X, random, *shape):
    return random.normal(size=(len(X), *shape))


HARD_COLUMNS = {
    "duplicates": _repeated,
    "ties": lambda X, r: X.round(int(r.integers(-1, 1))),
    "collinear": lambda X, r: X.assign(both=X.x0 + 2 * X.x1),
    "nearly collinear": lambda X, r: X.assign(near=X.x0 + _noise(X, r) / 10 ** r.uniform(1, 12)),
    "constant": lambda X, r: X.assign(same=r.choice([0, 0.1, 1e8 + 0.1])),
    "nearly constant": lambda X, r: X.assign(flat=1 + _noise(X, r) / 10 ** r.uniform(10, 17)),
    "offset": lambda X, r: X.assign(x0=X.x0 + r.choice([1e4, 1e6, 1e8])),
    "mixed scales": lambda X, r: X * 10.0 ** r.uniform(-3, 4, X.shape[1]),
    "extreme scale": lambda X, r: X.assign(x1=X.x1 * r.choice([1e-170, 1e-20, 1e20, 1e170])),
    "outlier": lambda X, r: X.assign(x1=_single(X, r, 10 ** r.uniform(2, 9), X.x1)),
    "rare flag": lambda X, r: X.assign(flag=_single(X, r, r.choice([1, 0.3]), 0.0)),
    "wide": lambda X, r: X.join(pd.DataFrame(_noise(X, r, len(X) + 5)).add_prefix("w")),
    "missing": with_gaps,
    "mostly missing": lambda X, r: X.assign(few=_noise(X, r) + np.where(X.index < 3, 0, np.nan)),
    "infinite": lambda X, r: X.assign(x1=_single(X, r, np.inf, X.x1)),
    "category": with_category,
    "rare category": lambda X, r: X.assign(rare=_single(X, r, "z", r.choice(["p", "q"], len(X)))),
}
HARD_TARGETS = {
    "plain": lambda X, signal: signal,
    "offset": lambda X, signal: signal + 1e8,
    "large": lambda X, signal: signal * 1e6,
    "tiny": lambda X, signal: signal * 1e-12,
    "exact": lambda X, signal: 1e3 * (X.x0 - X.x1).to_numpy(),
    "whole": lambda X, signal: signal.round(),
}
WEIGHTS = {
    "none": lambda random, rows: None,
    "uneven": lambda random, rows: random.uniform(0.2, 5, rows),
    "some zero": lambda random, rows: random.integers(0, 4, rows),
    "extreme": lambda random, rows: 10 ** random.uniform(-6, 6, rows),
}
SPLITS = {
    "kfold": (cv_of("kfold", n_splits=4), None),
    "repeated": (cv_of("stratified_kfold", n_splits=3, repeats=2), None),
    "two parts": (cv_of("kfold", n_splits=4, test_folds=2, shuffle=False), None),
    "holdout": (cv_of("holdout"), None),
    "shuffled": (cv_of("shuffle_split", n_splits=3), None),
    "leave one out": (cv_of("leave_one_out"), None),
    "leave two out": (cv_of("leave_p_out", p=2, max_splits=20), None),
    "bootstrap": (cv_of("bootstrap", n_splits=3), None),
    "time": (cv_of("time_series", n_splits=3, gap=1), "time"),
    "groups": (cv_of("kfold", n_splits=3), "group"),
    "leave a group out": (cv_of("leave_one_out"), "group"),
    "predefined": (cv_of("predefined", column="part"), "predefined"),
}


def split_data(X, y, task, split, weight=None):
    """The data with whatever role the split needs, and the split."""
    cv, role = SPLITS[split]
    values = np.random.default_rng(1).integers(
        3 if role == "predefined" else len(X) // 2, size=len(X)
    )
    return data_of(X, y, task, weight=weight, **({role: values} if role else {})), cv
