"""Which rows each fold trains and tests on."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from tenfold.evaluation.core.arrays import Ints
from tenfold.execution.opened import OpenedJob
from tenfold_service.dashboard.plots.canvas import COLOURS, ORANGE, drawn, legend

MOST_FOLDS, MOST_CELLS = 12, 200
UNUSED, TRAIN, TEST, FINAL = range(4)
LOOKS = {
    TRAIN: ("Train", "#b9cdf7"),
    TEST: ("Test", ORANGE),
    UNUSED: ("Unused", "#eef0f4"),
    FINAL: ("Final test", COLOURS[2]),
}


def _spread(count: int, most: int) -> Ints:
    """Up to `most` numbers below `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _cells(job: OpenedJob, fold: int, order: Ints) -> Ints:
    """The roles of evenly spaced rows. A test set that falls between them is shown all the same."""
    roles = np.full(len(order), FINAL, np.int8)
    kept = np.arange(len(order)) if job.final_test is None else job.final_test.split(0)[0]
    train, test = job.folds.split(fold)
    roles[kept], roles[kept[train]], roles[kept[test]] = UNUSED, TRAIN, TEST
    roles = roles[order]
    cells = roles[_spread(len(order), MOST_CELLS)].astype(np.int64)
    if TEST not in cells:
        cells[np.flatnonzero(roles == TEST) * len(cells) // len(order)] = TEST
    return cells


def roles_of(job: OpenedJob, folds: Iterable[int]) -> Ints:
    """A line of cells for each fold, with the rows in order of time, or of group, if any."""
    data = job.all_data
    codes = data.group if data.time is None else data.time
    order = np.arange(len(data)) if codes is None else np.argsort(codes, kind="stable")
    return np.array([_cells(job, fold, order) for fold in folds])


def splits(job: OpenedJob) -> bytes:
    folds = _spread(job.folds.count, MOST_FOLDS).tolist()
    grid, rows, ref = roles_of(job, folds), len(job.all_data), job.request.dataset
    along = "Rows, by time" if ref.time else "Rows, by group" if ref.group else "Rows"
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
        some = len(folds) < job.folds.count
        axes.set_ylabel(f"Fold ({len(folds)} of {job.folds.count:,})" if some else "Fold")
        axes.set_yticks(range(len(folds)), [f"{fold:,}" for fold in folds])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.grid(visible=False)
        axes.set_frame_on(False)
        names, colours_shown = zip(*present.values(), strict=True)
        legend(axes, [Patch(color=colour) for colour in colours_shown], names, columns=4)

    return drawn(draw)
