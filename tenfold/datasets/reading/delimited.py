"""CSV and its relatives: what the first lines show about the rest."""

import re
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tenfold.datasets.reading.cells import Cells, read_error
from tenfold.datasets.reading.encoding import lines_of
from tenfold.datasets.reading.header import (
    HEAD_RECORDS,
    Record,
    cells_below,
    find_header,
    usual_width,
)
from tenfold.datasets.reading.numbers import TWO_WAYS
from tenfold.datasets.reading.tokenizers import DelimitedFile, columns_of
from tenfold.spec.dataset import ReadOptions

# In a tie the earlier wins: commas and spaces also occur inside values.
DELIMITERS = "\t;|, "
HEAD_CHARACTERS = 1 << 20
PLAIN_NUMBER = re.compile(r"-?[\d.]+(?:[eE][+-]?\d+)?")
PLAIN_FRACTION = re.compile(rf"(?!{TWO_WAYS}$)-?\d*\.0*[1-9]\d*")


def read_delimited(path: Path, encoding: str, options: ReadOptions) -> Cells:
    skipped = frozenset(options.skip_lines or ())
    delimiters = stated_delimiter(options.delimiter) if options.delimiter else DELIMITERS
    files = (DelimitedFile(path, encoding, delimiter, skipped) for delimiter in delimiters)
    heads = {file: _head(file, options) for file in files}
    file = max(heads, key=lambda file: _fitness(file.delimiter, heads[file]))
    header = find_header(heads[file], options, "line")
    body = [record for record in heads[file] if record.line > header.line]
    like_r = _quotes_as_r_does(file, header)
    if like_r and _leaves_row_names_out(header, body):
        header = replace(header, fields=["", *header.fields])
    named = len(options.column_names or ())
    width = named if named == usual_width(body)[0] > 0 else _width(header, body)
    # Options may ask for a number's spelling, which only text keeps.
    needs_text = options.types or options.missing or options.date_format
    decimals = set() if needs_text else _decimal_columns(body, width)
    columns, places = columns_of(file, header, width, decimals)
    cells = cells_below(header, columns, places, options)
    cells.inferred |= {"encoding": encoding, "delimiter": file.delimiter}
    if file.delimiter == ";":
        cells.decimal = ""  # Semicolons are used where a point may separate thousands.
    if like_r and not file.holds(r'"\x00?N\x00?A\x00?"'):
        cells.missing = ["NA"]  # Namibia would be in quotes, like any label.
    return cells


def stated_delimiter(stated: str) -> str:
    delimiter = "\t" if stated in ("\\t", "tab") else stated
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        detail = f"read.delimiter is {stated!r}. Give one ASCII character, such as ';', or 'tab'."
        raise read_error("invalid_delimiter", detail, "delimiter")
    return delimiter


def _head(file: DelimitedFile, options: ReadOptions) -> list[Record]:
    records = file.records(options.header_row or 1, strict=False)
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
    if delimiter != " ":
        return count, True
    # Spaces separate fields only where nothing else does, and they do so in every row.
    plain = not any(set(field) & set(DELIMITERS[:-1]) for field in head[0].fields)
    regular = all(len(record.fields) == width for record in head[1:])
    return (count if plain and regular and head[-1].numbers else -1), False


def _leaves_row_names_out(header: Record, body: list[Record]) -> bool:
    """R's write.table numbers the rows, and gives that column no place in the header."""
    names = [each.fields[0] for each in body if len(each.fields) == len(header.fields) + 1]
    return (
        len(set(names)) == len(body) > 1
        and all(map(str.isdecimal, names))
        and any(each.fields[-1].strip() for each in body)
    )


def _quotes_as_r_does(file: DelimitedFile, header: Record) -> bool:
    """Whether every name is in quotes, and labels are too."""
    with closing(lines_of(file.path, file.encoding)) as lines:
        names, *rows = islice(lines, max(header.line - 1, 0), header.line + HEAD_RECORDS)
    all_quoted = names.count('"') >= 2 * len(header.filled) > 0
    return all_quoted and any('"' in row for row in rows)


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
