"""Carries out `auto`'s plan on one fold, in NumPy."""

import numpy as np

from tenfold.evaluation.arrays import Floats, Ints
from tenfold.evaluation.data import Data
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.evaluation.preprocessing.scaling import standardize
from tenfold.evaluation.preprocessing.target import target_encoded
from tenfold.evaluation.preprocessing.text import embedded

_SCALED_AT_ONCE = 1_000_000  # Cells: bounds the temporary copy that scaling makes.


def encode(data: Data, seed: int, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    """Both sides are column-major, as a ColumnTransformer's numbers are: sums depend on it."""
    plan = plan_of(data)
    learned = target_encoded(plan.target_encoded, data, seed, train, test)
    learned += [embedded(column, data, seed, train, test) for column in plan.texts]
    seen = [np.flatnonzero(np.bincount(codes[train])) for codes in plan.one_hot]
    width = len(plan.numbers) + sum(map(len, seen)) + sum(part.shape[1] for part, _ in learned)

    def side(rows: Ints, learned_parts: list[Floats]) -> Floats:
        matrix = np.empty((len(rows), width), order="F")
        for at, values in enumerate(plan.numbers):
            values.take(rows, out=matrix[:, at], mode="clip")  # The default mode copies twice.
        at = len(plan.numbers)
        for codes, levels in zip(plan.one_hot, seen, strict=True):
            matrix.T[at : at + len(levels)] = levels[:, None] == codes[rows]
            at += len(levels)
        if learned_parts:
            np.concatenate(learned_parts, axis=1, out=matrix[:, at:])
        return matrix

    if not width:
        return np.zeros((len(train), 1)), np.zeros((len(test), 1))
    fitted, held = side(train, [part for part, _ in learned]), side(test, [p for _, p in learned])
    step = max(1, _SCALED_AT_ONCE // len(train))
    for start in range(0, len(plan.numbers), step):
        columns = slice(start, min(start + step, len(plan.numbers)))
        _fill_with_medians(fitted[:, columns], held[:, columns])
        standardize(fitted[:, columns], held[:, columns])
    return fitted, held


def _fill_with_medians(train: Floats, test: Floats) -> None:
    train_gaps, test_gaps = np.isnan(train), np.isnan(test)
    for at in np.flatnonzero(train_gaps.any(axis=0) | test_gaps.any(axis=0)):
        present = train[:, at][~train_gaps[:, at]]
        median = np.median(present, overwrite_input=True) if len(present) else 0.0
        train[:, at][train_gaps[:, at]] = median
        test[:, at][test_gaps[:, at]] = median
