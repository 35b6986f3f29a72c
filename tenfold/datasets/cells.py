"""What every format yields: columns as the source holds them, with the line of each row."""

import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tenfold.datasets.arrays import Array, texts
from tenfold.datasets.errors import check_bytes, check_shape
from tenfold.spec.dataset import ColumnProblem

BATCH_CELLS = 200_000


@dataclass(frozen=True)
class RowNumbers:
    """Where each row is in its source, counted from 1."""

    unit: str
    numbers: NDArray[np.uint32]

    @classmethod
    def counted(cls, unit: str, rows: int, first: int = 1) -> Self:
        return cls(unit, np.arange(first, first + rows, dtype=np.uint32))

    def __getitem__(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"


@dataclass
class Cells:
    """Columns as the source holds them: text, or values that its format has typed."""

    names: list[str]
    columns: list[Array]
    places: RowNumbers
    free_form: bool = False
    """A text file or a sheet, which may end in totals and notes."""
    decimal: str = "."
    """The decimal mark to assume when no number shows it; empty if none is safe."""
    missing: Sequence[str] = ()
    """What the writer of this source is known to put for a missing value."""
    problems: dict[int, ColumnProblem] = field(default_factory=dict)
    """The columns, by position, that the format has found to be messy. They hold text."""
    inferred: dict[str, Any] = field(default_factory=dict)
    """What the reader detected, as the `read` options that would have stated it."""

    def skip(self, rows: NDArray[np.bool_]) -> None:
        """Leaves rows out, and records their lines."""
        lines = self.places.numbers[rows].tolist()
        self.inferred["skip_lines"] = [*self.inferred.get("skip_lines", ()), *lines]
        self.keep(~rows)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        for position, column in enumerate(self.columns):
            self.columns[position] = column.filter(rows)
        self.places = RowNumbers(self.places.unit, self.places.numbers[rows])


def columns_from(
    rows: Iterator[tuple[int, list[str]]], width: int, max_bytes: int = sys.maxsize
) -> tuple[list[Array], RowNumbers]:
    """Columns of text from numbered lines of fields, a batch at a time to spare memory."""
    chunks: list[list[Array]] = [[] for _ in range(width)]
    lines, size = array("I"), 0
    while batch := dict(islice(rows, max(100, BATCH_CELLS // width))):
        lines.extend(batch)
        for column, fields in zip(chunks, zip(*batch.values(), strict=True), strict=True):
            column.append(texts(fields))
            size += column[-1].nbytes
        check_shape(rows=len(lines))
        check_bytes(max(size, 8 * len(lines) * width), max_bytes)
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return columns, RowNumbers("line", np.asarray(lines))
