"""What passes between quick transformers, in place of DataFrames and arrays of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.preprocessing.inputs import RawFeatures

Levels = NDArray[Any] | None
"""A column's labels, sorted. None for a column of numbers."""


@dataclass(frozen=True)
class Unread:
    """Columns of the table. scikit-learn would get `features.read(columns, named=named)`."""

    features: RawFeatures
    columns: Sequence[Column]
    named: bool

    @property
    def is_plain_frame(self) -> bool:
        """Whether any of its columns, taken as an array, would be column-major."""
        given = self.features.data.given_as
        return given is None or (given.container == "frame" and not given.row_major)


@dataclass(frozen=True)
class Draft:
    """A matrix that may be overwritten, in the memory order that scikit-learn would give it.

    A label is its position in its column's levels. Whatever is missing is NaN.
    """

    matrix: Floats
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
        columns, rows = unread.columns, unread.features.rows
        kinds = {kind_of(each, unread.features.data) for each in columns}
        is_exact = kinds in ({"float"}, {"float", "integer"}, {"label"}, {"float", "label"})
        if "other" in kinds or not (is_exact or converted):
            return None
        are_numbers = "label" not in kinds
        if are_numbers and not unread.named and kinds == {"float"}:
            return cls(unread.features.read(columns, named=False))
        if not unread.is_plain_frame:
            return None
        matrix = np.empty((len(rows), len(columns)), order="F")  # As a DataFrame's values are.
        for line, column in zip(matrix.T, columns, strict=True):
            if column.is_numeric:
                column.numbers.take(rows, out=line, mode="clip")
            else:
                line[:] = coded(column, rows)
        return cls(matrix, () if are_numbers else [levels_of(each) for each in columns])


def _is_float_matrix(values: Any) -> bool:
    is_matrix = isinstance(values, np.ndarray) and values.ndim == 2 and values.size > 0
    return is_matrix and values.dtype == np.float64


def kind_of(column: Column, data: Data) -> Literal["float", "integer", "bool", "label", "other"]:
    """As a model gets it. `other` is not the table's own values, or has pandas' own gaps."""
    if (given := data.given_as) is None:
        return "float" if column.is_numeric else "label"
    dtype = given.dtypes.get(column.name, "float64")
    if column.name in given.json_columns or given.container == "series":
        return "other"
    if not column.is_numeric:
        is_text = all(isinstance(each, str) for each in dtype)  # Or a dtype's name.
        has_na = dtype == "string" and column.arrow.null_count
        return "label" if is_text and given.container == "frame" and not has_na else "other"
    if dtype == "float64":
        return "float"
    return "bool" if dtype == "bool" else "integer" if "int" in dtype else "other"


def coded(column: Column, rows: Any = slice(None)) -> Floats:
    codes = column.codes[rows]
    return np.where(codes < 0, np.nan, codes) if column.arrow.null_count else codes.astype(float)


def levels_of(column: Column) -> Levels:
    return None if column.is_numeric else column.levels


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
        return values.features.read(values.columns, named=values.named)
    if not isinstance(values, Draft):
        return values
    if not values.levels:
        return values.matrix
    labels = values.matrix.astype(object)
    for line, codes, levels in zip(labels.T, values.matrix.T, values.levels, strict=True):
        if levels is not None:
            line[:] = np.append(levels, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
    return labels
