"""Which neighbour models are served, and the two strategies that search for them."""

from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.fitting import PreparedFold
from tenfold.evaluation.engines.neighbours.search import (
    LARGEST_VALUE,
    NeighbourIndex,
    norms,
    uses_brute_force,
)
from tenfold.evaluation.engines.neighbours.votes import NeighbourLists, Vote, uses_tree
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.shortcuts.base import (
    BlockResult,
    FittedStrategy,
    ShortcutEngine,
    Strategy,
    Workload,
)
from tenfold.evaluation.engines.shortcuts.blocks import (
    Block,
    FoldRows,
    chunks_of,
    is_among,
    spaced_folds,
)
from tenfold.evaluation.engines.shortcuts.matched_preprocessing import DesignMatrix
from tenfold.evaluation.engines.shortcuts.moments import ColumnSums, Scaling
from tenfold.evaluation.engines.shortcuts.rounding import ROUNDING

POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1, "chebyshev": inf}
LARGEST_POWER = 4
WHOLE_TABLE_FROM_PARTS = 25
"""With larger test folds, each fold's scaling strays too far from the whole table's."""
MOST_TEST_ROWS = 64
MOST_LISTED = 10_000_000
"""Neighbours of one fold's rows that can be held at once."""
SPARE = 4
"""Neighbours listed past the largest k, to see who ties for the last place."""

SHORT_LIST_SPARE = 10


class NeighboursEngine(ShortcutEngine):
    name = "neighbours"
    estimators = ("KNeighborsClassifier", "KNeighborsRegressor")

    def shared_by(self, estimator: Any) -> float | None:
        """The power of its Minkowski distance."""
        if estimator.metric_params or estimator.n_neighbors is None or callable(estimator.weights):
            return None
        if estimator.metric != "minkowski":
            return POWERS.get(estimator.metric)
        power: float | None = estimator.p
        return power if power and (1 <= power <= LARGEST_POWER or power == inf) else None

    def strategies(self, workload: Workload) -> list[Strategy]:
        context, size, models = workload.context, workload.size, workload.models
        power = self.shared_by(workload.first)
        largest = max(each.n_neighbors for each in models.values())
        too_many = largest * size.predicted > MOST_LISTED
        if power is None or context.data.weight is not None or too_many:
            return []
        design, width = workload.design, workload.width
        brute_force = uses_brute_force(power, size.train, width)
        compared = size.train if brute_force else min(size.train, 250 * 2 ** min(width, 20)) * 4
        seconds_per_row = compared * (1 + width / 30) * 1e-9 + largest * len(models) * 1e-7
        seconds = size.predicted * seconds_per_row
        few = max(2, min(MOST_TEST_ROWS, len(context.data) / WHOLE_TABLE_FROM_PARTS))
        leaves_few_out = context.folds.trains_on_rest and size.test <= few
        if design and leaves_few_out and not context.train_scores:
            return [WholeTableStrategy(workload, design, power, seconds)]
        if len(models) > 1 or (brute_force and design):
            return [EachFoldStrategy(workload, power, seconds + 1e-3 + 2e-8 * size.train * width)]
        return []


class EachFoldStrategy(FittedStrategy):
    """One search on each fold, for every k."""

    def __init__(self, workload: Workload, power: float, seconds_per_fold: float) -> None:
        super().__init__(workload, seconds_per_fold)
        self._power = power

    def predict_fold(self, block: Block, fold: PreparedFold) -> list[BlockResult]:
        data, points = self.data, np.ascontiguousarray(fold.train.features)
        models = {
            one: model for one, model in self.models.items() if model.n_neighbors <= len(points)
        }
        queries = [np.ascontiguousarray(side.features) for side in fold.scored]
        if not models or max(abs(each).max() for each in (points, *queries)) > LARGEST_VALUE:
            return []
        count = max(model.n_neighbors for model in models.values()) + SPARE
        index = NeighbourIndex(points, self._power, self.context.threads)
        found = [self._neighbours(index, points, each, count, fold) for each in queries]
        results = []
        for candidate, estimator in models.items():
            by_tree = uses_tree(estimator, *points.shape)
            votes = [each.vote(candidate, estimator, by_tree, data) for each in found]
            tied = not all(vote.reliable.all() for vote in votes)
            if tied and by_tree and estimator.weights != "distance":
                self._refit_tied_rows(candidate, fold, queries, votes)
            pairs = list(zip(block.scored, votes, strict=True))
            sides = [side.predictions(vote.predicted, vote.proba) for side, vote in pairs]
            reliable = np.all([vote.reliable_folds(side, data) for side, vote in pairs], axis=0)
            results.append(BlockResult(candidate, sides, reliable))
        return results

    def _neighbours(
        self, index: NeighbourIndex, points: Floats, queries: Floats, count: int, fold: PreparedFold
    ) -> NeighbourLists:
        found, lower_bound = index.nearest(queries, count)
        distances = np.empty(found.shape)
        for chunk in chunks_of(len(found), found.shape[1] * points.shape[1]):
            distances[chunk] = norms(points[found[chunk]] - queries[chunk, None], self._power)
        return NeighbourLists.in_order(
            self.data.y[fold.train.rows[found]],
            distances,
            lower_bound=lower_bound,
            size=norms(queries, self._power),
            scale_error=np.zeros(len(queries)),
            width=points.shape[1],
            power=self._power,
        )

    def _refit_tied_rows(
        self, candidate: Candidate, fold: PreparedFold, queries: list[Floats], votes: list[Vote]
    ) -> None:
        """Predict tied rows with scikit-learn's tree, whose ties do not depend on other rows."""
        model = fold.fit(QuickLearner(candidate.spec, self.data, self.context.seed))
        for features, vote in zip(queries, votes, strict=True):
            if (tied := ~vote.reliable).any():
                refit = model.predict_preprocessed(features[tied])
                vote.predicted[tied] = refit.predicted
                vote.error[tied], vote.reliable[tied] = 0.0, True
                if vote.proba is not None:
                    vote.proba[tied] = refit.proba


