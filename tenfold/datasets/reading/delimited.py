"""CSV and its relatives: what the first lines show about the rest."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tenfold.datasets.reading.cells import Cells, read_error
from tenfold.datasets.reading.header import (
    HEAD_RECORDS,
    Record,
    cells_below,
    find_header,
    usual_width,
)
from tenfold.datasets.reading.numbers import TWO_WAYS
from tenfold.datasets.reading.tokenizers import (
    DelimitedFile,
    irregular_columns,
    regular_columns,
)
from tenfold.spec.dataset import ReadOptions

# In a tie the earlier wins: commas and spaces also occur inside values.
DELIMITERS = "\t;|, "
HEAD_CHARACTERS = 1 << 20
PLAIN_NUMBER = re.compile(r"-?[\d.]+(?:[eE][+-]?\d+)?")
PLAIN_FRACTION = re.compile(rf"(?!{TWO_WAYS}$)-?\d*\.0*[1-9]\d*")


def read_delimited(path: Path, encoding: str, options: ReadOptions) -> Cells:
    skipped = set(options.skip_lines or ())
    delimiters = stated_delimiter(options.delimiter) if options.delimiter else DELIMITERS
    heads = {
        (file := DelimitedFile(path, encoding, delimiter)): _head(
            file.records(options.header_row or 1, skipped, strict=False)
        )
        for delimiter in delimiters
    }
    file = max(heads, key=lambda file: _fitness(file.delimiter, heads[file]))
    header = find_header(heads[file], options, "line")
    body = [record for record in heads[file] if record.line > header.line]
    width = _width(header, body)
    regular = None
    if not skipped and file.delimiter != " ":
        # Options may ask for a number's spelling, which only text keeps.
        needs_text = options.types or options.missing or options.date_format
        decimals = set() if needs_text else _decimal_columns(body, width)
        regular = regular_columns(file, header, width, decimals)
    columns, places = regular or irregular_columns(
        file.records(header.last_line + 1, skipped, strict=True), width, file.delimiter
    )
    cells = cells_below(header, columns, places, options)
    if file.delimiter == ";":
        cells.decimal = ""  # Semicolons are used where a point may separate thousands.
    return cells


def stated_delimiter(stated: str) -> str:
    delimiter = "\t" if stated in ("\\t", "tab") else stated
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"read.delimiter is {stated!r}. Give one ASCII character, such as ';', or 'tab'."
        raise read_error("invalid_delimiter", detail, "delimiter")
    return delimiter


def _head(records: Iterator[Record]) -> list[Record]:
    head, size = [], 0
    for record in islice(records, HEAD_RECORDS):
        head.append(record)
        size += sum(map(len, record.fields)) + len(record.fields)
        if size > HEAD_CHARACTERS and len(head) >= 10:
            break
    return head


def _fitness(delimiter: str, head: list[Record]) -> tuple[int, bool]:
    width, count = usual_width(head)
    if width < 2:
        return 0, delimiter == ","
    # Spaces separate fields only in a plain table of numbers.
    if delimiter == " " and (count < len(head) or 2 * len(head[-1].numbers) <= width):
        return -1, False
    return count, delimiter != " "


def _width(header: Record, body: list[Record]) -> int:
    """The header's width, unless it and all the rows differ by a trailing separator."""
    width, count = usual_width(body)
    trailing = count > 1 and all(max(each.filled) < len(header.fields) for each in body)
    fits = width > max(header.filled, default=width)
    return width if fits and (trailing or width < len(header.fields)) else len(header.fields)


def _decimal_columns(body: list[Record], width: int) -> set[int]:
    """Those that start as decimals beyond doubt. Arrow parses them without keeping their text."""
    columns = zip(*(each.fields for each in body if len(each.fields) == width), strict=True)
    return {
        position
        for position, fields in enumerate(columns)
        if any(map(PLAIN_FRACTION.fullmatch, fields))
        and all(map(PLAIN_NUMBER.fullmatch, filter(None, fields)))
    }
