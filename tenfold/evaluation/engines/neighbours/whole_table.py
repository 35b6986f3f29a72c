"""One search of the whole table, for all the folds that leave a few rows out.

Each fold fills and scales the columns a little differently. So the search only draws up a short
list, whose distances are then measured in the fold's own units. How far those units are from the
search's gives a bound on how near any row off the list can be.
"""

from functools import cached_property

import numpy as np

from tenfold.evaluation.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.base import Work
from tenfold.evaluation.engines.neighbours.search import LARGEST_VALUE, Index, lengths
from tenfold.evaluation.engines.neighbours.votes import Neighbours, uses_tree
from tenfold.evaluation.engines.shortcuts.base import Answer, Models, Route
from tenfold.evaluation.engines.shortcuts.blocks import (
    Block,
    FoldSize,
    Side,
    block_size,
    chunks_of,
    is_among,
)
from tenfold.evaluation.engines.shortcuts.certainty import ROUNDING
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.spread import ColumnSums, Scaling

MOST_TEST_ROWS = 64
SPARE = 10


class WholeTableRoute(Route):
    def __init__(
        self,
        work: Work,
        size: FoldSize,
        models: Models,
        design: Design,
        power: float,
        seconds_per_fold: float,
    ) -> None:
        self._work, self._models, self._design, self._power = work, models, design, power
        largest = max(estimator.n_neighbors for estimator in models.values())
        self._count = largest + largest // 4 + SPARE + 2 * int(size.test)
        self.block_size = block_size(work, size, len(models), 8 * size.test * self._count)
        self.seconds_per_fold = seconds_per_fold

    def answer(self, block: Block) -> list[Answer]:
        if self._search is None:
            return []
        data, test, fills = self._work.data, block.test, self._design.fills(block)
        scaling = Scaling.of(self._design, self._sums.spread(block, fills))
        neighbours = self._neighbours(test, fills, scaling, *self._search)
        train_sizes = len(data) - test.sizes
        answers = []
        for candidate, estimator in self._models.items():
            if estimator.n_neighbors <= train_sizes.max():
                by_tree = uses_tree(estimator, train_sizes.min(), self._design.width)
                vote = neighbours.vote(candidate, estimator, by_tree, data)
                sure = scaling.sure & vote.sure_folds(test, data)
                answers.append(
                    Answer(candidate, [test.predictions(vote.predicted, vote.proba)], sure)
                )
        return answers

    @cached_property
    def _sums(self) -> ColumnSums:
        return ColumnSums(self._design)

    @cached_property
    def _values(self) -> Floats:
        return np.ascontiguousarray(self._design.read(np.arange(self._design.n_rows)).T)

    @cached_property
    def _search(self) -> tuple[Index, Floats, Floats] | None:
        """An index in the units of a typical fold, with that fold's fills and factors."""
        design, last = self._design, self._work.folds.count - 1
        sample = Block(self._work, np.unique(np.linspace(0, last, 5).astype(np.int64)))
        fills = design.fills(sample)
        factors = Scaling.of(design, self._sums.spread(sample, fills)).factor
        fill, factor = np.median(fills, axis=0), np.median(factors, axis=0)
        factor[factor == 0] = 1.0
        points = self._points(np.arange(design.n_rows), fill, factor)
        if not abs(points).max() <= LARGEST_VALUE:
            return None
        return Index(points, self._power, self._work.threads), fill, factor

    def _filled(self, rows: Ints, fills: Floats) -> Floats:
        return self._design.filled(self._values[rows], fills)

    def _points(self, rows: Ints, fill: Floats, factor: Floats) -> Floats:
        return (self._filled(rows, fill) - self._design.origin) * factor

    def _neighbours(
        self,
        test: Side,
        fills: Floats,
        scaling: Scaling,
        index: Index,
        fill: Floats,
        factor: Floats,
    ) -> Neighbours:
        design, power, owners = self._design, self._power, test.owners
        asked, back = np.unique(test.rows, return_inverse=True)
        queries = self._points(asked, fill, factor)
        found, beyond = index.nearest(queries, self._count)
        beyond -= 2 * ROUNDING * lengths(queries, power)
        found, beyond = found[back], beyond[back]
        if len(design.gaps):
            beyond -= lengths((fills - fill) * factor[design.gaps], power)[owners]
        beyond *= (scaling.factor / factor).min(axis=1)[owners]

        own = self._filled(test.rows, fills[owners])
        distances = np.empty(found.shape)
        for chunk in chunks_of(len(found), found.shape[1] * design.width):
            differences = self._filled(found[chunk], fills[owners[chunk], None])
            differences -= own[chunk, None]
            differences *= scaling.factor[owners[chunk], None]
            distances[chunk] = lengths(differences, power)
        distances[_are_tested(test, found, design.n_rows)] = np.inf
        return Neighbours.in_order(
            self._work.data.y[found],
            distances,
            beyond=beyond,
            size=lengths((own - scaling.shift[owners]) * scaling.factor[owners], power),
            scale_error=scaling.error[owners],
            width=design.width,
            power=power,
        )


def _are_tested(test: Side, found: Ints, n_rows: int) -> Bools:
    """Whether each of a row's neighbours is held out with it."""
    if len(test.rows) == len(test.folds):
        return np.equal(found, test.rows[:, None])
    shifts = test.owners * n_rows
    held, asked = np.sort(test.rows + shifts), found + shifts[:, None]
    return is_among(asked, held)
