"""Which rows each fold trains and tests on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from tenfold_service.dashboard.plots.canvas import COLOURS, ORANGE, drawn, legend
from tenfold_service.dashboard.split_roles import FINAL, MOST_CELLS, TEST, TRAIN, UNUSED, SplitRoles

LOOKS = {
    TRAIN: ("Train", "#b9cdf7"),
    TEST: ("Test", ORANGE),
    UNUSED: ("Unused", "#eef0f4"),
    FINAL: ("Final test", COLOURS[2]),
}


def splits(roles: SplitRoles) -> bytes:
    grid, folds, rows = roles.grid, roles.folds, roles.rows
    along = f"Rows, by {roles.ordered_by}" if roles.ordered_by else "Rows"
    width = rows / grid.shape[1]
    present = {role: look for role, look in LOOKS.items() if role in grid}

    def draw(axes: Axes) -> None:
        for line, cells in enumerate(grid):
            starts = np.flatnonzero(np.diff(cells, prepend=-1))
            runs = np.column_stack([starts, np.diff(starts, append=len(cells))]) * width
            colours = [LOOKS[role][1] for role in cells[starts]]
            axes.broken_barh(runs.tolist(), (line - 0.38, 0.76), facecolors=colours, linewidth=0)
        sampled = f" ({MOST_CELLS} of {rows:,} shown)" if rows > MOST_CELLS else ""
        axes.set(xlabel=along + sampled, xlim=(0, rows), ylim=(len(folds) - 0.5, -0.5))
        some = len(folds) < roles.fold_count
        axes.set_ylabel(f"Fold ({len(folds)} of {roles.fold_count:,})" if some else "Fold")
        axes.set_yticks(range(len(folds)), [f"{fold:,}" for fold in folds])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(visible=False)
        axes.set_frame_on(False)
        names, colours_shown = zip(*present.values(), strict=True)
        legend(axes, [Patch(color=colour) for colour in colours_shown], names, columns=4)

    return drawn(draw)
