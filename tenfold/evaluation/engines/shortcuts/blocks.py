"""Folds that are computed together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, offsets_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import RunContext

CACHED_VALUES = 2**16
"""Temporary arrays of about this size stay in the processor's cache."""
MOST_PREDICTIONS = 6_000_000
LARGEST_ARRAY = 2**21
SHORT_REPEAT = 20
FEWEST_FOLDS = 8


@dataclass(frozen=True, eq=False)
class Side:
    """The training rows, or the test rows, of some folds end to end."""

    folds: Ints
    rows: Ints
    offsets: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """For each row, its fold's position in `folds`."""
        return np.repeat(np.arange(len(self.folds)), self.sizes)

    @property
    def places(self) -> Ints:
        """For each row, how many of its fold's rows come before it."""
        return np.arange(len(self.rows)) - self.offsets[self.owners]

    def sorted(self, numbers: Ints, bound: int) -> Ints:
        """A number under `bound` for each row, put in order within each fold."""
        return np.sort(numbers + self.owners * bound) - self.owners * bound

    def count(self, holds: Bools) -> Ints:
        return np.add.reduceat(holds, self.offsets[:-1], dtype=np.int64)

    def all(self, holds: Bools) -> Bools:
        return np.logical_and.reduceat(holds, self.offsets[:-1])

    def mean(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.offsets[:-1], axis=-1) / self.sizes

    def predictions(self, predicted: NDArray[Any], proba: Floats | None = None) -> Predictions:
        return Predictions(self.folds, self.offsets, self.rows, predicted, proba)


@dataclass(frozen=True, eq=False)
class Block:
    work: RunContext
    folds: Ints

    @cached_property
    def test(self) -> Side:
        return Side(self.folds, *self.work.folds.tests(self.folds))

    @cached_property
    def train(self) -> Side:
        rows = [self.work.folds.split(fold)[0] for fold in self.folds.tolist()]
        sizes = np.array([len(each) for each in rows])
        return Side(self.folds, np.concatenate(rows), offsets_of(sizes))

    @property
    def scored(self) -> list[Side]:
        """The sides that need predictions, the test side first."""
        return [self.test, self.train] if self.work.train_scores else [self.test]


def blocks_of(work: RunContext, folds: Ints, size: int) -> Iterator[Block]:
    """The blocks that cover these folds.

    A fold is always computed in the same company, whatever unit it falls in: the last bit of a
    matrix product depends on the shape of the matrix.
    """
    for start in np.unique(folds // size) * size:
        yield Block(work, np.arange(start, min(start + size, work.folds.count)))


def spaced_folds(work: RunContext, count: int) -> Ints:
    return np.unique(np.linspace(0, work.folds.count - 1, count).astype(np.int64))


@dataclass(frozen=True)
class FoldSize:
    """The rows in a typical fold, for judging what work costs."""

    train: float
    test: float
    predicted: float
    listed: float
    """Rows that a block has to list: not the training rows, where the test rows imply them."""

    @classmethod
    def of(cls, work: RunContext) -> Self:
        splits = work.folds
        sample = spaced_folds(work, 16)
        train = float(splits.train_sizes(sample).mean())
        if splits.trains_on_rest:
            test = splits.n_rows - train
        else:
            test = float(splits.tests(sample[-1:])[1][-1])
        predicted = test + train * work.train_scores
        return cls(train, test, predicted, predicted if splits.trains_on_rest else test + train)


def most_folds(work: RunContext, size: FoldSize, models: int) -> int:
    """How many folds' rows and predictions can be held at once."""
    values = size.predicted * models * (1 + len(work.data.classes))
    return max(1, int(MOST_PREDICTIONS / max(values, size.listed)))


def block_size(work: RunContext, size: FoldSize, models: int, values_a_fold: float) -> int:
    """Enough folds to spread NumPy's cost for each call, or a whole repeat if that is short."""
    most = min(most_folds(work, size, models), int(LARGEST_ARRAY / values_a_fold))
    fitting = int(4 * CACHED_VALUES / values_a_fold)
    a_repeat = work.folds.count // work.folds.repeats
    if a_repeat <= min(most, max(fitting, SHORT_REPEAT)):
        return a_repeat
    return max(1, min(most, max(fitting, FEWEST_FOLDS)))


def is_among(numbers: Ints, ascending: Ints) -> Bools:
    return np.equal(ascending.take(np.searchsorted(ascending, numbers), mode="clip"), numbers)


def chunks_of(count: int, width: int) -> Iterator[slice]:
    """Runs of `count` things, each of which needs `width` temporary values."""
    size = max(1, CACHED_VALUES // width)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
