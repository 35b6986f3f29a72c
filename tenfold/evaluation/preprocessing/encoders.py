"""Carries out `auto`'s plan on one fold, in NumPy."""

from collections.abc import Sequence

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.evaluation.preprocessing.raw import KEPT_CELLS
from tenfold.evaluation.preprocessing.scaling import standardize
from tenfold.evaluation.preprocessing.target import target_encoded
from tenfold.evaluation.preprocessing.text import embedded

_SCALED_AT_ONCE = 1_000_000  # Cells: bounds the temporary copy that scaling makes.


def encode(data: Data, seed: int, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    plan = plan_of(data)
    learned = target_encoded(plan.target_encoded, data, seed, train, test)
    learned += [embedded(column, data, seed, train, test) for column in plan.texts]
    # As in SimpleImputer, a number gets its indicator only if a training row lacks it.
    flagged = [(codes, np.array([0])) for codes in plan.missing if not codes[train].all()]
    seen = flagged + [(codes, np.flatnonzero(np.bincount(codes[train]))) for codes in plan.one_hot]
    fitted = _assemble(data, train, seen, [pair[0] for pair in learned])
    held = _assemble(data, test, seen, [pair[1] for pair in learned])
    step = max(1, _SCALED_AT_ONCE // len(train))
    scaled = len(plan.numbers) + len(flagged)
    for start in range(0, scaled, step):
        columns = slice(start, min(start + step, scaled))
        _fill_with_medians(fitted[:, columns], held[:, columns])
        standardize(fitted[:, columns], held[:, columns])
    return fitted, held


def _assemble(
    data: Data, rows: Ints, seen: Sequence[tuple[Ints, Ints]], learned: Sequence[Floats]
) -> Floats:
    """Column-major, as the numbers of a DataFrame are: the last bit of a sum depends on it."""
    plan = plan_of(data)
    at = len(plan.numbers)
    width = at + sum(len(levels) for _, levels in seen) + sum(part.shape[1] for part in learned)
    if not width:
        return np.zeros((len(rows), 1))
    columns = np.empty((width, len(rows)))
    _gather_numbers(data, rows, columns[:at])
    for codes, levels in seen:
        columns[at : at + len(levels)] = levels[:, None] == codes[rows]
        at += len(levels)
    if learned:
        np.concatenate(learned, axis=1, out=columns[at:].T)
    return columns.T


def _gather_numbers(data: Data, rows: Ints, out: Floats) -> None:
    """`take` writes straight to `out` only when it need not check the rows, hence "clip"."""
    numbers = plan_of(data).numbers
    if not 0 < len(numbers) * len(data) <= KEPT_CELLS:
        for values, column in zip(numbers, out, strict=True):
            values.take(rows, out=column, mode="clip")
        return
    if _gather_numbers not in data.memo:
        data.memo[_gather_numbers] = np.array(numbers)
    data.memo[_gather_numbers].take(rows, axis=1, out=out, mode="clip")


def _fill_with_medians(train: Floats, test: Floats) -> None:
    train_gaps, test_gaps = np.isnan(train), np.isnan(test)
    for at in np.flatnonzero(train_gaps.any(axis=0) | test_gaps.any(axis=0)):
        present = train[:, at][~train_gaps[:, at]]
        median = np.median(present, overwrite_input=True) if len(present) else 0.0
        train[:, at][train_gaps[:, at]] = median
        test[:, at][test_gaps[:, at]] = median
