"""A table with its columns' roles, as arrays."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.spec.base import Label, Task
from tenfold.spec.dataset import ColumnType
from tenfold.spec.given_as import GivenAs


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Its views are made on first use, without a copy where Arrow allows."""

    name: str
    type: ColumnType
    source: Any
    """The snapshot's Arrow column."""
    kept: Ints | None = None
    """The rows of `source` in use, or None for all."""

    @classmethod
    def of(cls, table: Any, name: str) -> Self:
        return cls(name, table.field(name).metadata[b"type"].decode(), table[name])

    @property
    def is_numeric(self) -> bool:
        return self.type not in ("category", "text")

    @cached_property
    def arrow(self) -> Any:
        chunks = self.source if self.kept is None else self.source.take(self.kept)
        return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()

    @cached_property
    def numbers(self) -> Floats:
        """A numeric column: NaN where missing, booleans as 0 and 1, dates as Unix seconds."""
        values = self.arrow
        if self.type == "datetime":
            values = pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
        elif values.type != pa.float64():
            values = values.cast(pa.float64(), safe=False)
        numbers: Floats = values.to_numpy(zero_copy_only=False)
        return numbers

    @cached_property
    def _encoded(self) -> tuple[Ints, NDArray[Any]]:
        values = self.arrow
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if pa.types.is_floating(values.type):
            values = pc.add(values, 0.0)  # Arrow's hashing tells -0.0 from 0.0.
        levels = pc.unique(values).drop_null().sort()
        codes = pc.index_in(values, levels).fill_null(-1).to_numpy().astype(np.int64)
        return codes, levels.to_numpy(zero_copy_only=False)

    @property
    def codes(self) -> Ints:
        """Any column: each row's position in `levels`, or -1 where missing."""
        return self._encoded[0]

    @property
    def levels(self) -> NDArray[Any]:
        """The distinct values, sorted as NumPy and scikit-learn sort them."""
        return self._encoded[1]

    def take(self, rows: Ints) -> Self:
        return replace(self, kept=rows if self.kept is None else self.kept[rows])


@dataclass(frozen=True, eq=False)
class Data:
    """The rows that a job evaluates. Folds and predictions index into these arrays."""

    task: Task
    features: tuple[Column, ...]
    y: NDArray[Any]
    """The target as floats, or as positions in `classes`."""
    rows: Ints
    """Each row's position in the dataset."""
    classes: tuple[Label, ...] = ()
    """Sorted, as in a fitted classifier's `classes_`."""
    positive: int | None = None
    """For two classes: the position of the positive label."""
    weight: Floats | None = None
    group: Ints | None = None
    """Codes in the sort order of the group column's values. Some may be unused."""
    time: Ints | None = None
    """Codes in time order. Some may be unused."""
    predefined: Ints | None = None
    """Codes of `cv.column`, or -1 where it is empty."""
    series: Ints | None = None
    """Codes of `dataset.series`."""
    dates: NDArray[np.datetime64] | None = None
    """Where the time column holds dates: the date of each code in `time`."""
    is_in_time_order: bool = False
    """Whether the job's split takes the order of the rows for time."""
    gap: int | str = 0
    """What the job's split leaves unused after its training rows: timestamps, or a duration."""
    left_out: frozenset[str] = frozenset()
    """The features that `auto` leaves out as ids or row numbers."""
    missing_indicators: bool = True
    """Whether `auto` adds a column that marks where a number is missing."""
    aim_at_positive_label: bool = True
    """Whether parameters that refer to "the positive class" mean the class `positive`."""
    weight_unit: float | None = None
    """The weight that counts as one row in a fit. None: weights are fitted as they are."""
    given_as: GivenAs | None = None
    """The container and dtypes in which models get the features."""
    table_memo: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Like `memo`, but for what holds of any rows: every part of this table shares it."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Arrays derived from these rows alone, kept while a process works on them."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def moments(self) -> Ints:
        """Each row's place in time. Without a time column, the order of the rows stands for it."""
        return self.rows if self.time is None else self.time

    @cached_property
    def fit_weight(self) -> Floats | None:
        """The weights that models are fitted with. Scores use `weight`."""
        if self.weight is None or self.weight_unit is None:
            return self.weight
        # Rounded, as the last bits depend on the scale, and would break a tree's ties.
        return (self.weight / self.weight_unit).astype(np.float32).astype(np.float64)

    def take(self, rows: Ints) -> Self:
        per_row = ("y", "rows", "weight", "group", "time", "predefined", "series")
        taken = {name: held[rows] for name in per_row if (held := getattr(self, name)) is not None}
        return replace(self, features=tuple(each.take(rows) for each in self.features), **taken)
