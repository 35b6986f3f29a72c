"""What a fold's training rows must hold, for its preprocessing to be that of the whole table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Ints
from tenfold.evaluation.engines.shortcuts.blocks import Block


@dataclass(frozen=True, eq=False)
class Condition:
    codes: Ints
    """Each row's kind, from 0."""
    test: Callable[[Ints], Bools]
    """Takes the count of training rows, by fold and kind."""

    def holds(self, block: Block) -> Bools:
        total, trains_on_rest = np.bincount(self.codes), block.context.folds.trains_on_rest
        side = block.test if trains_on_rest else block.train
        cells = side.fold_of * len(total) + self.codes[side.rows]
        counts = np.bincount(cells, minlength=len(block.folds) * len(total)).reshape(-1, len(total))
        return self.test(total - counts if trains_on_rest else counts)


def has_every_level(codes: Ints) -> Condition:
    return Condition(codes, lambda counts: np.all(counts > 0, axis=1))


def has_any(rows: Bools) -> Condition:
    """At least one of the table's rows must be marked."""
    return Condition(rows.astype(np.int64), lambda counts: counts[:, 1] > 0)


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
