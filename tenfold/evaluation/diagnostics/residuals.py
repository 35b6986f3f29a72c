"""The errors of a regression."""

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.spec.diagnostics import Histogram, ResidualPoints, Residuals, ResidualTrend

QUANTILES = (0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1)
HISTOGRAM_BINS = 40
TREND_BINS = 10
RANDOM_POINTS = 980
LARGEST_POINTS = 20
LARGEST_SQUARABLE = 1e150


def _histogram(errors: Floats, weight: Floats) -> Histogram:
    edges = np.unique(np.linspace(errors.min(), errors.max(), HISTOGRAM_BINS + 1))
    edges = edges.repeat(2) if len(edges) == 1 else edges
    support = np.bincount(np.searchsorted(edges[1:-1], errors, "right"), weight, len(edges) - 1)
    return Histogram(edges=edges.tolist(), support=support.tolist())


def _trend(errors: Floats, predicted: Floats, shares: Floats) -> ResidualTrend:
    edges = np.sort(predicted)[np.arange(1, TREND_BINS) * len(predicted) // TREND_BINS]
    bins = np.searchsorted(edges, predicted, "right")
    support = np.bincount(bins, shares)
    centre, mean, square = (
        np.bincount(bins, shares * values)[support > 0] / support[support > 0]
        for values in (predicted, errors, np.square(errors))
    )
    return ResidualTrend(
        predicted=centre.tolist(), mean=mean.tolist(), rmse=np.sqrt(square).tolist()
    )


def _plotted(errors: Floats) -> Ints:
    if len(errors) <= RANDOM_POINTS + LARGEST_POINTS:
        return np.arange(len(errors))
    largest = np.argpartition(np.abs(errors), -LARGEST_POINTS)[-LARGEST_POINTS:]
    drawn = np.random.default_rng(0).choice(len(errors), RANDOM_POINTS, replace=False)
    return np.union1d(largest, drawn)


def residuals_of(held_out: HeldOut) -> tuple[Residuals | None, int]:
    """Of the rows that have weight; and how many residuals are left out as not finite."""
    truth = held_out.truth
    errors = truth.actual - held_out.predicted
    weight = np.ones(len(errors)) if truth.weight is None else truth.weight
    finite = np.abs(errors) < LARGEST_SQUARABLE
    kept, left_out = np.flatnonzero(finite & (weight > 0)), int((~finite).sum())
    if not len(kept):
        return None, left_out
    errors, weight = errors[kept], weight[kept]
    shares = weight / weight.sum()
    mean, plotted = shares @ errors, kept[_plotted(errors)]
    by_weight = None if truth.weight is None else weight
    quantiles = np.quantile(errors, QUANTILES, weights=by_weight, method="inverted_cdf")
    residuals = Residuals(
        mean=mean,
        std=np.sqrt(shares @ np.square(errors - mean)),
        quantiles=dict(zip(map(str, QUANTILES), quantiles.tolist(), strict=True)),
        histogram=_histogram(errors, weight),
        trend=_trend(errors, held_out.predicted[kept], shares),
        points=ResidualPoints(
            row=truth.data.rows[truth.rows[plotted]].tolist(),
            actual=truth.actual[plotted].tolist(),
            predicted=held_out.predicted[plotted].tolist(),
        ),
    )
    return residuals, left_out
