"""What a fold's training rows must hold, for its preprocessing to be that of the whole table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Ints
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.shortcuts.blocks import Block

COUNTED_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Condition:
    codes: NDArray[Any]
    """Each row's kind, from 0."""
    test: Callable[[Ints], Bools]
    """Takes the count of training rows, by fold and kind."""

    @cached_property
    def _total(self) -> Ints:
        return np.bincount(self.codes)

    def met_by(self, context: RunContext, folds: Ints, rows_per_fold: float) -> Ints:
        size = max(1, int(COUNTED_AT_ONCE / (len(self._total) + rows_per_fold)))
        blocks = (Block(context, folds[at : at + size]) for at in range(0, len(folds), size))
        return folds.compress(np.concatenate([self.test(self._counts(each)) for each in blocks]))

    def _counts(self, block: Block) -> Ints:
        kinds, trains_on_rest = len(self._total), block.context.folds.trains_on_rest
        side = block.test if trains_on_rest else block.train
        cells = side.fold_of * kinds + self.codes[side.rows]
        counts = np.bincount(cells, minlength=len(block.folds) * kinds).reshape(-1, kinds)
        return self._total - counts if trains_on_rest else counts


def has_every_level(codes: Ints) -> Condition:
    return Condition(codes, lambda counts: np.all(counts > 0, axis=1))


def has_any(rows: Bools) -> Condition:
    """At least one of the table's rows must be marked."""
    return Condition(rows, lambda counts: counts[:, 1] > 0)


def keeps_the_mode(codes: Ints) -> Condition:
    """-1 is missing, and the lowest code wins a tie."""
    mode = np.bincount(codes[codes >= 0]).argmax()
    return Condition(
        codes + 1,
        lambda counts: (counts[:, 1:].argmax(axis=1) == mode) & (counts[:, 1 + mode] > 0),
    )


def has_mean_under(values: Ints, limit: float) -> Condition:
    return Condition(
        values, lambda counts: counts @ np.arange(counts.shape[1]) < limit * counts.sum(axis=1)
    )
