"""Dated rows whose folds train on the future."""

import numpy as np

from tenfold.evaluation.arrays import Floats, Ints
from tenfold.evaluation.findings.naming import names_birth, names_time, names_year, quoted
from tenfold.evaluation.findings.sample import Sample
from tenfold.evaluation.folds import Folds
from tenfold.spec.cv import CV, splits_by_time
from tenfold.spec.scores import Finding

FEWEST_DATES = 3
EARLIEST_YEAR, LATEST_YEAR = 1600, 2100
LEAST_SHARE_LATER = 0.05


def is_dated(sample: Sample, at: int) -> bool:
    column = sample.columns[at]
    if sample.levels[at] < FEWEST_DATES:
        return False
    if column.type == "datetime" or names_time(column.name):
        return True
    if column.type != "number" or not names_year(column.name):
        return False
    years = sample.present(at)
    return bool(((years >= EARLIEST_YEAR) & (years <= LATEST_YEAR)).all())


def _trains_on_future(cv: CV, folds: Folds, rows: Ints, times: Floats) -> bool:
    if cv.draws_at_random():
        return True
    time_of = np.full(folds.n_rows, np.nan)
    time_of[rows] = np.where(np.isfinite(times), times, np.nan)
    for fold in {0, folds.count // 2, folds.count - 1}:
        train, test = (at[~np.isnan(at)] for at in (time_of[side] for side in folds.split(fold)))
        # Where no test row is in the sample, the fold is tiny, and trains on nearly everything.
        if not len(test) or (train > test.min()).sum() > LEAST_SHARE_LATER * len(train):
            return True
    return False


def _finding(subject: str, names: list[str], remedy: str) -> Finding:
    return Finding(
        code="possible_time_order",
        message=f"The rows are dated by {subject}, and the folds train on rows later than those "
        f"they test. If the model is to predict the future, the scores are too good: {remedy}.",
        columns=names,
    )


def possible_time_order(sample: Sample, cv: CV, folds: Folds, time: str | None) -> Finding | None:
    data = sample.data
    if data.time is not None:
        times = data.time[sample.rows].astype(np.float64)
        if splits_by_time(cv, True) or not _trains_on_future(cv, folds, sample.rows, times):
            return None
        remedy = "use time_series" + ("" if data.group is None else ", without dataset.group")
        return _finding("dataset.time", [] if time is None else [time], remedy)
    if data.group is not None:  # The caller has chosen groups, and a split cannot serve both.
        return None
    dated = [
        at
        for at, column in enumerate(sample.columns)
        if column.is_numeric and is_dated(sample, at) and not names_birth(column.name)
    ]
    # If the folds keep to the order of one date, the others are likely to be mere attributes.
    if not dated or not all(
        _trains_on_future(cv, folds, sample.rows, sample.values[at]) for at in dated
    ):
        return None
    names = [sample.columns[at].name for at in dated]
    return _finding(quoted(names), names, f"set dataset.time to {names[0]!r} and use time_series")
