"""Which linear models are served, and the three strategies that solve them.

Costs are rough seconds on one core. They only choose strategies and size units.
"""

from collections.abc import Sequence
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import PreparedFold, PreparedRows
from tenfold.evaluation.engines.linear.augmented import AugmentedMatrix
from tenfold.evaluation.engines.linear.descent import Descent, descend
from tenfold.evaluation.engines.linear.equations import (
    MOST_COLUMNS,
    NormalEquations,
    Penalty,
    Solution,
    solve,
)
from tenfold.evaluation.engines.linear.updates import MOST_ROWS, FullEquations, HeldOutRows
from tenfold.evaluation.engines.shortcuts.base import (
    BlockResult,
    FittedStrategy,
    Models,
    ShortcutEngine,
    Strategy,
    Workload,
)
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldRows, FoldSize
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix
from tenfold.evaluation.engines.shortcuts.moments import ColumnSums
from tenfold.evaluation.estimators import traits

DIRECT_SOLVERS = ("auto", "cholesky", "svd")
"""The others stop short of the solution, at a point that only running them would find."""
UPDATES_FROM_FOLDS = 16
DESCENT_FROM_ROWS_PER_COLUMN = 4
"""With fewer, a sweep over the rows costs less than our three over their products."""


class LinearEngine(ShortcutEngine):
    name = "linear"
    estimators = traits.LINEAR_REGRESSORS

    def shared_by(self, estimator: Any) -> tuple[bool, bool] | None:
        if _descends(estimator):
            return (bool(estimator.fit_intercept), True) if Descent.serves(estimator) else None
        alpha = getattr(estimator, "alpha", 0.0)
        direct = getattr(estimator, "solver", "auto") in DIRECT_SOLVERS and not estimator.positive
        is_served = direct and isinstance(alpha, int | float) and isfinite(alpha)
        return (bool(estimator.fit_intercept), False) if is_served else None

    def strategies(self, workload: Workload) -> list[Strategy]:
        if _descends(workload.first):
            return _descent_strategies(workload)
        context, size, width = workload.context, workload.size, workload.width
        refitting = len(workload.models) * _refit_seconds(size, width)
        strategies: list[Strategy] = []
        if table := _whole_table(workload):
            factoring_pays = _factoring_seconds(table.width) < refitting
            # On a wide table each row has a leverage close to 1, which few updates survive.
            if _can_update(context, size, table) and (factoring_pays or table.width < size.train):
                strategies.append(UpdateStrategy(workload, table))
            if factoring_pays:
                strategies.append(SumsStrategy(workload, table, _factoring_seconds(table.width)))
        rank = min(width, size.train)
        finding_a_basis = 3e-10 * width * size.train**2 if width > size.train else 0.0
        seconds = _refit_seconds(size, width) + finding_a_basis + _factoring_seconds(rank)
        if seconds < refitting and rank <= MOST_COLUMNS:
            strategies.append(FeaturesStrategy(workload, seconds))
        return strategies


def _descends(estimator: Any) -> bool:
    return hasattr(estimator, "l1_ratio")


def _descent_strategies(workload: Workload) -> list[Strategy]:
    size, width, count = workload.size, workload.width, len(workload.models)
    if width > min(MOST_COLUMNS, size.train / DESCENT_FROM_ROWS_PER_COLUMN):
        return []
    refitting = count * (1e-3 + size.train * width * 1e-8)
    descending = count * (1e-4 + 1e-8 * width**2) + 3e-8 * width**2
    strategies: list[Strategy] = []
    if (table := _whole_table(workload)) and table.design.order is not None:
        strategies.append(SumsStrategy(workload, table, descending, table.design.order))
    strategies.append(FeaturesStrategy(workload, _refit_seconds(size, width) + descending))
    return [each for each in strategies if each.seconds_per_fold < refitting]


def _whole_table(workload: Workload) -> AugmentedMatrix | None:
    context, design, has_intercept = workload.context, workload.design, workload.first.fit_intercept
    # Without an intercept to absorb it, the scaler's centring changes the model.
    if not design or design.width > MOST_COLUMNS or (design.centred.any() and not has_intercept):
        return None
    data = context.data
    return AugmentedMatrix(design, data.y, data.fit_weight, has_intercept, context.threads)


def _can_update(context: RunContext, size: FoldSize, table: AugmentedMatrix) -> bool:
    leaves_few_out = context.folds.trains_on_rest and size.test <= MOST_ROWS
    needs_only_tests = not context.train_scores and not len(table.design.imputed)
    return leaves_few_out and needs_only_tests and context.folds.count >= UPDATES_FROM_FOLDS


def _refit_seconds(size: FoldSize, width: int) -> float:
    return 1e-3 + size.train * width * (1e-8 + 3e-11 * min(size.train, width))


def _factoring_seconds(width: float) -> float:
    return 3e-5 + 1e-7 * width**2 + 1.5e-10 * width**3


class Penalties:
    """The models' distinct penalties. Each is solved once, so models that share one tie exactly."""

    def __init__(self, models: Models) -> None:
        penalties = {candidate: _penalty(estimator) for candidate, estimator in models.items()}
        self.distinct: list[Any] = list(dict.fromkeys(penalties.values()))
        positions = {penalty: at for at, penalty in enumerate(self.distinct)}
        self._positions = {each: positions[penalty] for each, penalty in penalties.items()}

    def solve(self, equations: NormalEquations, order: Ints | None = None) -> Solution:
        """`order` lists the columns as a refit gets them, if that is not as they stand."""
        if isinstance(self.distinct[0], Penalty):
            return solve(equations, self.distinct)
        as_given = np.arange(equations.table.design.width)
        return descend(equations, self.distinct, as_given if order is None else order)

    def results(
        self,
        block: Block,
        solved: Sequence[tuple[Floats, Bools]],
        warned: Sequence[Sequence[Sequence[str]]] = (),
    ) -> list[BlockResult]:
        """From each scored side's predictions and reliable folds, both by penalty."""
        reliable = np.logical_and.reduce([each for _, each in solved])
        sides = list(zip(block.scored, (predicted for predicted, _ in solved), strict=True))
        return [
            BlockResult(
                each,
                [rows.predictions(y[at]) for rows, y in sides],
                reliable[at],
                warned[at] if warned else (),
            )
            for each, at in self._positions.items()
        ]


