"""The slice of a training fold by which boosting decides when to stop."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data

Mask = NDArray[np.bool_]


def validation_mask(data: Data, rows: Ints, target: Ints, share: float, seed: int) -> Mask:
    """Which of `rows` are set aside: whole groups, the latest times, or else rows at random."""
    is_timed = data.time is not None or data.is_in_time_order
    # A bootstrap draw holds copies of a row, which belong on one side too.
    units = data.moments if data.group is None else data.group
    unit = np.unique(units[rows], return_inverse=True)[1]
    classes = target if data.task == "classification" else np.zeros(len(rows), np.int64)
    if is_timed:
        held = _latest(unit, data.moments[rows], share)
    else:
        held = _at_random(unit, classes, share, seed)
    # A model must not lose a class to the slice.
    held[unit[~np.isin(classes, classes[~held[unit]])]] = False
    if not held.any():
        what = "groups" if data.group is not None else "timestamps" if is_timed else "rows"
        raise ValueError(
            f"The training rows hold too few {what} to set any aside to stop early by."
        )
    return held[unit]


def _latest(unit: Ints, moments: Ints, share: float) -> Mask:
    """The units that begin last, until they hold that share of the rows. The first is left."""
    sizes = np.bincount(unit)
    begins = np.full(len(sizes), moments.max())
    np.minimum.at(begins, unit, moments)
    order = np.argsort(begins, kind="stable")[:0:-1]
    count = np.searchsorted(np.cumsum(sizes[order]), share * len(unit)) + 1
    return np.isin(np.arange(len(sizes)), order[:count])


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
