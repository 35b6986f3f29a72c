"""Train on a draw with replacement, and test on what it left out."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts.base import stacked
from tenfold.evaluation.splitters.layouts.draws import Draws
from tenfold.spec.cv import Bootstrap


def _draws_that_leave_some_out(n: int, rng: np.random.RandomState) -> Iterator[Ints]:
    while True:
        draw = rng.randint(n, size=n, dtype=np.int64)
        if not np.bincount(draw, minlength=n).all():
            yield draw


class BootstrapSplitter(Splitter[Bootstrap]):
    def measure(self) -> SplitSize:
        count, n = self.cv.n_splits, self.members.count
        check_count("n_splits", count, stored_each=n)
        return SplitSize(count, self.members.rows_in(count * max(1, n * (1 - 1 / n) ** n)))

    def make(self) -> Folds:
        n, rng = self.members.count, np.random.RandomState(self.cv.seed)
        draws = stacked(_draws_that_leave_some_out(n, rng), (self.cv.n_splits, n), n)
        return self.members.to_rows(Draws(draws))