class WholeTableStrategy(Strategy):
    """One search of the whole table, for all the folds that leave a few rows out.

    Each fold imputes and scales a little differently. So the search only makes a short list, whose
    distances are then measured in the fold's own units. How far those units are from the search's
    bounds how near any row off the list can be.
    """

    def __init__(
        self, workload: Workload, design: DesignMatrix, power: float, seconds: float
    ) -> None:
        self._design, self._power, self._sums = design, power, ColumnSums(design)
        largest = max(each.n_neighbors for each in workload.models.values())
        test = workload.size.test
        self._count = largest + largest // 4 + SHORT_LIST_SPARE + 2 * int(test)
        super().__init__(workload, seconds, workload.block_size(8 * test * self._count))

    def predict(self, block: Block) -> list[BlockResult]:
        if not self._is_searchable:
            return []
        data, test = self.data, block.test
        neighbours, scaled = self.neighbours(block)
        train_sizes = len(data) - test.sizes
        results = []
        for candidate, estimator in self.models.items():
            if estimator.n_neighbors <= train_sizes.max():
                by_tree = uses_tree(estimator, train_sizes.min(), self._design.width)
                vote = neighbours.vote(candidate, estimator, by_tree, data)
                reliable = scaled & vote.reliable_folds(test, data)
                predictions = test.predictions(vote.predicted, vote.proba)
                results.append(BlockResult(candidate, [predictions], reliable))
        return results

    def neighbours(self, block: Block) -> tuple[NeighbourLists, Bools]:
        """Each test row's neighbours; and for each fold, whether its scaling is reliable."""
        design, test, fold_of = self._design, block.test, block.test.fold_of
        medians, scaling = self._preprocessing(block)
        found, lower_bound = self._short_list(test, medians, scaling)
        own = design.filled(self._values[test.rows], medians[fold_of])
        distances = np.empty(found.shape)
        for chunk in chunks_of(len(found), found.shape[1] * design.width):
            differences = design.filled(self._values[found[chunk]], medians[fold_of[chunk], None])
            differences -= own[chunk, None]
            differences *= scaling.factor[fold_of[chunk], None]
            distances[chunk] = norms(differences, self._power)
        distances[_are_tested(test, found, design.n_rows)] = np.inf
        neighbours = NeighbourLists.in_order(
            self.data.y[found],
            distances,
            lower_bound=lower_bound,
            size=norms((own - scaling.shift[fold_of]) * scaling.factor[fold_of], self._power),
            scale_error=scaling.error[fold_of],
            width=design.width,
            power=self._power,
        )
        return neighbours, scaling.reliable

    def _short_list(self, test: FoldRows, medians: Floats, scaling: Scaling) -> tuple[Ints, Floats]:
        """Rows near each test row, and a lower bound, in its fold's units, for all other rows."""
        (median, factor), imputed = self._typical, self._design.imputed
        asked, back = np.unique(test.rows, return_inverse=True)
        found, lower_bound = self._index.nearest(self._points[asked], self._count)
        lower_bound = (lower_bound - 2 * ROUNDING * norms(self._points[asked], self._power))[back]
        if len(imputed):
            lower_bound -= norms((medians - median) * factor[imputed], self._power)[test.fold_of]
        lower_bound *= (scaling.factor / factor).min(axis=1)[test.fold_of]
        return found[back], lower_bound

    def _preprocessing(self, block: Block) -> tuple[Floats, Scaling]:
        medians = self._design.medians(block)
        return medians, self._sums.scaling(block, medians)

    @cached_property
    def _values(self) -> Floats:
        return np.ascontiguousarray(self._design.read(np.arange(self._design.n_rows)).T)

    @cached_property
    def _typical(self) -> tuple[Floats, Floats]:
        """A typical fold's medians and factors, which set the search's units."""
        medians, scaling = self._preprocessing(Block(self.context, spaced_folds(self.context, 5)))
        factor = np.median(scaling.factor, axis=0)
        return np.median(medians, axis=0), np.where(factor == 0, 1.0, factor)

    @cached_property
    def _points(self) -> Floats:
        median, factor = self._typical
        return (self._design.filled(self._values.copy(), median) - self._design.origin) * factor

    @cached_property
    def _is_searchable(self) -> bool:
        return bool(abs(self._points).max() <= LARGEST_VALUE)

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self._points, self._power, self.context.threads)


def _are_tested(test: FoldRows, found: Ints, n_rows: int) -> Bools:
    """Whether each of a row's neighbours is held out with it."""
    if len(test.rows) == len(test.folds):
        return np.equal(found, test.rows[:, None])
    shifts = test.fold_of * n_rows
    held, asked = np.sort(test.rows + shifts), found + shifts[:, None]
    return is_among(asked, held)
