"""Which linear models are served, and by which routes."""

from math import isfinite
from typing import Any

from tenfold.evaluation.engines.base import Work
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

    def routes(self, work: Work, size: FoldSize, models: Models) -> list[Route]:
        data, (first, estimator) = work.data, next(iter(models.items()))
        design = design_of(first.spec.preprocess, data)
        width = design.width if design else len(data.features)
        refitting = len(models) * _refit_seconds(size.train, width)
        routes: list[Route] = []
        # Without an intercept to absorb it, the scaler's centring changes the model.
        if (
            design
            and width <= MOST_COLUMNS
            and (estimator.fit_intercept or not design.centred.any())
        ):
            table = Table(design, data.y, data.weight, estimator.fit_intercept, work.threads)
            routes += _table_routes(work, size, models, table, refitting)
        seconds = _refit_seconds(size.train, width) + _factoring_seconds(min(width, size.train))
        if width > size.train:
            seconds += 3e-10 * width * size.train**2
        if seconds < refitting and min(width, size.train) <= MOST_COLUMNS:
            routes.append(FeaturesRoute(work, models, seconds))
        return routes


def _table_routes(
    work: Work, size: FoldSize, models: Models, table: Table, refitting: float
) -> list[Route]:
    width, count, routes = table.width, len(models), list[Route]()
    factoring = _factoring_seconds(width)
    leaves_few_out = work.folds.trains_on_rest and size.test <= MOST_ROWS
    needs_only_tests = not work.train_scores and not len(table.design.gaps)
    is_solvable = factoring < refitting or width < size.train
    if (
        leaves_few_out
        and needs_only_tests
        and is_solvable
        and work.folds.count >= UPDATES_FROM_FOLDS
    ):
        seconds = count * (size.test * width * 4e-8 + width**2 * 3e-10)
        folds = block_size(work, size, count, 8 * size.test * width)
        routes.append(UpdateRoute(table, models, folds, seconds))
    if factoring < refitting:
        seconds = factoring + size.listed * width * (3e-9 + (width + count) * 4e-11)
        folds = block_size(work, size, count, width * (width + count))
        routes.append(SumsRoute(table, models, folds, seconds))
    return routes


def _factoring_seconds(width: float) -> float:
    return 3e-5 + 1e-7 * width**2 + 1.5e-10 * width**3


def _refit_seconds(rows: float, width: float) -> float:
    return 1e-3 + rows * width * (1e-8 + 3e-11 * min(rows, width))
