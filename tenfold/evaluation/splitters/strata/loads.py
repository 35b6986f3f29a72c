"""What each group adds to the part that it joins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters.strata import numbers
from tenfold.evaluation.splitters.strata.balance import exchange, imbalance, refill

MOST_MOVABLE = 1_024


@dataclass(frozen=True, eq=False)
class Loads:
    """Groups by columns, held as entries: many groups times many classes would not fit."""

    groups: Ints
    columns: Ints
    shares: Floats
    means: Floats
    """Each group's mean target."""

    @classmethod
    def of(cls, data: Data, groups: Ints) -> Self:
        y = numbers.centred(data.y) if data.task == "regression" else data.y
        means = np.bincount(groups, y) / np.bincount(groups)
        columns, amounts = data.y, np.ones(len(y))
        if data.task == "regression":
            # Even shares of the rows, and of the mass below and above the mean, give even means.
            off = np.flatnonzero(y)
            groups = np.concatenate([groups, groups[off]])
            columns = np.concatenate([np.zeros(len(y), dtype=np.int64), 1 + (y[off] > 0)])
            amounts = np.concatenate([amounts, np.abs(y[off])])
        return cls(groups, columns, amounts / np.bincount(columns, amounts)[columns], means)

    def __len__(self) -> int:
        return len(self.means)

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.columns, self.shares).astype(np.float64)

    @cached_property
    def _heft(self) -> Floats:
        return np.bincount(self.groups, self.shares).astype(np.float64)

    def due(self, shares: Floats) -> Floats:
        return np.outer(shares, self._totals)

    def summed(self, labels: Ints, n_labels: int) -> Floats:
        """The load of the groups that have each label."""
        width = len(self._totals)
        cells = labels[self.groups] * width + self.columns
        sums = np.bincount(cells, self.shares, n_labels * width)
        return sums.astype(np.float64, copy=False).reshape(n_labels, width)

    def of_groups(self, chosen: Ints) -> Floats:
        labels = np.full(len(self), len(chosen))
        labels[chosen] = np.arange(len(chosen))
        return self.summed(labels, len(chosen) + 1)[:-1]

    def ranked(self, rng: np.random.Generator) -> Ints:
        """The groups, with like ones near each other."""
        lots = rng.permutation(len(self))
        return lots[np.lexsort((self._heft[lots], self.means[lots]))]

    def improved(
        self, parts: Ints, due: Floats, rng: np.random.Generator, *, keep_counts: bool
    ) -> Ints:
        movable = np.argsort(rng.random(len(self)) / self._heft)[:MOST_MOVABLE]
        moved, excess = parts[movable], self.summed(parts, len(due)) - due
        loads = self.of_groups(movable)
        if not keep_counts:
            refill(loads, moved, excess, rng)
        exchange(loads, moved, excess, rng, keep_counts=keep_counts)
        parts = parts.copy()
        parts[movable] = moved
        return parts

    def imbalance(self, parts: Ints, due: Floats) -> float:
        return float(imbalance(self.summed(parts, len(due)) - due))