def _penalty(estimator: Any) -> Penalty | Descent:
    if _descends(estimator):
        return Descent.of(estimator)
    if hasattr(estimator, "alpha"):
        return Penalty(float(estimator.alpha))
    return Penalty(0.0, float(estimator.tol) * float(estimator.tol))


class UpdateStrategy(Strategy):
    """One factorisation for all the folds."""

    def __init__(self, workload: Workload, table: AugmentedMatrix) -> None:
        test, width = workload.size.test, table.width
        seconds = len(workload.models) * (test * width * 4e-8 + width**2 * 5e-10)
        super().__init__(workload, seconds, workload.block_size(8 * test * width))
        self._table, self._penalties = table, Penalties(self.models)
        self._sums = ColumnSums(table.design)

    def predict(self, block: Block) -> list[BlockResult]:
        full, design = self._full.equations, self._table.design
        variance_ratio, scaled = np.ones((len(block.folds), design.width)), full.scaling.reliable
        if design.scaled.any():
            scaling = self._sums.scaling(block, design.medians(block))
            variance_ratio = np.where(design.scaled, full.scaling.factor / scaling.factor, 1.0) ** 2
            scaled = scaled & scaling.reliable & np.isfinite(variance_ratio).all(axis=1)
        held_out = HeldOutRows(self._full, block.test, variance_ratio)
        predicted, reliable = zip(*map(held_out.predict, self._penalties.distinct), strict=True)
        return self._penalties.results(block, [(np.array(predicted), np.array(reliable) & scaled)])

    @cached_property
    def _full(self) -> FullEquations:
        return FullEquations(NormalEquations.of_products(self._table, self._table.total))


class SumsStrategy(Strategy):
    """Solves each fold from the whole table's sums less those of its test rows."""

    def __init__(
        self,
        workload: Workload,
        table: AugmentedMatrix,
        solving_seconds: float,
        order: Ints | None = None,
    ) -> None:
        width, count = table.width, len(workload.models)
        summing = workload.size.listed * width * (3e-9 + (width + count) * 4e-11)
        block_size = workload.block_size(width * (width + count))
        super().__init__(workload, solving_seconds + summing, block_size)
        self._table, self._penalties, self._order = table, Penalties(self.models), order

    def predict(self, block: Block) -> list[BlockResult]:
        table = self._table
        test = table.products(block.test)
        if block.context.folds.trains_on_rest:
            summed = test.sum(axis=1, keepdims=True) if _is_partition(block) else table.total
            train = summed - test
        else:
            summed = train = table.products(block.train)
        equations = NormalEquations(table, train, summed, table.design.medians(block))
        solution = self._penalties.solve(equations, self._order)
        sides = zip(block.scored, (test[0], train[0]), strict=False)
        solved = [solution.predict(*side) for side in sides]
        return self._penalties.results(block, solved, solution.warnings)


def _is_partition(block: Block) -> bool:
    rows, count = block.test.rows, len(block.context.data)
    return len(rows) == count and bool(np.bincount(rows, minlength=count).all())


class FeaturesStrategy(FittedStrategy):
    """Solves each fold from the sums of the features that its own preprocessing makes."""

    def __init__(self, workload: Workload, seconds_per_fold: float) -> None:
        super().__init__(workload, seconds_per_fold)
        self._penalties = Penalties(self.models)
        self._has_intercept = workload.first.fit_intercept
        self._descends = _descends(workload.first)

    def predict_fold(self, block: Block, fold: PreparedFold) -> list[BlockResult]:
        count, width = fold.train.features.shape
        if min(count, width) > MOST_COLUMNS or (self._descends and width > count):
            return []
        sides = [fold.train, *fold.scored]
        table, ends = self._table_of(sides), np.cumsum([len(each.rows) for each in sides])
        train, *scored = map(FoldRows.of_one_fold, np.split(np.arange(ends[-1]), ends[:-1]))
        solution = self._penalties.solve(NormalEquations.of_products(table, table.products(train)))
        solved = [solution.predict(each, table.products(each)[0]) for each in scored]
        return self._penalties.results(block, solved, solution.warnings)

    def _table_of(self, sides: Sequence[PreparedRows]) -> AugmentedMatrix:
        """Their rows end to end. The first are those of the fit."""
        data, rows = self.data, np.concatenate([each.rows for each in sides])
        columns = np.hstack([each.features.T for each in sides])
        if len(columns) > len(sides[0].rows):
            # The solution lies in the span of the training rows, so we need only a basis of that.
            columns = np.linalg.qr(sides[0].features.T)[0].T @ columns
        untouched = np.zeros(len(columns), dtype=np.bool_)
        lines = list(np.ascontiguousarray(columns))
        design = DesignMatrix(len(rows), lines, [], untouched, untouched, imputed=rows[:0])
        weight = None if data.fit_weight is None else data.fit_weight[rows]
        y = data.y[rows]
        return AugmentedMatrix(design, y, weight, self._has_intercept, self.context.threads)
