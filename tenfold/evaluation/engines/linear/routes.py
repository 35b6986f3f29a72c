"""The three ways in which a block of folds reaches the solvers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import PreparedFold
from tenfold.evaluation.engines.linear.direct import solve
from tenfold.evaluation.engines.linear.equations import Equations
from tenfold.evaluation.engines.linear.spectrum import MOST_COLUMNS, Penalty
from tenfold.evaluation.engines.linear.table import Table
from tenfold.evaluation.engines.linear.updates import Removal, Whole
from tenfold.evaluation.engines.shortcuts.base import Answer, Models, Route
from tenfold.evaluation.engines.shortcuts.blocks import Block, Side
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.fitted import FittedRoute
from tenfold.evaluation.engines.shortcuts.spread import ColumnSums, Scaling

Outcome = tuple[Floats, Bools]
"""For one side of a block: each penalty's predictions, and the folds that it is sure of."""


class Penalties:
    """Each is solved for once, so that models that differ in nothing else tie exactly."""

    def __init__(self, models: Models) -> None:
        penalties = {candidate: _penalty(estimator) for candidate, estimator in models.items()}
        self.distinct = list(dict.fromkeys(penalties.values()))
        lines = {penalty: at for at, penalty in enumerate(self.distinct)}
        self._lines = {candidate: lines[penalty] for candidate, penalty in penalties.items()}

    def answers(self, block: Block, outcomes: Sequence[Outcome]) -> list[Answer]:
        sure = np.logical_and.reduce([each for _, each in outcomes])
        sides = list(zip(block.scored, (predicted for predicted, _ in outcomes), strict=True))
        return [
            Answer(candidate, [side.predictions(lines[at]) for side, lines in sides], sure[at])
            for candidate, at in self._lines.items()
        ]


def _penalty(estimator: Any) -> Penalty:
    if hasattr(estimator, "alpha"):
        return Penalty(float(estimator.alpha))
    return Penalty(0.0, float(estimator.tol) * float(estimator.tol))


class _TableRoute(Route):
    def __init__(self, table: Table, models: Models, block_size: int, seconds: float) -> None:
        self.table, self.penalties = table, Penalties(models)
        self.block_size, self.seconds_per_fold = block_size, seconds


class UpdateRoute(_TableRoute):
    """One factorisation for all the folds."""

    def answer(self, block: Block) -> list[Answer]:
        whole, design = self._whole.equations, self.table.design
        stretch, scaled = np.ones((len(block.folds), design.width)), whole.scaling.sure
        if design.scaled.any():
            scaling = Scaling.of(design, self._sums.spread(block, design.fills(block)))
            stretch = np.where(design.scaled, whole.scaling.factor / scaling.factor, 1.0) ** 2
            scaled = scaled & scaling.sure & np.isfinite(stretch).all(axis=1)
        removal = Removal(self._whole, block.test, stretch)
        predicted, sure = zip(*map(removal.predict, self.penalties.distinct), strict=True)
        return self.penalties.answers(block, [(np.array(predicted), np.array(sure) & scaled)])

    @cached_property
    def _whole(self) -> Whole:
        return Whole(Equations.unfilled(self.table, self.table.total))

    @cached_property
    def _sums(self) -> ColumnSums:
        return ColumnSums(self.table.design)


class SumsRoute(_TableRoute):
    """One factorisation for each fold, of the whole table's sums less those of its test rows."""

    def answer(self, block: Block) -> list[Answer]:
        table = self.table
        test = table.products(block.test)
        if block.work.folds.trains_on_rest:
            summed = test.sum(axis=1, keepdims=True) if _is_partition(block) else table.total
            train = summed - test
        else:
            summed = train = table.products(block.train)
        equations = Equations(table, train, summed, table.design.fills(block))
        solution = solve(equations, self.penalties.distinct)
        sides = zip(block.scored, (test[0], train[0]), strict=False)
        return self.penalties.answers(block, [solution.predict(*side) for side in sides])


def _is_partition(block: Block) -> bool:
    rows, count = block.test.rows, len(block.work.data)
    return len(rows) == count and bool(np.bincount(rows, minlength=count).all())


class FeaturesRoute(FittedRoute):
    """One factorisation for each fold, of the features that its own preprocessing makes."""

    def __init__(self, work: RunContext, models: Models, seconds_per_fold: float) -> None:
        super().__init__(work, models, seconds_per_fold)
        self._penalties = Penalties(models)
        self._has_intercept = next(iter(models.values())).fit_intercept

    def answer_fold(self, block: Block, fold: PreparedFold) -> list[Answer]:
        if min(fold.train.features.shape) > MOST_COLUMNS:
            return []
        table = self._table(fold)
        train, test = (
            Side(block.folds, rows, np.array([0, len(rows)]))
            for rows in np.split(np.arange(len(table.y)), [len(fold.train.rows)])
        )
        products = table.products(train)
        solution = solve(Equations.unfilled(table, products), self._penalties.distinct)
        outcomes = [solution.predict(test, table.products(test)[0])]
        if self.work.train_scores:
            outcomes.append(solution.predict(train, products[0]))
        return self._penalties.answers(block, outcomes)

    def _table(self, fold: PreparedFold) -> Table:
        """The training rows, and then the test rows."""
        data, rows = self.work.data, np.concatenate([fold.train.rows, fold.test.rows])
        columns = np.hstack([fold.train.features.T, fold.test.features.T])
        if len(columns) > len(fold.train.rows):
            # The solution lies in the span of the training rows, so we need only a basis of that.
            columns = np.linalg.qr(fold.train.features.T)[0].T @ columns
        untouched = np.zeros(len(columns), dtype=np.bool_)
        lines = list(np.ascontiguousarray(columns))
        design = Design(len(rows), lines, [], untouched, untouched, gaps=rows[:0])
        weight = None if data.weight is None else data.weight[rows]
        return Table(design, data.y[rows], weight, self._has_intercept, self.work.threads)
