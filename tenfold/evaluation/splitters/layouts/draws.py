"""Folds that train on a draw with replacement."""

from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts.base import Compact, absent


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
        left_out = absent(self.draws[folds], self.n_rows)
        return np.flatnonzero(left_out) % self.n_rows, offsets_of(left_out.sum(axis=1))

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_rows)
