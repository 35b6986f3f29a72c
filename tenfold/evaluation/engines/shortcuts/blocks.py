"""Cutting work into pieces: blocks of folds, chunks of rows, and tasks on threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, offsets_of
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import RunContext

CACHED_VALUES = 2**16
"""Temporary arrays of about this size stay in the processor's cache."""
MOST_PREDICTIONS = 6_000_000

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class FoldRows:
    """The training rows, or the test rows, of some folds end to end."""

    folds: Ints
    rows: Ints
    offsets: Ints

    @classmethod
    def of_one_fold(cls, rows: Ints) -> Self:
        return cls(np.zeros(1, dtype=np.int64), rows, np.array([0, len(rows)]))

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def fold_of(self) -> Ints:
        """For each row, its fold's position in `folds`."""
        return np.repeat(np.arange(len(self.folds)), self.sizes)

    @property
    def positions(self) -> Ints:
        """For each row, how many of its fold's rows come before it."""
        return np.arange(len(self.rows)) - self.offsets[self.fold_of]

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
    """Folds that are computed together."""

    context: RunContext
    folds: Ints

    @cached_property
    def test(self) -> FoldRows:
        return FoldRows(self.folds, *self.context.folds.tests(self.folds))

    @cached_property
    def train(self) -> FoldRows:
        rows = [self.context.folds.split(fold)[0] for fold in self.folds.tolist()]
        sizes = np.array([len(each) for each in rows])
        return FoldRows(self.folds, np.concatenate(rows), offsets_of(sizes))

    @property
    def scored(self) -> list[FoldRows]:
        """The sides that need predictions, the test side first."""
        return [self.test, self.train] if self.context.train_scores else [self.test]


def blocks_of(context: RunContext, folds: Ints, size: int) -> Iterator[Block]:
    """The blocks that cover these folds.

    Blocks start at multiples of `size`, so a fold is in the same block however units are cut. That
    keeps results reproducible: the last bit of a matrix product depends on the matrix's shape.
    """
    for start in np.unique(folds // size) * size:
        yield Block(context, np.arange(start, min(start + size, context.folds.count)))


def spaced_folds(context: RunContext, count: int) -> Ints:
    return np.unique(np.linspace(0, context.folds.count - 1, count).astype(np.int64))


@dataclass(frozen=True)
class FoldSize:
    """The rows in a typical fold, for judging what work costs."""

    train: float
    test: float
    predicted: float
    listed: float
    """The rows that are read: the training rows count only if the test rows do not imply them."""
    outputs: int
    """The values in one row's prediction."""

    @classmethod
    def of(cls, context: RunContext) -> Self:
        splits = context.folds
        sample = spaced_folds(context, 16)
        train = float(splits.train_sizes(sample).mean())
        if splits.trains_on_rest:
            test = splits.n_rows - train
        else:
            test = float(splits.tests(sample[-1:])[1][-1])
        predicted = test + train * context.train_scores
        listed = predicted if splits.trains_on_rest else test + train
        return cls(train, test, predicted, listed, 1 + len(context.data.classes))

    def most_folds(self, models: int) -> int:
        """How many folds' rows and predictions can be held at once."""
        values = max(self.predicted * models * self.outputs, self.listed)
        return max(1, int(MOST_PREDICTIONS / values))


def is_among(numbers: Ints, ascending: Ints) -> Bools:
    return np.equal(ascending.take(np.searchsorted(ascending, numbers), mode="clip"), numbers)


def chunks_of(count: int, width: int) -> Iterator[slice]:
    """Cache-sized slices of `count` items, each of which needs `width` temporary values."""
    size = max(1, CACHED_VALUES // width)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def map_on_threads(task: Callable[[int], Result], count: int, threads: int) -> Iterator[Result]:
    """Run tasks 0 to `count - 1`. Results come in that order, so their sum is reproducible."""
    if min(threads, count) <= 1:
        yield from map(task, range(count))
        return
    errstate = np.geterr()

    def with_errstate(item: int) -> Result:
        with np.errstate(**errstate):
            return task(item)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(with_errstate, range(count))
