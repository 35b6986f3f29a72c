"""Scores fold by fold."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from tenfold.db.deployment import Deployment
from tenfold.jobs.documents import list_folds
from tenfold.spec.job import FoldResult, Page, Result
from tenfold_service.dashboard.leaderboard import Leaderboard
from tenfold_service.dashboard.plots.canvas import BLUE, INK, drawn, label, legend, say

MOST_MODELS, MOST_FOLDS = 8, 200


def fold_scores_of(deployment: Deployment, project: str, board: Leaderboard) -> bytes:
    shown = [result for result in board.results if result.scores][:MOST_MODELS]
    folds = [
        list_folds(deployment, project, board.job.id, result.model, MOST_FOLDS, None)
        for result in shown
    ]
    return fold_scores(board.metric, shown, folds)


def fold_scores(metric: str, results: Sequence[Result], folds: Sequence[Page[FoldResult]]) -> bytes:
    """A line of dots for each model. A fold sits at the same height in every line."""
    scores = [np.array([fold.scores[metric] for fold in each.items], float) for each in folds]
    values = np.array([result.scores[metric].value for result in results], float)

    def draw(axes: Axes) -> None:
        if not any(np.isfinite(each).any() for each in scores):
            return say(axes, f"No single fold has a value of {label(metric)}.")
        size, alpha = (3, 0.35) if len(scores[0]) > 30 else (6, 0.6)
        for line, each in enumerate(scores):
            heights = line + np.linspace(-0.2, 0.2, len(each) + 2)[1:-1]
            (dots,) = axes.plot(each, heights, "o", color=BLUE, mew=0, ms=size, alpha=alpha)
        (marks,) = axes.plot(values, range(len(values)), "|", color=INK, ms=13, mew=2)
        axes.set_yticks(range(len(results)), [label(result.model) for result in results])
        axes.set(xlabel=label(metric), ylim=(len(results) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)
        axes.grid(axis="y", visible=False)
        partial = f"Each of the first {len(scores[0])} folds" if folds[0].next_cursor else None
        return legend(axes, [dots, marks], [partial or "One fold", "Reported value"])

    return drawn(draw)
