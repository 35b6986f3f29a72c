"""Preprocessing that a fold changes only through each column's median, mean and variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.shortcuts.blocks import Block

SAMPLED_ROWS = 255


@dataclass(frozen=True, eq=False)
class Design:
    """Columns of numbers, then an indicator for each level of each category.

    The estimators that are served give the same answer for any order of the columns.
    """

    n_rows: int
    numbers: Sequence[Floats]
    categories: Sequence[tuple[Ints, int]]
    """Each row's level, and how many of the levels get an indicator."""
    centred: Bools
    scaled: Bools
    gaps: Ints
    """The columns whose missing values are filled with the training rows' median."""

    @property
    def width(self) -> int:
        return len(self.scaled)

    @cached_property
    def indicators(self) -> Bools:
        return np.arange(self.width) >= len(self.numbers)

    def read(self, rows: Ints, out: Floats | None = None) -> Floats:
        """A line for each column, with NaN in its gaps."""
        lines = np.empty((self.width, len(rows))) if out is None else out
        for line, values in zip(lines, self.numbers, strict=False):
            values.take(rows, out=line, mode="clip")  # The default mode copies twice.
        at = len(self.numbers)
        for codes, levels in self.categories:
            lines[at : at + levels] = np.arange(levels)[:, None] == codes[rows]
            at += levels
        return lines

    def typical(self, rows: Ints) -> Floats:
        """A middling value of each column. Sums about it lose nothing to a large offset."""
        sample = np.sort(self.read(thinned(rows)), axis=1)
        middle = np.count_nonzero(~np.isnan(sample), axis=1) // 2
        typical: Floats = sample[np.arange(self.width), middle]
        return np.nan_to_num(typical)

    @cached_property
    def origin(self) -> Floats:
        return self.typical(np.arange(self.n_rows))

    @cached_property
    def whole(self) -> Bools:
        """Columns of small whole numbers, whose sums of squares are exact."""
        whole = self.indicators.copy()
        largest = np.sqrt(2.0**48 / self.n_rows)
        for at, values in enumerate(self.numbers):
            whole[at] = not any(
                ((np.floor(part) < part) | (abs(part) > largest)).any()
                for part in (values[:SAMPLED_ROWS], values)
            )
        return whole

    def fills(self, block: Block) -> Floats:
        """For each fold and each column with gaps, the median; NaN where there is none."""
        fills = np.empty((len(block.folds), len(self.gaps)))
        for at, (ascending, ranks) in enumerate(self._ranked):
            middle = _middle_of_rest if block.work.folds.trains_on_rest else _middle_of_listed
            low, high = ascending[middle(block, ranks, len(ascending) - 1)]
            fills[:, at] = (low + high) / 2
        return fills

    def filled(self, values: Floats, fills: Floats) -> Floats:
        """Fill the gaps in place. The last axis of each is the column."""
        if len(self.gaps):
            with_gaps = values[..., self.gaps]
            values[..., self.gaps] = np.where(np.isnan(with_gaps), fills, with_gaps)
        return values

    @cached_property
    def _ranked(self) -> list[tuple[Floats, Ints]]:
        """For each column with gaps: its values in order, then one NaN; and each row's place."""
        ranked = []
        for values in (self.numbers[at] for at in self.gaps):
            order = np.argsort(values)
            present = np.count_nonzero(~np.isnan(values))
            ranks = np.empty_like(order)
            ranks[order] = np.minimum(np.arange(len(order)), present)
            ranked.append((np.append(values[order[:present]], np.nan), ranks))
        return ranked


def thinned(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // SAMPLED_ROWS]


def _middle_of_rest(block: Block, ranks: Ints, present: int) -> Ints:
    """The places of the two middle values that are left when each fold's test rows are gone."""
    test = block.test
    gone = test.sorted(ranks[test.rows], present + 1)
    left = present - test.count(gone < present)
    left_below = np.where(gone < present, gone - test.places, present + 1)
    middles = np.array([(left - 1) // 2, left // 2])
    skipped = np.array([test.count(left_below <= middle[test.owners]) for middle in middles])
    return np.where(left > 0, middles + skipped, present)


def _middle_of_listed(block: Block, ranks: Ints, present: int) -> Ints:
    train = block.train
    held = train.sorted(ranks[train.rows], present + 1)
    count = train.count(held < present)
    middles: Ints = held[train.offsets[:-1] + np.array([np.maximum(count - 1, 0), count]) // 2]
    return middles
