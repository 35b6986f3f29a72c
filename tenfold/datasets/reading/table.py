"""From cells to a snapshot's table."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa

from tenfold.datasets.limits import check_shape
from tenfold.datasets.reading.cells import (
    Array,
    Cells,
    TextColumn,
    read_error,
    refuse_idle_options,
    whole,
)
from tenfold.datasets.reading.decimal_marks import DecimalMarks
from tenfold.datasets.reading.numbers import Numbers
from tenfold.datasets.reading.text_columns import is_free_text, read_text
from tenfold.datasets.reading.totals import settle_totals
from tenfold.datasets.reading.typed_columns import as_text, simplified, type_of
from tenfold.spec.dataset import ColumnType, ReadOptions
from tenfold.spec.names import match_column
from tenfold.spec.problem import TenfoldError

Undecided = tuple[TextColumn, Numbers]


def typed_table(cells: Cells, options: ReadOptions) -> pa.Table:
    """Uses up `cells`: each column's text is let go as soon as it is read."""
    check_shape(len(cells.places.numbers), len(cells.names))
    _check_names(cells)
    if cells.free_form:
        settle_totals(cells, options.totals_row)
    if not cells.names or len(cells.places.numbers) == 0:
        raise TenfoldError("empty_dataset", "The data has no rows. Check the export or the query.")
    declared = {
        match_column(name, cells.names, "/dataset/read/types"): kind
        for name, kind in (options.types or {}).items()
    }
    marks = DecimalMarks(cells.decimal)
    if cells.free_form and any(pa.types.is_floating(each.type) for each in cells.columns):
        marks.proven.add(".")  # The tokenizer has parsed decimals.

    def read(position: int) -> Array | Undecided:
        name, values = cells.names[position], cells.columns[position]
        cells.columns[position] = None
        column = TextColumn(name, values, cells.places, cells.free_form, cells.missing)
        return _read(column, declared.get(name), options, marks)

    pa.default_memory_pool().release_unused()  # The tokenizer's buffers.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list(pool.map(read, range(len(cells.names))))
    columns = [whole(marks.choose(*each)) if isinstance(each, tuple) else each for each in found]
    kinds = [
        declared.get(name) or type_of(values) or ("text" if is_free_text(values) else "category")
        for name, values in zip(cells.names, columns, strict=True)
    ]
    if "datetime" not in kinds:
        refuse_idle_options(options, ["date_format"], "this table, where no column has that format")
    fields = [
        pa.field(name, values.type, metadata={"type": kind})
        for name, values, kind in zip(cells.names, columns, kinds, strict=True)
    ]
    return pa.table(columns, schema=pa.schema(fields))


def _check_names(cells: Cells) -> None:
    seen: dict[str, int] = {}
    for position, name in enumerate(cells.names, start=1):
        if (earlier := seen.setdefault(name, position)) != position:
            remedy = "Rename one"
            if cells.free_form:
                remedy += ", or give read.header_row and all the names in read.column_names"
            detail = f"The header names both column {earlier} and column {position} {name!r}."
            raise read_error("duplicate_column", f"{detail} {remedy}.", "column_names")


def _read(
    column: TextColumn, declared: ColumnType | None, options: ReadOptions, marks: DecimalMarks
) -> Array | Undecided:
    """Numbers that need the table's decimal mark are left undecided; the others teach it."""
    values = simplified(column.values)
    if kind := type_of(values):
        # read.missing and read.date_format speak of numbers too: -999, 20240131.
        respelled = kind == "number" and (options.missing or options.date_format)
        if declared in (None, kind) and not respelled:
            return whole(values)
        values, options = as_text(values), options.model_copy(update={"decimal": "."})
    elif pa.types.is_dictionary(column.values.type):
        declared = declared or "category"
    column = replace(column, values=values)
    found = read_text(column, declared, options)
    if not isinstance(found, Numbers):
        return whole(found)
    if len(found.doubtful) and not options.decimal:
        return column, found
    if kind is None:
        marks.learn(found)
    return whole(found.readings.get(options.decimal or "", next(iter(found.readings.values()))))
