"""One search of the whole table, for all the folds that leave a few rows out.

Each fold fills and scales the columns a little differently. So the search only draws up a short
list, whose distances are then measured in the fold's own units. How far those units are from the
search's gives a bound on how near any row off the list can be.
"""

from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.base import RunContext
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
    spaced_folds,
)
from tenfold.evaluation.engines.shortcuts.certainty import ROUNDING
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.spread import ColumnSums, Scaling

MOST_TEST_ROWS = 64
SPARE = 10


class WholeTableRoute(Route):
    def __init__(
        self,
        work: RunContext,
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
        if not self._is_searchable:
            return []
        data, test = self._work.data, block.test
        neighbours, scaled = self.neighbours(block)
        train_sizes = len(data) - test.sizes
        answers = []
        for candidate, estimator in self._models.items():
            if estimator.n_neighbors <= train_sizes.max():
                by_tree = uses_tree(estimator, train_sizes.min(), self._design.width)
                vote = neighbours.vote(candidate, estimator, by_tree, data)
                sure = scaled & vote.sure_folds(test, data)
                answers.append(
                    Answer(candidate, [test.predictions(vote.predicted, vote.proba)], sure)
                )
        return answers

    def neighbours(self, block: Block) -> tuple[Neighbours, Bools]:
        """Of each test row; and for each fold, whether its scaling is sure."""
        design, test, owners = self._design, block.test, block.test.owners
        fills, scaling = self._preprocessing(block)
        found, beyond = self._short_list(test, fills, scaling)
        own = design.filled(self._values[test.rows], fills[owners])
        distances = np.empty(found.shape)
        for chunk in chunks_of(len(found), found.shape[1] * design.width):
            differences = design.filled(self._values[found[chunk]], fills[owners[chunk], None])
            differences -= own[chunk, None]
            differences *= scaling.factor[owners[chunk], None]
            distances[chunk] = lengths(differences, self._power)
        distances[_are_tested(test, found, design.n_rows)] = np.inf
        neighbours = Neighbours.in_order(
            self._work.data.y[found],
            distances,
            beyond=beyond,
            size=lengths((own - scaling.shift[owners]) * scaling.factor[owners], self._power),
            scale_error=scaling.error[owners],
            width=design.width,
            power=self._power,
        )
        return neighbours, scaling.sure

    def _short_list(self, test: Side, fills: Floats, scaling: Scaling) -> tuple[Ints, Floats]:
        """Rows near each test row, and a distance in its fold's units that no other is within."""
        (fill, factor), gaps = self._typical, self._design.gaps
        asked, back = np.unique(test.rows, return_inverse=True)
        found, beyond = self._index.nearest(self._points[asked], self._count)
        beyond = (beyond - 2 * ROUNDING * lengths(self._points[asked], self._power))[back]
        if len(gaps):
            beyond -= lengths((fills - fill) * factor[gaps], self._power)[test.owners]
        beyond *= (scaling.factor / factor).min(axis=1)[test.owners]
        return found[back], beyond

    def _preprocessing(self, block: Block) -> tuple[Floats, Scaling]:
        fills = self._design.fills(block)
        return fills, Scaling.of(self._design, self._sums.spread(block, fills))

    @cached_property
    def _sums(self) -> ColumnSums:
        return ColumnSums(self._design)

    @cached_property
    def _values(self) -> Floats:
        return np.ascontiguousarray(self._design.read(np.arange(self._design.n_rows)).T)

    @cached_property
    def _typical(self) -> tuple[Floats, Floats]:
        """A typical fold's fills and factors, which set the search's units."""
        fills, scaling = self._preprocessing(Block(self._work, spaced_folds(self._work, 5)))
        factor = np.median(scaling.factor, axis=0)
        return np.median(fills, axis=0), np.where(factor == 0, 1.0, factor)

    @cached_property
    def _points(self) -> Floats:
        fill, factor = self._typical
        return (self._design.filled(self._values.copy(), fill) - self._design.origin) * factor

    @cached_property
    def _is_searchable(self) -> bool:
        return bool(abs(self._points).max() <= LARGEST_VALUE)

    @cached_property
    def _index(self) -> Index:
        return Index(self._points, self._power, self._work.threads)


def _are_tested(test: Side, found: Ints, n_rows: int) -> Bools:
    """Whether each of a row's neighbours is held out with it."""
    if len(test.rows) == len(test.folds):
        return np.equal(found, test.rows[:, None])
    shifts = test.owners * n_rows
    held, asked = np.sort(test.rows + shifts), found + shifts[:, None]
    return is_among(asked, held)
