"""The curves of a classifier, and the residuals of a regressor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from tenfold.spec.base import Label
from tenfold.spec.diagnostics import Diagnostics, Residuals
from tenfold_service.dashboard.plots.canvas import (
    BLUE,
    COLOURS,
    MUTED,
    ORANGE,
    drawn,
    label,
    legend,
)

SIZE = (3.7, 3.4)
Curve = tuple[Label, Sequence[float], Sequence[float], float | None]
"""A class, its points, and the area that sums them up."""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: bytes


def _diagonal(axes: Axes, through: float = 0) -> None:
    axes.axline((through, through), slope=1, color=MUTED, lw=0.8, ls="--")


def _curves(axes: Axes, curves: Sequence[Curve], x: str, y: str, diagonal: bool = True) -> None:
    if diagonal:
        _diagonal(axes)
    lines, names = [], []
    for (name, xs, ys, area), colour in zip(curves, COLOURS, strict=False):
        lines += axes.plot(xs, ys, "o-" if area is None else "-", color=colour, lw=1.6, ms=4)
        names.append(label(name, 12) + ("" if area is None else f" ({area:.3f})"))
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(axes, lines, names)


def _actual_by_predicted(axes: Axes, residuals: Residuals) -> None:
    points = residuals.points
    _diagonal(axes, points.actual[0])
    axes.plot(points.predicted, points.actual, "o", color=BLUE, ms=3, mew=0, alpha=0.45)
    axes.set(xlabel="Predicted", ylabel="Actual")
    axes.locator_params(nbins=4)


def _trend(axes: Axes, residuals: Residuals) -> None:
    trend = residuals.trend
    axes.axhline(0, color=MUTED, lw=0.8, ls="--")
    lines = axes.plot(trend.predicted, trend.mean, "o-", color=BLUE, lw=1.6, ms=4)
    lines += axes.plot(trend.predicted, trend.rmse, "s-", color=ORANGE, lw=1.6, ms=4)
    axes.set(xlabel="Predicted", ylabel="Residual")
    axes.locator_params(nbins=4)
    legend(axes, lines, ["Mean", "RMSE"])


def _histogram(axes: Axes, residuals: Residuals) -> None:
    histogram = residuals.histogram
    axes.stairs(histogram.support, histogram.edges, fill=True, color=BLUE, alpha=0.75)
    axes.set(xlabel="Actual less predicted", ylabel="Predictions")
    axes.locator_params(nbins=4)


def _plot(title: str, caption: str, draw: Callable[[Axes], None]) -> Plot:
    return Plot(title, caption, drawn(draw, SIZE))


def _of_residuals(residuals: Residuals) -> list[Plot]:
    return [
        _plot(title, caption, partial(draw, residuals=residuals))
        for title, caption, draw in (
            (
                "Actual against predicted",
                f"{len(residuals.points.row):,} predictions, with the largest errors among them.",
                _actual_by_predicted,
            ),
            ("Residual trend", "A point for each tenth of the predictions.", _trend),
            ("Residuals", "Above zero, the model predicted too little.", _histogram),
        )
    ]


def _of_curves(
    title: str, caption: str, curves: Sequence[Curve], x: str, y: str, diagonal: bool = True
) -> list[Plot]:
    if len(curves) > len(COLOURS):
        caption += f" Only {len(COLOURS)} classes are drawn."
    draw = partial(_curves, curves=curves, x=x, y=y, diagonal=diagonal)
    return [_plot(title, caption, draw)] if curves else []


def _of_thresholds(report: Diagnostics) -> list[Plot]:
    """For two classes, which have one curve: that of the positive label."""
    if len(report.classes or ()) != 2 or not (report.roc and report.precision_recall):
        return []
    roc, curve = report.roc[0], report.precision_recall[0]

    def draw(axes: Axes) -> None:
        rates = {
            "Recall": (curve.thresholds, curve.recall),
            "Precision": (curve.thresholds, curve.precision),
            "False positive rate": (roc.thresholds, roc.false_positive_rate),
        }
        lines = []
        for (thresholds, values), colour in zip(rates.values(), COLOURS, strict=False):
            lines += axes.plot(np.array(thresholds, float), values, color=colour, lw=1.6)
        axes.set(xlabel="Threshold", ylim=(-0.02, 1.02))
        legend(axes, lines, list(rates))

    caption = f"If {label(curve.label)} were predicted from each threshold up."
    return [_plot("Thresholds", caption, draw)]


def plots_of(report: Diagnostics) -> list[Plot]:
    if report.residuals:
        return _of_residuals(report.residuals)
    roc = [
        (c.label, c.false_positive_rate, c.true_positive_rate, c.roc_auc) for c in report.roc or ()
    ]
    precision = [
        (c.label, c.recall, c.precision, c.average_precision) for c in report.precision_recall or ()
    ]
    calibration = [(c.label, c.predicted, c.observed, None) for c in report.calibration or ()]
    return [
        *_of_curves(
            "ROC curve",
            "The mean of the folds' curves, with its area.",
            roc,
            "False positive rate",
            "True positive rate",
        ),
        *_of_curves(
            "Precision and recall",
            "The mean of the folds' curves, with average precision.",
            precision,
            "Recall",
            "Precision",
            diagonal=False,
        ),
        *_of_thresholds(report),
        *_of_curves(
            "Calibration",
            "On the diagonal, probabilities mean what they say.",
            calibration,
            "Predicted probability",
            "Observed share",
        ),
    ]
