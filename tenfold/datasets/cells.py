"""What every format yields, and how a fault in it is reported."""

import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tenfold.datasets.arrays import (
    Array,
    texts,
)
from tenfold.datasets.errors import (
    MessyColumnError,
    check_bytes,
    check_shape,
    quoted,
)
from tenfold.spec.dataset import ColumnProblem

CELLS_SHOWN = 5
BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Places:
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
    places: Places
    free_form: bool = False
    """Laid out for people, and so it may end in totals."""
    decimal: str = "."
    """The decimal mark to assume when no number shows it; empty if none is safe."""
    missing: Sequence[str] = ()
    """What the writer of this source is known to put for a missing value."""
    problems: dict[int, ColumnProblem] = field(default_factory=dict)
    """The columns, by position, that the format has found to be messy. They hold text."""
    inferred: dict[str, Any] = field(default_factory=dict)
    """Read options that would have said what the reader found out for itself."""

    def skip(self, rows: NDArray[np.bool_]) -> None:
        """Leaves rows out, and records their lines."""
        lines = self.places.numbers[rows].tolist()
        self.inferred["skip_lines"] = [*self.inferred.get("skip_lines", ()), *lines]
        self.keep(~rows)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        for position, column in enumerate(self.columns):
            self.columns[position] = column.filter(rows)
        self.places = Places(self.places.unit, self.places.numbers[rows])


@dataclass(frozen=True)
class TextColumn:
    name: str
    values: Array
    places: Places
    free_form: bool
    missing: Sequence[str]
    rows: Array | None = None
    """If given, `values` are not repeated, and this is each row's position among them."""

    def spread(self, values: Array) -> Array:
        """From an item for each of `self.values` to one for each row."""
        return values if self.rows is None else values.take(self.rows)

    @property
    def cells(self) -> Array:
        return self.spread(self.values)

    def refusal(
        self, code: str, culprits: Array, complaint: str, option: str, remedy: str
    ) -> MessyColumnError:
        """An error about the first cells that hold one of the `culprits`."""
        rows = np.flatnonzero(pc.is_in(cells := self.cells, culprits))
        first, *others = (
            f"{self.places[row]}: {quoted(cells[row].as_py())}" for row in rows[:CELLS_SHOWN]
        )
        also = f" ({len(rows):,} rows in all; also {', '.join(others)})" if others else ""
        detail = f"Column {self.name!r}, {first} {complaint}{also}. {remedy}"
        return MessyColumnError(code, detail, f"/dataset/read/{option}")

    @property
    def as_category(self) -> str:
        return f'set read.types to {{"{self.name}": "category"}}'


def columns_from(
    rows: Iterator[tuple[int, list[str]]], width: int, max_bytes: int = sys.maxsize
) -> tuple[list[Array], Places]:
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
    return columns, Places("line", np.asarray(lines))
