"""Shorthand for the tests of splits."""

import numpy as np
from pydantic import TypeAdapter

from harness.tables import data_of
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.cv import CV

CV_ADAPTER = TypeAdapter(CV)


def cv_of(method, **options):
    return CV_ADAPTER.validate_python({"method": method, **options})


def target_only(y, task="classification", **roles):
    return data_of(np.empty((len(y), 0)), y, task, **roles)


def rows_only(n, **roles):
    return target_only(np.arange(n), "regression", **roles)


def listed(folds):
    return [tuple(side.tolist() for side in folds.split(fold)) for fold in range(folds.count)]


def splits_of(data, method, **options):
    return listed(make_folds(cv_of(method, **options), data))
