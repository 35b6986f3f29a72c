"""Folds that are stretches of one order of the rows."""

from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints, gather_segments
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts.base import Compact


@dataclass(eq=False)
class Windows(Folds):
    order: Compact
    bounds: Ints
    """For each fold, where in `order` its training rows start and stop, and then its test rows."""

    def __post_init__(self) -> None:
        self.count, self.n_rows = len(self.bounds), len(self.order)
        used = self.bounds[:, 1::2] - self.bounds[:, ::2]
        self.trains_on_rest = bool((used.sum(axis=1) == self.n_rows).all())

    def split(self, fold: int) -> tuple[Ints, Ints]:
        train, test = (self.order[start:stop] for start, stop in self.bounds[fold].reshape(2, 2))
        return train.astype(np.int64), test.astype(np.int64)

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        at, offsets = gather_segments(self.bounds.ravel(), 4 * folds + 2)
        return self.order[at].astype(np.int64), offsets

    def train_sizes(self, folds: Ints) -> Ints:
        return np.diff(self.bounds[folds, :2]).ravel()
