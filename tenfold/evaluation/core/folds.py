"""The splits of a job, whatever method made them."""

from abc import ABC, abstractmethod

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
