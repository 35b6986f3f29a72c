"""Dated rows whose folds train on the future."""

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.column_hints import (
    are_packed_dates,
    names_birth,
    names_cycle,
    names_entity,
    names_step,
    names_time,
    names_year,
    within,
)
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.spec.cv import CV, keeps_copies_together, splits_by_time
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

FEWEST_DATES = 3
YEARS = (1600, 2100)
EARLIEST_SHORT_YEAR = 40
UNIX_SECONDS = (1.1e9, 1.99e9)
"""From 2004 to 2033, which keeps clear of serial numbers that start at a round billion."""
FEWEST_STEPS = 10
LEAST_SHARE_LATER = 0.05


def _are_unix_times(values: Floats) -> bool:
    """In seconds, or in thousandths of them down to nanoseconds. The values ascend."""
    first, last = UNIX_SECONDS
    return any(first * 1000**k <= values[0] <= values[-1] <= last * 1000**k for k in range(4))


def _counts_periods(one: TableSample) -> bool:
    """Whether it moves in equal steps with about as many rows at each, unlike a duration."""
    steps, sizes = np.unique(one.present(0), return_counts=True)
    if len(steps) < FEWEST_STEPS or names_cycle(one.columns[0].name, steps[-1]):
        return False
    if not one.is_complete:  # A sample skips steps, and thins them unevenly.
        numbers = one.columns[0].numbers
        steps, sizes = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    gaps, usual = np.diff(steps), np.median(sizes)
    is_even = (np.abs(sizes - usual) <= usual / 4).mean() >= 0.8
    return bool(is_even and np.isclose(gaps, np.median(gaps)).mean() >= 0.9)


def is_calendar(sample: TableSample, at: int) -> bool:
    """Whether the values are dates or years."""
    column = sample.columns[at]
    if sample.levels[at] < FEWEST_DATES:
        return False
    if column.type == "datetime" or names_time(column.name):
        return True
    if column.type != "number":
        return False
    values = sample.present(at)
    if names_year(column.name) and within(values, *YEARS):
        return True
    if _are_unix_times(values) and not names_entity(column.name):
        return True
    if not sample.is_whole[at]:
        return False
    if column.name.lower() in ("year", "yr") and within(values, EARLIEST_SHORT_YEAR, 99):
        return True
    return values[0] >= 100 * YEARS[0] and are_packed_dates(values, YEARS)


def is_dated(sample: TableSample, at: int) -> bool:
    column = sample.columns[at]
    may_count = column.type == "number" and names_step(column.name)
    return is_calendar(sample, at) or (may_count and _counts_periods(sample.enlarged(at)))


def time_columns(sample: TableSample) -> list[int]:
    """The columns that may say when each row was recorded."""
    return [
        at
        for at, column in enumerate(sample.columns)
        if column.is_numeric and is_dated(sample, at) and not names_birth(column.name)
    ]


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


def possible_time_order(
    sample: TableSample, cv: CV, folds: Folds, time: str | None
) -> Finding | None:
    data = sample.data
    if data.time is not None:
        times = data.time[sample.rows].astype(np.float64)
        if splits_by_time(cv, True) or not _trains_on_future(cv, folds, sample.rows, times):
            return None
        remedy = "use time_series" + ("" if data.group is None else ", without dataset.group")
        return _finding("dataset.time", [] if time is None else [time], remedy)
    if data.group is not None and not keeps_copies_together(cv):
        return None  # A split cannot serve both groups and time.
    dated = time_columns(sample)
    # If the folds keep to the order of one date, the others are likely to be mere attributes.
    uses_future = (_trains_on_future(cv, folds, sample.rows, sample.values[at]) for at in dated)
    if not dated or not all(uses_future):
        return None
    names = sample.names(dated)
    return _finding(quoted(names), names, f"set dataset.time to {names[0]!r} and use time_series")
