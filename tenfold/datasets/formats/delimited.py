"""Delimited text, such as CSV: detects the delimiter, quoting and header from the first lines."""

import re
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from tenfold.datasets.cells import Cells
from tenfold.datasets.columns.numbers import AMBIGUOUS
from tenfold.datasets.errors import check_shape, read_error
from tenfold.datasets.formats.encoding import lines_of
from tenfold.datasets.formats.tokenizers import DelimitedFile, columns_of
from tenfold.datasets.layout.header import (
    HEAD_RECORDS,
    Header,
    below_comments,
    cells_below,
    find_header,
    usual_width,
)
from tenfold.datasets.layout.records import Record
from tenfold.spec.dataset import ReadOptions

# In a tie the earlier wins: commas and spaces also occur inside values.
DELIMITERS = "\t;|, "
HEAD_CHARACTERS = 1 << 20
COMMENT_LINES = 1000
PLAIN_NUMBER = re.compile(r"-?[\d.]+(?:[eE][+-]?\d+)?")
PLAIN_FRACTION = re.compile(rf"(?!{AMBIGUOUS}$)-?\d*\.0*[1-9]\d*")


def read_delimited(path: Path, encoding: str, options: ReadOptions, max_bytes: int) -> Cells:
    file, head = _file_and_head(path, encoding, options)
    header = find_header(head, options, "line")
    body = [record for record in head if record.line > header.last_line]
    names, *rows = _first_lines(file, header)
    # R puts every name in quotes, and labels too.
    all_quoted = file.quotes and names.count('"') >= 2 * len(header.filled) > 0
    like_r = all_quoted and any('"' in row for row in rows)
    indented = file.delimiter == " " and names[:1].isspace()
    if (like_r or indented) and _leaves_row_names_out(header, body):
        header = replace(header, fields=["", *header.fields])
    named = len(options.column_names or ())
    width = named if named == usual_width(body)[0] > 0 else _width(header, body)
    check_shape(columns=len(header.filled))
    # Options may ask for a number's spelling, which only text keeps.
    needs_text = options.types or options.missing or options.date_format
    numbers = {} if needs_text else _plain_columns(body, width)
    columns, places = columns_of(file, header.last_line, width, numbers, max_bytes)
    cells = cells_below(header, columns, places, options)
    cells.inferred |= {"encoding": encoding, "delimiter": file.delimiter}
    if not file.quotes:
        cells.inferred["quotes"] = False
    if file.delimiter == ";":
        cells.decimal = ""  # Semicolons are used where a point may separate thousands.
    if like_r and not file.holds('"NA"'):
        cells.missing = ["NA"]  # R would have quoted a label NA, such as Namibia's code.
    return cells


def stated_delimiter(stated: str) -> str:
    delimiter = "\t" if stated in ("\\t", "tab") else stated
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"read.delimiter is {stated!r}. Give one ASCII character, such as ';', or 'tab'."
        raise read_error("invalid_delimiter", detail, "delimiter")
    return delimiter


def _file_and_head(
    path: Path, encoding: str, options: ReadOptions
) -> tuple[DelimitedFile, list[Record]]:
    skipped, quotes = frozenset(options.skip_lines or ()), options.quotes is not False
    delimiters = stated_delimiter(options.delimiter) if options.delimiter else DELIMITERS
    files = {each: DelimitedFile(path, encoding, each, skipped, quotes) for each in delimiters}
    heads = {each: _head(file, options) for each, file in files.items()}
    best = max(heads, key=lambda each: _delimiter_score(each, heads))
    if options.quotes is None and files[best].quotes_are_text():
        plain = replace(files[best], quotes=False)
        return plain, _head(plain, options)
    return files[best], heads[best]


def _head(file: DelimitedFile, options: ReadOptions) -> list[Record]:
    records = file.records(options.header_row or 1, strict=False)
    head, size, comments = list[Record](), 0, 0
    for record in filter(lambda each: each.filled, records):
        comments += comments == len(head) < COMMENT_LINES and record.is_comment
        head.append(record)
        size += sum(map(len, record.fields)) + len(record.fields)
        if len(head) - comments >= (10 if size > HEAD_CHARACTERS else HEAD_RECORDS):
            break
    return head


def _delimiter_score(delimiter: str, heads: dict[str, list[Record]]) -> tuple[int, int]:
    """How many records have the usual number of fields, and what settles a tie."""
    head = below_comments(heads[delimiter])
    width, count = usual_width(head)
    if width < 2:
        return 0, delimiter == ","
    if delimiter != " ":
        return count, 1
    # Spaces count only where no other delimiter does: in every row, in runs or among numbers.
    numbers = len(head[-1].numbers)
    plain = not _has_other_delimiters(head[0])
    regular = all(len(record.fields) == width for record in head[1:])
    numeric = 2 * numbers > width and 5 * count >= 4 * len(head)
    lined_up = all("  " in each.cells[0] for each in heads.get(",", head))
    in_columns = numbers and plain and (regular or lined_up)
    if not (in_columns or (numeric and not _has_other_delimiters(head[-1]))):
        return -1, 0
    # Spaces may line up the numbers, and a tab set off the last field.
    by_tabs = heads.get("\t") or head
    return count, 2 if plain and numbers > len(by_tabs[-1].numbers) + 2 else 0


def _has_other_delimiters(record: Record) -> bool:
    return any(set(field) & set(";|,") for field in record.fields)


def _leaves_row_names_out(header: Header, body: list[Record]) -> bool:
    """R's write.table and printed tables name the rows, and give that column no name."""
    names = [each.fields[0] for each in body if len(each.fields) == len(header.fields) + 1]
    return len(set(names)) == len(body) > 1 and any(each.cells[-1] for each in body)


def _first_lines(file: DelimitedFile, header: Header) -> list[str]:
    with closing(lines_of(file.path, file.encoding)) as lines:
        return list(islice(lines, max(header.line - 1, 0), header.line + HEAD_RECORDS))


def _width(header: Record, body: list[Record]) -> int:
    """The header's width, unless it and all the rows differ by a trailing separator."""
    width, count = usual_width(body)
    trailing = count > 1 and all(max(each.filled) < len(header.fields) for each in body)
    fits = width > max(header.filled, default=width)
    return width if fits and (trailing or width < len(header.fields)) else len(header.fields)


def _plain_columns(body: list[Record], width: int) -> dict[int, pa.DataType]:
    """Columns whose first rows are plain decimals. Arrow parses them without keeping their text."""
    columns = zip(*(each.fields for each in body if len(each.fields) == width), strict=True)
    return {
        position: pa.float64()
        for position, fields in enumerate(columns)
        if any(map(PLAIN_FRACTION.fullmatch, fields))
        and all(map(PLAIN_NUMBER.fullmatch, filter(None, fields)))
    }
