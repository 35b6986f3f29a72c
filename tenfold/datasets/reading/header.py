"""Finding the table in a grid that people laid out: a text file or a sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.limits import check_shape
from tenfold.datasets.reading.cells import Array, Cells, Places, every, quoted, read_error
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.problem import TenfoldError

HEAD_RECORDS = 100
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?")


@dataclass(frozen=True)
class Record:
    line: int
    last_line: int
    fields: list[str]

    @property
    def filled(self) -> set[int]:
        return {position for position, field in enumerate(self.fields) if field.strip()}

    @property
    def numbers(self) -> list[str]:
        return [field for field in map(str.strip, self.fields) if NUMBER.fullmatch(field)]


def usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of fields, and how many records have it."""
    widths = Counter(len(record.fields) for record in records)
    return widths.most_common(1)[0] if widths else (0, 0)


def find_header(head: list[Record], options: ReadOptions, unit: str) -> Record:
    """`head` is the first records that are not blank, from `header_row` if that is given."""
    if options.header_row and not (head and head[0].line == options.header_row):
        detail = f"read.header_row is {options.header_row}, but that {unit} holds no names."
        raise read_error("no_header", f"{detail} Count from 1, as an editor does.", "header_row")
    if not head:
        raise TenfoldError("empty_dataset", "The file is empty. Check the export that made it.")
    if options.column_names and not options.header_row:
        return Record(0, 0, [""] * len(head[0].fields))
    header = head[0] if options.header_row else _likeliest(head)
    check_shape(columns=len(header.filled))
    if not options.header_row and _is_data(header):
        raise read_error(
            "no_header",
            f"The column names should be on {unit} {header.line}, but it holds values such as "
            f"{quoted(header.numbers[0])}. Set read.header_row to the {unit} that has the names, "
            "or give them in read.column_names if the file has none. "
            "If it is split in the wrong places, set read.delimiter.",
            "header_row",
        )
    return header


def cells_below(
    header: Record, columns: list[Array], places: Places, options: ReadOptions
) -> Cells:
    """Names the columns. Leaves out blank rows, further headers, and blank nameless columns."""
    names = [clean_name(field) for field in header.fields]
    names += [""] * (len(columns) - len(names))
    kept = [at for at, column in enumerate(columns) if names[at] or not every(_blank(column))]
    # An index that pandas wrote has no name, and this is what pandas calls it.
    names = [names[at] or f"Unnamed: {at}" for at in kept]
    if options.column_names and len(options.column_names) != len(names):
        detail = f"read.column_names has {len(options.column_names)} names for {len(names)} columns"
        raise read_error("wrong_column_count", f"{detail}. Name each one.", "column_names")
    cells = Cells(options.column_names or names, [columns[at] for at in kept], places, True)
    columns.clear()
    spelled = [header.fields[at] if at < len(header.fields) else "" for at in kept]
    void = _rows_where(cells, lambda at, column: _blank(column))
    if len(header.filled) > 1:  # Joining files repeats the header.
        void += _rows_where(cells, lambda at, column: _equal(column, spelled[at]))
    if void:
        cells.keep(~np.isin(np.arange(len(places.numbers)), void))
    return cells


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _likeliest(head: list[Record]) -> Record:
    width, _ = usual_width(head)
    used = set().union(*(record.filled for record in head if len(record.fields) == width))
    wide = [
        record
        for record in head
        if (2 * len(record.filled) > len(used) or record.filled == used - {0})
        and not (record.fields[0].startswith("#") and len(record.fields) != width)
    ]
    # A title may be wide too, but it does not name every column.
    complete = [record for record in wide if record.filled | {0} == used | {0}]
    # Or it stands apart, by an empty line, from names that have numbers below them.
    for above, record, below in zip(complete, complete[1:], complete[2:], strict=False):
        apart = above.last_line + 1 < record.line == below.line - 1
        if apart and below.numbers and _could_be_names(record, head):
            return record
        if record.numbers:
            break
    return complete[0] if complete and _could_be_names(complete[0], head) else (wide or head)[0]


def _could_be_names(record: Record, head: list[Record]) -> bool:
    """Names are not numbers or gaps, and are not found again in their own columns."""
    others = (each.fields for each in head if each.fields != record.fields)
    recur = any(a == b != "" for row in others for a, b in zip(row, record.fields, strict=False))
    return not (record.numbers or recur or {"NA", "N/A", "NaN", "?"} & set(record.fields))


def _is_data(header: Record) -> bool:
    """Numbers can be names when they count from 0, are years, or rise beside a word."""
    numbers = header.numbers
    if 2 * len(numbers) < len(header.filled):
        return False
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        return True
    counts = [int(number) for number in numbers]
    rising = all(a < b for a, b in pairwise(counts)) and len(counts) < len(header.filled)
    years = len(counts) > 1 and all(1800 <= a < b <= 2200 for a, b in pairwise(counts))
    return not (rising or years or counts == list(range(len(counts))))


def _blank(column: Array) -> Array:
    if pa.types.is_floating(column.type):
        return column.is_null()
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column)).fill_null(True)


def _equal(column: Array, name: str) -> Array:
    if pa.types.is_floating(column.type):
        return pa.chunked_array([pa.repeat(False, len(column))])
    return pc.equal(column.fill_null(""), name)


def _rows_where(cells: Cells, test: Callable[[int, Array], Array]) -> list[int]:
    """Those that pass in every column. After the first column, few are left to try."""
    rows = np.flatnonzero(test(0, cells.columns[0]) if cells.columns else ())
    for at, column in enumerate(cells.columns):
        if len(rows):
            rows = rows[test(at, column.take(rows)).to_numpy()]
    return list(rows.tolist())
