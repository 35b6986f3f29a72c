"""What passes between quick transformers, in place of DataFrames and arrays of labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.preprocessing.inputs import RawFeatures
from tenfold.spec.given_as import GivenAs

Levels = NDArray[Any] | None
"""A column's labels, sorted. None for a column of numbers."""


Kind = Literal["float", "integer", "bool", "text", "category of numbers", "other"]


class GivenColumn(NamedTuple):
    """A whole column, as models get it. Only scikit-learn itself reads the kind `other`."""

    kind: Kind
    values: Floats
    """A label is its position in `levels`. Whatever is missing is NaN."""
    levels: Levels = None

    @classmethod
    def of(cls, column: Column, data: Data) -> "GivenColumn":
        if (key := (cls, column)) not in data.memo:
            given = data.given_as or GivenAs(container="frame")
            data.memo[key] = (_of_numbers if column.is_numeric else _of_labels)(column, given)
        known: GivenColumn = data.memo[key]
        return known


def _of_numbers(column: Column, given: GivenAs) -> GivenColumn:
    dtype = str(given.dtypes.get(column.name, "float64"))
    kinds: dict[str, Kind] = {"float64": "float", "bool": "bool"}
    kind = kinds.get(dtype, "integer" if dtype.startswith(("int", "uint")) else "other")
    # As floats, long ids would run together, and an encoder would see fewer levels.
    is_rounded = dtype == "int64" and abs(column.numbers).max() >= 2**53
    is_other = is_rounded or given.container == "series"
    return GivenColumn("other" if is_other else kind, column.numbers)


def _of_labels(column: Column, given: GivenAs) -> GivenColumn:
    dtype, levels = given.dtypes.get(column.name), column.levels
    ranks = np.arange(len(levels))
    kind: Kind = "text"
    if column.name in given.json_columns:
        decoded = [json.loads(each) for each in levels]
        types = set(map(type, decoded))
        if types == {str} or (types in ({int}, {float}) and isinstance(dtype, list)):
            levels, ranks = np.unique(np.array(decoded, dtype=object), return_inverse=True)
            kind = "text" if types == {str} else "category of numbers"
        else:
            kind = "other"
    has_na = dtype == "string" and column.arrow.null_count  # pandas' own, which is not NaN.
    kind = "other" if has_na or given.container != "frame" else kind
    return GivenColumn(kind, np.append(ranks, np.nan)[column.codes], levels)


@dataclass(frozen=True)
class Unread:
    """Columns of the table. scikit-learn would get `features.read(columns, named=named)`."""

    features: RawFeatures
    columns: Sequence[Column]
    named: bool
    is_picked: bool = False
    """By a ColumnTransformer. That makes even an array's columns column-major."""
    is_flat: bool = False
    """One column, as a vectorizer takes it."""

    @property
    def is_column_major(self) -> bool:
        given = self.features.data.given_as
        is_frame = given is None or (given.container == "frame" and not given.row_major)
        return is_frame or self.is_picked

    @property
    def can_be_picked(self) -> bool:
        given = self.features.data.given_as
        return self.is_column_major or given == GivenAs(container="array")


@dataclass(frozen=True)
class Draft:
    """A matrix that may be overwritten, in the memory order that scikit-learn would give it."""

    matrix: Floats
    """Its columns are as a `GivenColumn`'s values."""
    levels: Sequence[Levels] = ()
    """Empty if every column holds numbers."""

    @classmethod
    def of(cls, values: Any, *, converted: bool = False) -> Self | None:
        """None unless they are 64-bit floats, labels, or integers that are to be `converted`."""
        if isinstance(values, cls):
            return values
        if isinstance(values, Unread):
            return cls._read(values, converted)
        return cls(values.copy(order="K")) if _is_float_matrix(values) else None

    @classmethod
    def _read(cls, unread: Unread, converted: bool) -> Self | None:
        data, rows = unread.features.data, unread.features.rows
        columns = [GivenColumn.of(each, data) for each in unread.columns]
        kinds = {each.kind for each in columns}
        is_exact = kinds in ({"float"}, {"float", "integer"}, {"text"}, {"float", "text"})
        if "other" in kinds or not (is_exact or converted):
            return None
        is_frame = unread.named or (data.given_as is not None and data.given_as.keeps_names)
        if kinds == {"float"} and not is_frame:
            return cls(unread.features.read(unread.columns, named=False))
        if not unread.is_column_major:
            return None
        matrix = np.empty((len(rows), len(columns)), order="F")  # As a DataFrame's values are.
        for line, column in zip(matrix.T, columns, strict=True):
            column.values.take(rows, out=line, mode="clip")
        return cls.of_columns(matrix, [each.levels for each in columns])

    @classmethod
    def of_columns(cls, matrix: Floats, levels: Sequence[Levels]) -> Self:
        return cls(matrix, levels if any(each is not None for each in levels) else ())


def _is_float_matrix(values: Any) -> bool:
    is_matrix = isinstance(values, np.ndarray) and values.ndim == 2 and values.size > 0
    return is_matrix and values.dtype == np.float64


def names_of(columns: Sequence[Column], data: Data) -> list[str | None]:
    """An array's columns have none."""
    is_frame = data.given_as is None or data.given_as.container == "frame"
    return [each.name if is_frame else None for each in columns]


def with_level(codes: Floats, levels: NDArray[Any], label: str) -> tuple[NDArray[Any], int]:
    """The levels with this one among them, and its code. `codes` are renumbered in place."""
    at = int(np.searchsorted(levels, label))
    if at < len(levels) and levels[at] == label:
        return levels, at
    codes += codes >= at
    return np.insert(levels, at, label), at


def finished(values: Any) -> Any:
    """As scikit-learn would have them."""
    if isinstance(values, Unread):
        read = values.features.read(values.columns, named=values.named)
        if values.is_flat and read.ndim == 2:
            return getattr(read, "iloc", read)[:, 0]
        return np.asfortranarray(read) if values.is_picked and type(read) is np.ndarray else read
    if not isinstance(values, Draft):
        return values
    if not values.levels:
        return values.matrix
    labels = values.matrix.astype(object)
    for line, codes, levels in zip(labels.T, values.matrix.T, values.levels, strict=True):
        if levels is not None:
            line[:] = np.append(levels, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
    return labels
