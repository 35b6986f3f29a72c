"""One metric over time."""

# `matplotlib.dates` has no annotations.
# mypy: allow-untyped-calls

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from tenfold.spec.history import ScoreItem
from tenfold.spec.job import Page
from tenfold_client.results.tables import rank_order
from tenfold_service.dashboard.plots.canvas import COLOURS, drawn, label, legend, say

WIDE, NARROW = (10.0, 3.6), (4.0, 4.2)
MOST_MARKED_POINTS = 60
LEAST_MARGIN = timedelta(minutes=2)


def _series(scores: Sequence[ScoreItem]) -> list[list[ScoreItem]]:
    """The scores of each model under each set of labels: the latest first, then the best."""
    grouped = defaultdict(list)
    for score in scores:
        grouped[score.model, *sorted(score.labels.items())].append(score)
    return sorted(
        grouped.values(),
        key=lambda each: (-each[0].finished_at.timestamp(), rank_order(each[0].rank)),
    )


def _names(series: Sequence[Sequence[ScoreItem]]) -> list[str]:
    """Each series is named by its model, and by the labels that not all series share."""
    labels = [set(each[0].labels.items()) for each in series]
    shared = set.intersection(*labels)
    return [
        " ".join([each[0].model or "", *map(":".join, sorted(own - shared))])
        for each, own in zip(series, labels, strict=True)
    ]


def _draw_series(axes: Axes, scores: Sequence[ScoreItem], colour: str) -> Artist:
    times = dates.date2num([score.finished_at for score in scores])
    value, low, high = np.array([(each.value, each.low, each.high) for each in scores], float).T
    # Jobs without labels may have nothing in common, so no line joins them.
    joined, few = bool(scores[0].labels), len(scores) <= MOST_MARKED_POINTS
    if joined and len(scores) > 1:
        axes.fill_between(times, low, high, color=colour, alpha=0.13, lw=0)
    else:
        axes.vlines(times, low, high, color=colour, alpha=0.3, lw=3)
    style = ("o" if few or not joined else "") + ("-" if joined else "")
    return axes.plot(times, value, style, color=colour, lw=1.5 if few else 0.8, ms=4)[0]


def _time_axis(axes: Axes, times: Sequence[datetime], most_ticks: int) -> None:
    margin = max((max(times) - min(times)) / 25, LEAST_MARGIN)
    axes.set(xlim=(min(times) - margin, max(times) + margin))
    ticks = dates.AutoDateLocator(minticks=2, maxticks=most_ticks)
    axes.xaxis.set(major_locator=ticks, major_formatter=dates.AutoDateFormatter(ticks))


def history(metric: str, scores: Page[ScoreItem], narrow: bool) -> bytes:
    series = _series(scores.items)
    shown = series[: len(COLOURS)]
    points = [score for each in shown for score in each if score.value is not None]
    caption = ["Time (UTC)"]
    if scores.next_cursor:
        caption.append(f"latest {len(scores.items):,} scores")
    if len(shown) < len(series):
        caption.append(f"{len(shown)} of {len(series):,} series")

    def draw(axes: Axes) -> None:
        if not points:
            return say(axes, f"No job has a value of {label(metric)}.")
        axes.xaxis_date()
        handles = [_draw_series(axes, *each) for each in zip(shown, COLOURS, strict=False)]
        names = [label(name, 48) for name in _names(shown)]
        if failed := [(p.finished_at, p.value) for p in points if p.gate_passed is False]:
            handles += axes.plot(*zip(*failed, strict=True), "x", color="#b4232c", ms=7, mew=1.8)
            names.append("Gate failed")
        _time_axis(axes, [point.finished_at for point in points], 6 if narrow else 10)
        axes.set(xlabel=", ".join(caption), ylabel=label(metric))
        columns = 1 if narrow else 2 if max(map(len, names)) > 36 else 3
        return legend(axes, handles, names, columns)

    return drawn(draw, NARROW if narrow else WIDE)
