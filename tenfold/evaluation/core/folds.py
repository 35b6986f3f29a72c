"""The splits of a job, whatever method made them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Ints


class Folds(ABC):
    """Splits numbered from 0, which index into a `Data`. No side of a split is empty."""

    n_rows: int
    count: int
    repeats: int = 1
    """Consecutive runs of `count // repeats` folds, each pooled apart from the others."""
    trains_on_rest: bool
    """Whether each fold trains, once each, on exactly the rows that it does not test."""

    @abstractmethod
    def split(self, fold: int) -> tuple[Ints, Ints]:
        """Training and test rows, in scikit-learn's order: some fits depend on it."""

    @abstractmethod
    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        """The test rows of many folds end to end, and their offsets. Linear in their number."""

    @abstractmethod
    def train_sizes(self, folds: Ints) -> Ints:
        """How many training rows each of these folds has."""


@dataclass(eq=False)
class OtherTraining(Folds):
    """The test rows of `folds`, with training rows of a subclass's choosing."""

    folds: Folds

    def __post_init__(self) -> None:
        self.n_rows, self.count = self.folds.n_rows, self.folds.count
        self.repeats, self.trains_on_rest = self.folds.repeats, False
        self._train_sizes: dict[int, int] = {}

    @abstractmethod
    def training_rows(self, fold: int, train: Ints) -> Ints:
        """`train` has the fold's own."""

    def split(self, fold: int) -> tuple[Ints, Ints]:
        train, test = self.folds.split(fold)
        train = self.training_rows(fold, train)
        self._train_sizes[fold] = len(train)
        return train, test

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        return self.folds.tests(folds)

    def train_sizes(self, folds: Ints) -> Ints:
        known = self._train_sizes
        return np.array([known.get(fold) or len(self.split(fold)[0]) for fold in folds.tolist()])
