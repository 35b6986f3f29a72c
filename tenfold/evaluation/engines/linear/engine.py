"""Which linear models are served, and by which routes."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.linear import costs
from tenfold.evaluation.engines.linear.routes import FeaturesRoute, SumsRoute, UpdateRoute
from tenfold.evaluation.engines.linear.spectrum import MOST_COLUMNS
from tenfold.evaluation.engines.linear.table import Table
from tenfold.evaluation.engines.linear.updates import MOST_ROWS
from tenfold.evaluation.engines.shortcuts.base import Models, Route, Shortcut
from tenfold.evaluation.engines.shortcuts.blocks import FoldSize, block_size
from tenfold.evaluation.engines.shortcuts.recipes import design_of

DIRECT_SOLVERS = ("auto", "cholesky", "svd")
"""The others stop short of the solution, at a point that only running them would find."""
UPDATES_FROM_FOLDS = 16


class LinearEngine(Shortcut):
    name = "linear"
    estimators = ("LinearRegression", "Ridge")

    def shared_by(self, estimator: Any) -> bool | None:
        alpha = getattr(estimator, "alpha", 0.0)
        direct = getattr(estimator, "solver", "auto") in DIRECT_SOLVERS and not estimator.positive
        is_served = direct and isinstance(alpha, int | float) and isfinite(alpha)
        return bool(estimator.fit_intercept) if is_served else None

    def routes(self, work: RunContext, size: FoldSize, models: Models) -> list[Route]:
        data, (first, estimator) = work.data, next(iter(models.items()))
        design = design_of(first.spec.preprocess, data)
        width = design.width if design else len(data.features)
        refitting = len(models) * costs.refitting(size, width)
        routes: list[Route] = []
        # Without an intercept to absorb it, the scaler's centring changes the model.
        if design and (estimator.fit_intercept or not design.centred.any()):
            table = Table(design, data.y, data.fit_weight, estimator.fit_intercept, work.threads)
            routes += _table_routes(work, size, models, table, refitting)
        seconds = costs.by_features(size, width)
        if seconds < refitting and min(width, size.train) <= MOST_COLUMNS:
            routes.append(FeaturesRoute(work, models, seconds))
        return routes


def _table_routes(
    work: RunContext, size: FoldSize, models: Models, table: Table, refitting: float
) -> Iterator[Route]:
    width, count = table.width, len(models)
    if table.design.width > MOST_COLUMNS:
        return
    factoring_pays = costs.factoring(width) < refitting
    # On a wide table each row has a leverage close to 1, which few updates survive.
    if _can_update(work, size, table) and (factoring_pays or width < size.train):
        folds = block_size(work, size, count, 8 * size.test * width)
        yield UpdateRoute(table, models, folds, costs.by_updates(size, width, count))
    if factoring_pays:
        folds = block_size(work, size, count, width * (width + count))
        yield SumsRoute(table, models, folds, costs.by_sums(size, width, count))


def _can_update(work: RunContext, size: FoldSize, table: Table) -> bool:
    leaves_few_out = work.folds.trains_on_rest and size.test <= MOST_ROWS
    needs_only_tests = not work.train_scores and not len(table.design.gaps)
    return leaves_few_out and needs_only_tests and work.folds.count >= UPDATES_FROM_FOLDS
