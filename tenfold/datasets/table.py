"""From a format's cells to a snapshot's table: names, totals and each column's type."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

import pyarrow as pa

from tenfold.datasets.arrays import Array, one_chunk
from tenfold.datasets.cells import Cells
from tenfold.datasets.columns.numbers import Numbers
from tenfold.datasets.columns.text import (
    MessyColumnError,
    TextColumn,
    as_labels,
    is_free_text,
    read_text,
)
from tenfold.datasets.columns.typed import as_text, simplified, type_of
from tenfold.datasets.errors import check_shape, refuse_unused_option
from tenfold.datasets.layout.totals import settle_totals
from tenfold.spec.dataset import ColumnProblem, ColumnType, ReadOptions
from tenfold.spec.names import ColumnNames
from tenfold.spec.problem import TenfoldError

Undecided = tuple[TextColumn, Numbers]


@dataclass(frozen=True)
class MessyColumn:
    """A column that could not be read: its text, and why."""

    values: Array
    problem: ColumnProblem

    @classmethod
    def of(cls, column: TextColumn, error: MessyColumnError) -> Self:
        problem = ColumnProblem(code=error.problem.code, detail=error.problem.detail)
        return cls(one_chunk(as_labels(replace(column, values=as_text(column.values)))), problem)


@dataclass
class DecimalMarks:
    """Picks the decimal mark for numbers such as 1,234, from what the other columns show."""

    usual: str
    comma_separated: bool
    proven: set[str] = field(default_factory=set)
    groups_thousands: bool = False
    chosen: set[str] = field(default_factory=set)

    @property
    def inferred(self) -> str | None:
        """The mark chosen for ambiguous numbers, or the comma if no number has another."""
        marks = self.chosen or (self.proven if self.proven == {","} else set())
        return min(marks) if len(marks) == 1 else None

    def learn(self, numbers: Numbers) -> None:
        if len(numbers.readings) == 1:
            self.proven.update(numbers.readings)
            if numbers.groups_thousands:
                self.groups_thousands = True

    def choose(self, column: TextColumn, numbers: Numbers) -> Array:
        written = "," if "," in numbers.doubtful[0].as_py() else "."
        marks = self.proven or {self.usual} & {written}
        if not marks and self.comma_separated and not numbers.all_doubtful:
            marks = {"."}  # Those who write decimal commas separate fields with something else.
        # Decimals elsewhere are too little ground for making every value 1,000 times larger.
        unsafe = written not in marks and numbers.all_doubtful and not self.groups_thousands
        if len(marks) == 1 and not unsafe:
            self.chosen |= marks
            return numbers.readings[min(marks)]
        remedy = (
            f"Set read.decimal to {written!r} if that is a decimal mark, or to "
            f"{'.,'.replace(written, '')!r} if it separates thousands."
        )
        complaint = "can be read as two numbers, and no other row settles which"
        raise column.refusal("ambiguous_number", numbers.doubtful, complaint, "decimal", remedy)


def typed_table(cells: Cells, options: ReadOptions) -> pa.Table:
    """Empties `cells`: each column's text is freed as soon as it is read."""
    check_shape(len(cells.places.numbers), len(cells.names))
    names = cells.names = _distinct(cells.names)
    if cells.free_form:
        settle_totals(cells, options.totals_row)
    if not names or len(cells.places.numbers) == 0:
        raise TenfoldError("empty_dataset", "The data has no rows. Check the export or the query.")
    known = ColumnNames(names)
    declared = {
        known.match(name, "/dataset/read/types"): kind
        for name, kind in (options.types or {}).items()
    }
    marks = DecimalMarks(cells.decimal, cells.inferred.get("delimiter") == ",")
    if cells.free_form and any(pa.types.is_floating(each.type) for each in cells.columns):
        marks.proven.add(".")  # The tokenizer has parsed decimals.

    def read(position: int) -> Array | Undecided | MessyColumn:
        name, values = names[position], cells.columns[position]
        cells.columns[position] = None
        if position in cells.problems:
            return MessyColumn(one_chunk(values), cells.problems[position])
        column = TextColumn(name, values, cells.places, cells.free_form, cells.missing)
        try:
            return _read(column, declared.get(name), options, marks)
        except MessyColumnError as error:
            return MessyColumn.of(column, error)

    pa.default_memory_pool().release_unused()  # The tokenizer's buffers.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list((pool.map if pa.cpu_count() > 1 else map)(read, range(len(names))))
    found = [_decided(marks, *each) if isinstance(each, tuple) else each for each in found]
    fields = [
        _field(name, each, declared.get(name)) for name, each in zip(names, found, strict=True)
    ]
    may_hold_dates = any(
        isinstance(each, MessyColumn) or type_of(each) == "datetime" for each in found
    )
    if options.date_format is not None and not may_hold_dates:
        refuse_unused_option("date_format", "this table, where no column has that format")
    used = _options_used(options, {"decimal": marks.inferred, **cells.inferred})
    return pa.table(
        [each.values if isinstance(each, MessyColumn) else each for each in found],
        schema=pa.schema(fields, metadata={"read": used.model_dump_json(exclude_none=True)}),
    )


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets a suffix, as in pandas: x, x.1, x.2."""
    taken, distinct = set(names), []
    suffixes: dict[str, Iterator[str]] = {}
    for name in names:
        if name in suffixes:
            distinct.append(next(each for each in suffixes[name] if each not in taken))
            taken.add(distinct[-1])
        else:
            distinct.append(name)
            suffixes[name] = map(f"{name}.".__add__, map(str, count(1)))
    return distinct


def _options_used(given: ReadOptions, inferred: dict[str, Any]) -> ReadOptions:
    skipped = sorted({*(given.skip_lines or ()), *inferred.get("skip_lines", ())})
    return ReadOptions(**inferred | given.to_json() | {"skip_lines": skipped or None})


def _field(name: str, found: Array | MessyColumn, declared: ColumnType | None) -> pa.Field:
    if isinstance(found, MessyColumn):
        metadata = {"type": "category", "problem": found.problem.model_dump_json()}
        return pa.field(name, found.values.type, metadata=metadata)
    kind = declared or type_of(found) or ("text" if is_free_text(found) else "category")
    metadata = {"type": kind, "declared": "true"} if declared else {"type": kind}
    return pa.field(name, found.type, metadata=metadata)


def _decided(marks: DecimalMarks, column: TextColumn, numbers: Numbers) -> Array | MessyColumn:
    try:
        return one_chunk(marks.choose(column, numbers))
    except MessyColumnError as error:
        return MessyColumn.of(column, error)


def _read(
    column: TextColumn, declared: ColumnType | None, options: ReadOptions, marks: DecimalMarks
) -> Array | Undecided:
    """Numbers that need the table's decimal mark are left undecided; the others are evidence."""
    values = simplified(column.values)
    if kind := type_of(values):
        # read.missing and read.date_format apply to numbers too: -999, 20240131.
        respelled = kind == "number" and (options.missing or options.date_format)
        if declared in (None, kind) and not respelled:
            return one_chunk(values)
        values, options = as_text(values), options.model_copy(update={"decimal": "."})
    elif pa.types.is_dictionary(column.values.type):
        declared = declared or "category"
    column = replace(column, values=values)
    found = read_text(column, declared, options)
    if not isinstance(found, Numbers):
        return one_chunk(found)
    if len(found.doubtful) and not options.decimal:
        return column, found
    if kind is None:
        marks.learn(found)
    return one_chunk(found.readings.get(options.decimal or "", next(iter(found.readings.values()))))
