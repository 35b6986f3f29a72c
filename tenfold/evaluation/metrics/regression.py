"""Metrics of a numeric target."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.base import (
    STEADY_RATIO_ROWS,
    Metric,
    cached_per_row,
    root_mean,
    row_mean,
    skill,
)
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut, medians, weighted_quantile

_EPSILON = np.finfo(np.float64).eps


@cached_per_row
def error(held_out: HeldOut) -> Floats:
    errors: Floats = held_out.truth.actual - held_out.predicted
    return errors


@cached_per_row
def squared_error(held_out: HeldOut) -> Floats:
    return np.square(error(held_out))


@cached_per_row
def absolute_error(held_out: HeldOut) -> Floats:
    return np.abs(error(held_out))


def _magnitude(truth: GroundTruth) -> Floats:
    return np.asarray(np.maximum(np.abs(truth.actual), _EPSILON))


@cached_per_row
def _squared_log_error(held_out: HeldOut) -> Floats:
    return np.asarray(np.square(np.log1p(held_out.truth.actual) - np.log1p(held_out.predicted)))


def _poisson_deviance(held_out: HeldOut) -> Floats:
    actual, predicted = held_out.truth.actual, held_out.predicted
    deviance = 2 * (xlogy(actual, actual / predicted) - actual + predicted)
    return np.where((actual >= 0) & (predicted > 0), deviance, np.nan)


def _gamma_deviance(held_out: HeldOut) -> Floats:
    actual, predicted = held_out.truth.actual, held_out.predicted
    deviance = 2 * (np.log(predicted / actual) + actual / predicted - 1)
    return np.where((actual > 0) & (predicted > 0), deviance, np.nan)


def _absolute_deviation(truth: GroundTruth) -> Floats:
    return np.asarray(np.abs(truth.actual - truth.each_row(medians(truth, truth.actual))))


def _median_influence(held_out: HeldOut) -> Floats:
    """Which side of the median a row is on, over the density there."""
    errors, weight = absolute_error(held_out), held_out.truth.weight
    reach = min(0.45, len(errors) ** (-1 / 3))
    below, median, above = (weighted_quantile(errors, weight, 0.5 + d) for d in (-reach, 0, reach))
    return held_out.truth.centred(np.sign(errors - median)) * ((above - below) / (4 * reach))


def _median_largest_step(held_out: HeldOut, rows: float) -> float:
    """The widest gap between errors within three standard errors of the middle rank."""
    errors, weight = absolute_error(held_out), held_out.truth.weight
    reach = min(0.25, 1.5 / rows**0.5)
    below, above = (weighted_quantile(errors, weight, 0.5 + d) for d in (-reach, reach))
    near = (below <= errors) & (errors <= above) & (True if weight is None else weight > 0)
    return float(np.diff(np.sort(errors[near])).max(initial=0.0))


def _zero_targets(held_out: HeldOut) -> str | None:
    zeros = len(np.unique(held_out.truth.rows[held_out.truth.actual == 0]))
    if not zeros:
        return None
    return (
        f"The target is 0 in {zeros:,} of the rows. As in scikit-learn, their errors are divided "
        f"by {_EPSILON:.1e}, which swamps the score: use mae."
    )


def _median(truth: GroundTruth) -> float:
    return weighted_quantile(truth.actual, truth.weight)


def _relative_median(truth: GroundTruth) -> float:
    weight = 1.0 if truth.weight is None else truth.weight
    return weighted_quantile(truth.actual, weight / _magnitude(truth))


def _midrange(truth: GroundTruth) -> float:
    return float(truth.largest(truth.actual)[0] - truth.largest(-truth.actual)[0]) / 2


def _densest_half(truth: GroundTruth) -> float:
    """The middle of the shortest range of targets that holds over half of the weight."""
    order = truth.actual.argsort()
    targets = truth.actual[order]
    weight = np.ones(len(order)) if truth.weight is None else truth.weight[order]
    cumulative = weight.cumsum()
    ends = cumulative.searchsorted(cumulative - weight + cumulative[-1] / 2, side="right")
    ends = ends[ends < len(order)]
    if not len(ends):
        return np.nan
    start = np.argmin(targets[ends] - targets[: len(ends)])
    return float(targets[start] + targets[ends[start]]) / 2


def _wape(held_out: HeldOut) -> Floats:
    truth = held_out.truth
    return truth.mean(absolute_error(held_out)) / truth.mean(np.abs(truth.actual))


def _wape_influence(held_out: HeldOut) -> Floats:
    sizes = np.abs(held_out.truth.actual)
    excess: Floats = absolute_error(held_out) - _wape(held_out) * sizes
    return excess / held_out.truth.mean(sizes)


def pinball(alpha: float) -> Metric:
    return row_mean(
        lambda held_out: np.maximum(alpha * error(held_out), (alpha - 1) * error(held_out)),
        description="Mean pinball loss of a prediction of the alpha quantile",
        best_constant=lambda truth: weighted_quantile(truth.actual, truth.weight, alpha),
        baseline_is_best_constant=True,
        **_LOSS,
    )


_LOSS: dict[str, Any] = {"task": "regression", "greater_is_better": False, "low": 0.0}
_LOG_LOSS: dict[str, Any] = _LOSS | {
    "undefined_when": "a target or a prediction is -1 or less",
    "best_constant": lambda truth: float(np.expm1(truth.mean(np.log1p(truth.actual))[0])),
}

MSE = row_mean(squared_error, description="Mean squared error", **_LOSS)
RMSE = root_mean(squared_error, description="Root mean squared error", **_LOSS)
MAE = row_mean(absolute_error, description="Mean absolute error", best_constant=_median, **_LOSS)
MAPE = row_mean(
    lambda held_out: absolute_error(held_out) / _magnitude(held_out.truth),
    description="Mean absolute error as a share of the target",
    best_constant=_relative_median,
    remark=_zero_targets,
    **_LOSS,
)
WAPE = Metric(
    description="Total absolute error as a share of the total absolute target",
    compute=_wape,
    influence=_wape_influence,
    loss=absolute_error,
    best_constant=_median,
    requires="nonzero_target",
    fewest_fold_rows=STEADY_RATIO_ROWS,
    undefined_when="every target is 0, or a prediction is not finite",
    **_LOSS,
)
MEDIAN_AE = Metric(
    description="Median absolute error",
    compute=lambda held_out: medians(held_out.truth, absolute_error(held_out)),
    influence=_median_influence,
    largest_step=_median_largest_step,
    best_constant=_densest_half,
    **_LOSS,
)
MAX_ERROR = Metric(
    description="Largest absolute error",
    compute=lambda held_out: held_out.truth.largest(absolute_error(held_out)),
    best_constant=_midrange,
    no_interval="The largest error grows with the number of rows, so it has no true value.",
    **_LOSS,
)
MSLE = row_mean(_squared_log_error, description="Mean squared error of log(1 + y)", **_LOG_LOSS)
RMSLE = root_mean(
    _squared_log_error, description="Root mean squared error of log(1 + y)", **_LOG_LOSS
)
POISSON_DEVIANCE = row_mean(
    _poisson_deviance,
    description="Mean Poisson deviance",
    undefined_when="a target is negative, or a prediction is not positive",
    **_LOSS,
)
GAMMA_DEVIANCE = row_mean(
    _gamma_deviance,
    description="Mean gamma deviance",
    undefined_when="a target or a prediction is not positive",
    **_LOSS,
)
R2 = skill(
    squared_error,
    lambda truth: truth.squared_deviation,
    task="regression",
    description="Share of the squared error about the mean that the model removes",
)
EXPLAINED_VARIANCE = skill(
    lambda held_out: np.square(held_out.truth.centred(error(held_out))),
    lambda truth: truth.squared_deviation,
    task="regression",
    description="As r2, but forgiving a constant offset",
)
D2_ABSOLUTE_ERROR = skill(
    absolute_error,
    _absolute_deviation,
    task="regression",
    description="Share of the absolute error about the median that the model removes",
    best_constant=_median,
)
