"""What a model is fitted on and asked about: rows of raw columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.estimators.nesting import may_write, needs_dense
from tenfold.evaluation.preprocessing.given_as import as_given

KEPT_CELLS = 4_000_000  # A larger matrix is not worth a second copy of the table.
_BLOCK_CELLS = 65_536  # Turning columns into rows is quick while the block stays in cache.


@dataclass(frozen=True)
class RawFeatures:
    """Some rows of a table's feature columns, before any preprocessing."""

    data: Data
    rows: Ints

    def read(self, columns: Sequence[Column], *, named: bool) -> Any:
        """A new row-major matrix; or a DataFrame, where names are wanted or there are labels."""
        data = self.data
        if data.given_as is not None:
            return as_given(data, columns, self.rows, self._numbers, named)
        if named or not all(column.is_numeric for column in columns):
            return _frame(columns, self.rows)
        return self._numbers(columns)

    def _numbers(self, columns: Sequence[Column], order: str = "C") -> Floats:
        data = self.data
        if order == "F":
            lines = np.empty((len(columns), len(self.rows)))
            for column, line in zip(columns, lines, strict=True):
                column.numbers.take(self.rows, out=line, mode="clip")
            return lines.T
        if len(data) * len(columns) > KEPT_CELLS:
            return _matrix(columns, self.rows)
        key = (RawFeatures, *columns)
        if key not in data.memo:
            data.memo[key] = _matrix(columns, np.arange(len(data)))
        taken: Floats = data.memo[key].take(self.rows, axis=0)
        return taken


@dataclass(frozen=True)
class TrainSet:
    features: RawFeatures
    target: NDArray[Any]
    """Floats, or positions in `Data.classes`."""
    weight: Floats | None = None

    @classmethod
    def of(cls, data: Data, rows: Ints) -> Self:
        weight = None if data.fit_weight is None else data.fit_weight[rows]
        return cls(RawFeatures(data, rows), data.y[rows], weight)

    def where(self, mask: NDArray[np.bool_]) -> Self:
        features = RawFeatures(self.features.data, self.features.rows[mask])
        weight = None if self.weight is None else self.weight[mask]
        return type(self)(features, self.target[mask], weight)


class Preprocessor(Protocol):
    """Turns raw columns into an estimator's input. Each fit takes a shallow copy of its own."""

    def fit_transform(self, train: TrainSet) -> Any: ...

    def transform(self, features: RawFeatures) -> Any: ...


def as_input(features: Any, receiver: Any) -> Any:
    """Features that `receiver` can take, and cannot change under others that share them."""
    if isinstance(features, np.ndarray):
        return features.copy(order="K") if may_write(receiver) else features
    if hasattr(features, "toarray") and needs_dense(receiver):
        return features.toarray()
    return features.copy()


def _matrix(columns: Sequence[Column], rows: Ints) -> Floats:
    matrix = np.empty((len(rows), len(columns)))
    step = max(256, _BLOCK_CELLS // len(columns))
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        matrix[start : start + step] = np.array([each.numbers[block] for each in columns]).T
    return matrix


def _frame(columns: Sequence[Column], rows: Ints) -> Any:
    import pandas as pd

    def values(column: Column) -> Any:
        if column.is_numeric:
            return column.numbers[rows]
        if column.type == "category":
            return pd.Categorical.from_codes(column.codes[rows], column.levels, validate=False)
        return pd.Series(np.append(column.levels, np.nan)[column.codes[rows]], dtype=object)

    return pd.DataFrame({column.name: values(column) for column in columns})
