"""Finding the table in a grid that people laid out: a text file or a sheet."""

import re
import unicodedata
from collections import Counter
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
    """Names the columns, and leaves out blank rows, and blank columns that have no name."""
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
    if len(blank := _blank_rows(cells)):
        cells.keep(~np.isin(np.arange(len(places.numbers)), blank))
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
    complete = next((record for record in wide if record.filled | {0} == used | {0}), None)
    return complete if complete and not complete.numbers else (wide or head)[0]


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


def _blank_rows(cells: Cells) -> Array:
    rows = None
    for column in cells.columns:
        if rows is None:
            rows = np.flatnonzero(_blank(column))
        elif len(rows):
            rows = rows[_blank(column.take(rows)).to_numpy()]
    return () if rows is None else rows
