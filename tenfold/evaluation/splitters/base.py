"""The interface of a splitter, and the items that it splits."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from tenfold.evaluation.core.arrays import Ints, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts import Grouped, compact
from tenfold.spec.cv import Method
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

Options = TypeVar("Options", bound=Method)


def _has_copies(rows: Ints) -> bool:
    return not (rows[1:] > rows[:-1]).all() and bool(np.bincount(rows).max() > 1)


@dataclass(frozen=True, eq=False)
class SplitItems:
    """What a split assigns to one side or the other: rows, or whole groups of rows."""

    count: int
    n_rows: int
    noun: str = "rows"
    groups: Ints | None = None
    """Each row's item. None if the items are the rows."""

    @classmethod
    def of(cls, data: Data) -> Self:
        if data.group is not None:
            groups, sizes = without_gaps(data.group)
            return cls(len(sizes), len(data), "groups", groups)
        if _has_copies(data.rows):  # Inside a bootstrap draw, a copy must not test its original.
            groups, sizes = without_gaps(data.rows)
            return cls(len(sizes), len(data), "distinct rows", groups)
        return cls(len(data), len(data))

    def __str__(self) -> str:
        return f"{self.count:,} {self.noun}"

    def to_rows(self, of_items: Folds) -> Folds:
        return of_items if self.groups is None else Grouped(of_items, compact(self.groups))

    def rows_in(self, items: float) -> int:
        """How many rows this many items hold, on average."""
        return round(items * self.n_rows / self.count)

    def check_splittable(self) -> None:
        if self.count < 2:
            raise TenfoldError(
                "too_few_groups" if self.noun == "groups" else "too_few_rows",
                f"A split needs at least 2 {self.noun}, and the data has {self.count}.",
                "/dataset/group" if self.noun == "groups" else "/dataset",
            )

    def held_out(self, size: float, option: str) -> int:
        """How many items a share or a count stands for. Shares round up, as in scikit-learn."""
        count = size if isinstance(size, int) else math.ceil(size * self.count)
        if count >= self.count:
            raise TenfoldError(
                "test_size_too_large",
                f"{option} {size} leaves none of the {self} to train on. "
                f"The largest valid value is {self.count - 1}.",
                f"/cv/{option}",
            )
        return count


@dataclass(frozen=True)
class SplitSize:
    count: int
    test_rows: int
    """Over all folds. An estimate where it depends on the draw."""


@dataclass(frozen=True)
class Splitter(ABC, Generic[Options]):
    cv: Options
    data: Data
    items: SplitItems

    @abstractmethod
    def measure(self) -> SplitSize:
        """The size of the split, without drawing it. Raises if the data cannot be split so."""

    @abstractmethod
    def make(self) -> Folds:
        """The folds. Called only after `measure` has succeeded."""


def check_count(option: str, asked: int, folds_each: int = 1, stored_each: int = 0) -> None:
    """Refuse an option that asks for more folds, or more stored rows, than the limits allow."""
    by_folds = LIMITS.folds // folds_each
    largest = min(by_folds, LIMITS.stored_split_rows // stored_each) if stored_each else by_folds
    if asked <= largest:
        return
    if asked > by_folds:
        excess = f"makes {asked * folds_each:,} folds, and the limit is {LIMITS.folds:,}"
    else:
        excess = (
            f"stores {asked * stored_each:,} row assignments, "
            f"and the limit is {LIMITS.stored_split_rows:,}"
        )
    raise TenfoldError(
        "too_many_folds",
        f"{option} {asked} {excess}. The largest valid value is {largest}.",
        f"/cv/{option}",
    )
