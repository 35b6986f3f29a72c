"""What a split keeps whole: rows, or groups of rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Ints, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.layouts.base import compact
from tenfold.evaluation.splitters.layouts.grouped import Grouped
from tenfold.spec.problem import TenfoldError


def _has_copies(rows: Ints) -> bool:
    return not (rows[1:] > rows[:-1]).all() and bool(np.bincount(rows).max() > 1)


@dataclass(frozen=True, eq=False)
class Members:
    count: int
    n_rows: int
    noun: str = "rows"
    groups: Ints | None = None
    """Each row's member, unless each row is one."""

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

    def to_rows(self, of_members: Folds) -> Folds:
        return of_members if self.groups is None else Grouped(of_members, compact(self.groups))

    def rows_in(self, members: float) -> int:
        """How many rows this many members hold, on average."""
        return round(members * self.n_rows / self.count)

    def check_splittable(self) -> None:
        if self.count < 2:
            raise TenfoldError(
                "too_few_groups" if self.noun == "groups" else "too_few_rows",
                f"A split needs at least 2 {self.noun}, and the data has {self.count}.",
                "/dataset/group" if self.noun == "groups" else "/dataset",
            )

    def held_out(self, size: float, option: str) -> int:
        """How many members a share or a count stands for. Shares round up, as in scikit-learn."""
        count = size if isinstance(size, int) else math.ceil(size * self.count)
        if count >= self.count:
            raise TenfoldError(
                "test_size_too_large",
                f"{option} {size} leaves none of the {self} to train on. "
                f"The largest valid value is {self.count - 1}.",
                f"/cv/{option}",
            )
        return count
