"""Named values, one to a line, each with its interval."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from tenfold_service.dashboard.plots.canvas import BLUE, MUTED, SIZE, drawn, label, say

Estimate = tuple[str, float | None, float | None, float | None]
"""A name, a value, and the ends of its interval."""


def estimates(lines: Sequence[Estimate], along: str, reference: float | None) -> bytes:
    """`reference` is drawn as a dashed line."""
    values, lows, highs = np.array([line[1:] for line in lines], float).reshape(-1, 3).T

    def draw(axes: Axes) -> None:
        if np.isnan(values).all():
            return say(axes, "There is no value to draw.")
        heights = np.arange(len(lines))
        if reference is not None:
            axes.axvline(reference, color=MUTED, lw=0.8, ls="--")
        axes.hlines(heights, lows, highs, color=BLUE, lw=4, alpha=0.35)
        axes.plot(values, heights, "o", color=BLUE, ms=5)
        axes.set_yticks(heights, [label(line[0], 24) for line in lines])
        axes.set(xlabel=label(along, 44), ylim=(len(lines) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)
        return axes.grid(axis="y", visible=False)

    return drawn(draw, (SIZE[0], max(1.8, 0.7 + 0.2 * len(lines))))
