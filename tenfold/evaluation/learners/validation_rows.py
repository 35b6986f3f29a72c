"""The slice of a training fold by which boosting decides when to stop."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters.durations import Edge

Mask = NDArray[np.bool_]


def validation_split(
    data: Data, rows: Ints, target: Ints, share: float, seed: int
) -> tuple[Mask, Mask]:
    """Which of `rows` train, and which are set aside: whole groups, the latest times, or else
    rows at random. Those in the job's gap do neither. No class is lost to training."""
    is_timed = data.time is not None or data.is_in_time_order
    # A bootstrap draw holds copies of a row, which belong on one side too.
    units = data.moments if data.group is None else data.group
    unit = np.unique(units[rows], return_inverse=True)[1]
    classes = target if data.task == "classification" else np.zeros(len(rows), np.int64)
    if is_timed:
        kept, held = _by_time(data, data.moments[rows], unit, classes, share)
    else:
        drawn = _at_random(unit, classes, share, seed)
        drawn[unit[~np.isin(classes, classes[~drawn[unit]])]] = False
        kept, held = ~drawn[unit], drawn[unit]
    if not held.any():
        what = "groups" if data.group is not None else "timestamps" if is_timed else "rows"
        raise ValueError(
            f"The training rows hold too few {what} to set any aside to stop early by."
        )
    if data.weight is not None and not data.weight[rows[held]].any():
        raise ValueError(
            "The rows set aside to stop early by all have a weight of 0. "
            "Raise early_stopping.validation_size, or leave such rows out."
        )
    return kept, held


def _by_time(
    data: Data, moments: Ints, unit: Ints, classes: Ints, share: float
) -> tuple[Mask, Mask]:
    """The units that begin last, until they hold that share. A class's first unit always trains."""
    sizes = np.bincount(unit)
    begins = np.full(len(sizes), moments.max())
    np.minimum.at(begins, unit, moments)
    in_order = np.lexsort((unit, begins[unit]))
    firsts = unit[in_order[np.unique(classes[in_order], return_index=True)[1]]]
    latest = np.argsort(begins, kind="stable")[::-1]
    latest = latest[~np.isin(latest, firsts)]
    count = np.searchsorted(np.cumsum(sizes[latest]), share * len(unit)) + 1
    held = np.isin(unit, latest[:count])
    if not (data.gap and held.any()):
        return ~held, held
    # A job with a gap has no groups, so its units are timestamps.
    start = int(unit[held].min())
    if isinstance(data.gap, int):
        end = start - data.gap
    else:
        assert data.dates is not None
        end = Edge(data.dates[begins], start - 1).back(data.gap).passed()
    if end < 1:
        raise ValueError(
            f"With cv.gap {data.gap} before the rows to stop early by, none are left to train on. "
            "Lower the gap or early_stopping.validation_size."
        )
    return (unit < end) | np.isin(unit, firsts), held


def _at_random(unit: Ints, classes: Ints, share: float, seed: int) -> Mask:
    """That share of the units, as `train_test_split` draws them, each by its rarest class."""
    from sklearn.model_selection import train_test_split

    by_rarity = np.argsort(np.bincount(classes), kind="stable")
    rank = np.full(unit.max() + 1, len(by_rarity))
    np.minimum.at(rank, unit, np.argsort(by_rarity)[classes])
    strata = by_rarity[rank]
    free = np.flatnonzero(np.bincount(strata)[strata] > 1)
    held, kinds = np.zeros(len(strata), bool), len(np.unique(strata[free]))
    if kinds:
        size = min(max(ceil(share * len(free)), kinds), len(free) - kinds)
        stratify = strata[free] if kinds > 1 else None
        held[train_test_split(free, test_size=size, stratify=stratify, random_state=seed)[1]] = True
    return held
