"""Folds that each cut their own order of the rows in two."""

from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts.base import Compact, as_segments


@dataclass(eq=False)
class Orders(Folds):
    orders: Compact
    """For each fold, its training rows and then its test rows."""
    n_train: int

    def __post_init__(self) -> None:
        self.count, self.n_rows = self.orders.shape
        self.trains_on_rest = True

    def split(self, fold: int) -> tuple[Ints, Ints]:
        order = self.orders[fold].astype(np.int64)
        return order[: self.n_train], order[self.n_train :]

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return as_segments(self.orders[folds, self.n_train :])

    def train_sizes(self, folds: Ints) -> Ints:
        return np.full(len(folds), self.n_train)
