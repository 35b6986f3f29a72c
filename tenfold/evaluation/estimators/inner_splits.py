"""Splits for estimators that split their training rows again."""

from itertools import dropwhile
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import Owners, is_a, is_sampler, library_of, signature_of

Splits = list[tuple[Ints, Ints]]

_EARLY_STOPPING_FROM_ROWS = 10_000  # Where histogram boosting turns it on by itself.


def inner_splits(
    data: Data,
    rows: Ints,
    count: int,
    *,
    stratify: bool = False,
    partition: bool = False,
    seed: int = 0,
) -> Splits:
    """Up to `count` splits of `rows`, as positions in it: by group, else by time, else at random.

    `partition`: each row must be tested once, so time is cut into blocks, not past and future.
    """
    from sklearn import model_selection as selection

    # A bootstrap draw holds copies of a row, which belong on one side too.
    units = next(each for each in (data.group, data.time, data.rows) if each is not None)
    distinct, unit = np.unique(units[rows], return_inverse=True)
    count = min(count, len(distinct))
    if count < 2:
        return []
    if data.group is not None:
        y = data.y[rows]
        stratify = stratify and np.bincount(y).max() >= count
        splitter = selection.StratifiedGroupKFold if stratify else selection.GroupKFold
        splits = splitter(count).split(rows, y, unit)
        return [(train, test) for train, test in splits if len(train) and len(test)]
    if data.time is None:
        by_unit = selection.KFold(count, shuffle=True, random_state=seed).split(distinct)
    elif partition:
        by_unit = selection.KFold(count).split(distinct)
    elif len(distinct) == 2:
        by_unit = [([0], [1])]
    else:
        by_unit = selection.TimeSeriesSplit(min(count, len(distinct) - 1)).split(distinct)
    return [
        (np.flatnonzero(np.isin(unit, train)), np.flatnonzero(np.isin(unit, test)))
        for train, test in by_unit
    ]


def accepts_splits(part: Any, path: Owners) -> bool:
    """Whether it asks only for a number of folds, and sees the fold's rows as they are."""
    return (
        "cv" in signature_of(type(part))
        and not is_sampler(part)
        and not _is_resampled_unseen(path)
        and (part.cv is None or isinstance(part.cv, int))
        and all(
            is_a(owner, *traits.PASSES_ALL_ROWS_IN_ORDER) or name == "final_estimator"
            for owner, name in path
        )
    )


def _is_resampled_unseen(path: Owners) -> bool:
    """Tenfold runs the steps of a model's own Pipeline, but not of one inside another estimator."""
    inside = dropwhile(lambda each: is_a(each[0], "Pipeline"), path)
    return any(library_of(type(owner)) == "imblearn" for owner, _ in inside)


def give_splits(part: Any, data: Data, rows: Ints) -> None:
    """Replace its number of folds with splits that respect groups or time."""
    stratify = data.task == "classification"
    part.cv = inner_splits(
        data, rows, part.cv or 5, stratify=stratify, partition=_needs_partition(part)
    )
    if not part.cv:
        unit = "group" if data.group is not None else "timestamp"
        raise ValueError(f"{type(part).__name__} cannot split training rows of a single {unit}.")


def stops_early_by_default(data: Data) -> bool:
    return len(data) > _EARLY_STOPPING_FROM_ROWS


def unaware_split(part: Any, path: Owners, data: Data) -> str | None:
    """How this part splits its rows without regard to groups or time, if it does."""
    if "cv" in signature_of(type(part)):
        if is_sampler(part):
            return "judges rows on folds of its own; choose another sampler"
        if not accepts_splits(part, ()):
            return "uses the splitter given as its cv; give a number of folds instead"
        if not accepts_splits(part, path):
            return "is fitted on subsets that it splits by row; take it out of the outer estimator"
        if data.group is None and _needs_partition(part):
            return "must predict every row, so its blocks of time also learn from later ones"
    if library_of(type(part)) != "sklearn":
        return None
    if getattr(part, "probability", None) is True:
        return "calibrates on random folds; wrap it in CalibratedClassifierCV instead"
    stops = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None))
    if stops == "auto":
        stops = stops_early_by_default(data)
    if stops and getattr(part, "validation_fraction", None):
        takes_our_slice = is_a(part, *traits.STOPS_EARLY)
        remedy = (
            "give the model early_stopping, or turn it off"
            if takes_our_slice
            else "turn early stopping off"
        )
        return f"stops early on randomly held-out rows; {remedy}"
    return None


def _needs_partition(part: Any) -> bool:
    if is_a(part, "CalibratedClassifierCV"):
        return part.ensemble is False
    return is_a(part, *traits.CROSS_PREDICTS_EVERY_ROW)
