"""Train on a draw with replacement, and test on what it left out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts import Compact, absent_rows, first_arrays
from tenfold.spec.cv import Bootstrap


@dataclass(eq=False)
class Draws(Folds):
    draws: Compact
    """For each fold, its training rows. It tests on the others."""

    def __post_init__(self) -> None:
        self.count, self.n_rows = self.draws.shape
        self.trains_on_rest = False

    def split(self, fold: int) -> tuple[Ints, Ints]:
        return self.draws[fold].astype(np.int64), self.tests(np.array([fold]))[0]

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        left_out = absent_rows(self.draws[folds], self.n_rows)
        return np.flatnonzero(left_out) % self.n_rows, offsets_of(left_out.sum(axis=1))

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_rows)


def _draws_that_leave_some_out(n: int, rng: np.random.RandomState) -> Iterator[Ints]:
    while True:
        draw = rng.randint(n, size=n, dtype=np.int64)
        if not np.bincount(draw, minlength=n).all():
            yield draw


class BootstrapSplitter(Splitter[Bootstrap]):
    def measure(self) -> SplitSize:
        count, n = self.cv.n_splits, self.items.count
        check_count("n_splits", count, stored_each=n)
        return SplitSize(count, self.items.rows_in(count * max(1, n * (1 - 1 / n) ** n)))

    def make(self) -> Folds:
        n, rng = self.items.count, np.random.RandomState(self.cv.seed)
        draws = first_arrays(_draws_that_leave_some_out(n, rng), (self.cv.n_splits, n), n)
        return self.items.to_rows(Draws(draws))
