"""A plot for each analysis that has something to draw."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from tenfold.spec.base import Params
from tenfold.spec.job import Job
from tenfold_client.results.tables import learning_curve_rows
from tenfold_service.dashboard.plots.canvas import BLUE, MUTED, ORANGE, drawn, label, legend, say
from tenfold_service.dashboard.plots.estimates import estimates

MOST_COLUMNS = 20


def _importance(report: Params) -> bytes:
    lines = [
        (each["column"], each["importance"], each["low"], each["high"])
        for each in report["columns"][:MOST_COLUMNS]
    ]
    return estimates(lines, f"Worsening of {label(report['metric'], 16)} when shuffled", 0)


def _learning_curve(report: Params) -> bytes:
    metric = report["metric"]
    rows = [row for row in learning_curve_rows(report) if row["metric"] == metric]
    sizes, values, lows, highs, on_train = (
        np.array([row.get(field) for row in rows], float)
        for field in ("n_train", "value", "low", "high", "train_value")
    )

    def draw(axes: Axes) -> None:
        if np.isnan(values).all():
            return say(axes, f"No size has a value of {label(metric)}.")
        band = axes.fill_between(sizes, lows, highs, color=BLUE, alpha=0.15, lw=0)
        (held_out,) = axes.plot(sizes, values, "o-", color=BLUE, lw=1.6, ms=4)
        (train,) = axes.plot(sizes, on_train, "s--", color=ORANGE, lw=1.2, ms=4)
        axes.set(xlabel="Training rows", ylabel=label(metric))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        return legend(axes, [held_out, band, train], ["Held out", "Its interval", "Training"], 3)

    return drawn(draw)


def _permutation_test(report: Params) -> bytes:
    shuffled = np.array(report["null_scores"], float)

    def draw(axes: Axes) -> None:
        counts, edges = np.histogram(shuffled[np.isfinite(shuffled)], bins=20)
        bars = axes.stairs(counts, edges, fill=True, color=MUTED, alpha=0.5)
        line = axes.axvline(report["value"], color=BLUE, lw=2)
        axes.set(xlabel=label(report["metric"]), ylabel="Permutations")
        axes.locator_params(axis="x", nbins=5)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        legend(axes, [bars, line], ["Shuffled target", "Real target"])

    return drawn(draw)


PLOTS: dict[str, Callable[[Params], bytes]] = {
    "importance": _importance,
    "learning_curve": _learning_curve,
    "permutation_test": _permutation_test,
}


def plots_of(job: Job) -> dict[str, bytes]:
    return {
        key: PLOTS[key](report)
        for key, report in job.analyses.items()
        if key in PLOTS and "error" not in report
    }
