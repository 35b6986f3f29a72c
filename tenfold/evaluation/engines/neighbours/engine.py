"""Which neighbour models are served, and by which route."""

from math import inf
from typing import Any

from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.neighbours.each_fold import EachFoldRoute
from tenfold.evaluation.engines.neighbours.search import scans
from tenfold.evaluation.engines.neighbours.whole_table import MOST_TEST_ROWS, WholeTableRoute
from tenfold.evaluation.engines.shortcuts.base import Models, Route, Shortcut
from tenfold.evaluation.engines.shortcuts.blocks import FoldSize
from tenfold.evaluation.engines.shortcuts.recipes import design_of

POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1, "chebyshev": inf}
LARGEST_POWER = 4
WHOLE_TABLE_FROM_PARTS = 25
"""With larger test folds, each fold's scaling strays too far from the whole table's."""
MOST_LISTED = 10_000_000
"""Neighbours of one fold's rows that can be held at once."""


class NeighboursEngine(Shortcut):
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

    def routes(self, work: RunContext, size: FoldSize, models: Models) -> list[Route]:
        first, estimator = next(iter(models.items()))
        power = self.shared_by(estimator)
        largest = max(each.n_neighbors for each in models.values())
        if power is None or work.data.weight is not None or largest * size.predicted > MOST_LISTED:
            return []
        design = design_of(first.spec.preprocess, work.data)
        width = design.width if design else len(work.data.features)
        scanned = scans(power, size.train, width)
        compared = size.train if scanned else min(size.train, 250 * 2 ** min(width, 20)) * 4
        seconds_a_row = compared * (1 + width / 30) * 1e-9 + largest * len(models) * 1e-7
        seconds = size.predicted * seconds_a_row
        few = max(2, min(MOST_TEST_ROWS, len(work.data) / WHOLE_TABLE_FROM_PARTS))
        if design and work.folds.trains_on_rest and size.test <= few and not work.train_scores:
            return [WholeTableRoute(work, size, models, design, power, seconds)]
        if len(models) > 1 or (scanned and design):
            return [EachFoldRoute(work, models, power, seconds + 1e-3 + 2e-8 * size.train * width)]
        return []
