"""CSV and its relatives.

Arrow's tokenizer reads a regular file, in which each line is one row. Any other file goes to
Python's, which is slower but is strict about quotes and knows the line of each fault.
"""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tenfold.datasets.limits import check_shape
from tenfold.datasets.reading.cells import Array, Cells, Places, quoted, read_error, some
from tenfold.datasets.reading.encoding import lines_of
from tenfold.datasets.reading.header import (
    HEAD_RECORDS,
    Record,
    cells_below,
    find_header,
    usual_width,
)
from tenfold.spec.dataset import ReadOptions

# In a tie the earlier wins: commas and spaces also occur inside values.
DELIMITERS = "\t;|, "
HEAD_CHARACTERS = 1 << 20
BATCH_CELLS = 200_000

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    delimiter: str

    def records(self, first_line: int, skipped: set[int], *, strict: bool) -> Iterator[Record]:
        """The records that are not blank."""
        after_quote = re.compile(rf'" +(?={re.escape(self.delimiter)}|\r|$)')
        with closing(lines_of(self.path, self.encoding)) as lines:
            tidy = (
                "" if number < first_line or number in skipped else after_quote.sub('"', line)
                for number, line in enumerate(lines, start=1)
            )
            reader = csv.reader(
                tidy, delimiter=self.delimiter, skipinitialspace=True, strict=strict
            )
            line = 1
            try:
                for fields in reader:
                    if any(map(str.strip, fields)):
                        yield Record(line, reader.line_num, fields)
                    line = reader.line_num + 1
            except csv.Error:
                raise read_error(
                    "broken_quotes",
                    f"Line {line} opens a quote that does not close at the end of a field. Correct "
                    "it (a quote inside quotes is written twice), or list it in read.skip_lines.",
                    "skip_lines",
                ) from None


def read_delimited(path: Path, encoding: str, options: ReadOptions) -> Cells:
    skipped = set(options.skip_lines or ())
    delimiters = stated_delimiter(options.delimiter) if options.delimiter else DELIMITERS
    heads = {
        (file := _File(path, encoding, delimiter)): _head(
            file.records(options.header_row or 1, skipped, strict=False)
        )
        for delimiter in delimiters
    }
    file = max(heads, key=lambda file: _fitness(file.delimiter, heads[file]))
    header = find_header(heads[file], options, "line")
    width = _width(header, [record for record in heads[file] if record.line > header.line])
    regular = None if skipped or file.delimiter == " " else _regular(file, header, width)
    columns, places = regular or _irregular(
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


def _regular(file: _File, header: Record, width: int) -> tuple[list[Array], Places] | None:
    names = [str(position) for position in range(width)]
    try:
        with pa.OSFile(str(file.path)) as stream:
            table = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    skip_rows=header.last_line,
                    column_names=names,
                    encoding="utf8" if file.encoding in ("ascii", "utf-8-sig") else file.encoding,
                    block_size=max(1 << 21, width << 12),
                ),
                arrow_csv.ParseOptions(delimiter=file.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if any(_has_doubtful_quotes(chunk) for column in table.columns for chunk in column.chunks):
        return None
    return table.columns, Places.counted("line", table.num_rows, header.last_line + 1)


def _has_doubtful_quotes(chunk: Array) -> bool:
    """Arrow lets an unclosed quote swallow lines, and takes a quote after a space for text."""
    content = bytes(chunk.buffers()[2] or b"")
    if b"\n" in content or b"\r" in content:
        return True
    return b'"' in content and some(pc.match_substring_regex(chunk, '^ +"'))


def _irregular(records: Iterator[Record], width: int, delimiter: str) -> tuple[list[Array], Places]:
    chunks: list[list[Array]] = [[] for _ in range(width)]
    lines = array("I")
    while batch := list(islice(records, max(100, BATCH_CELLS // width))):
        _refuse_ragged(batch, width, delimiter)
        lines.extend(record.line for record in batch)
        check_shape(rows=len(lines))
        for column, fields in zip(
            chunks, zip(*(each.fields for each in batch), strict=True), strict=True
        ):
            column.append(pa.array(fields, pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return columns, Places("line", np.asarray(lines))


def _refuse_ragged(records: Iterable[Record], width: int, delimiter: str) -> None:
    for record in records:
        if len(record.fields) != width:
            raise read_error(
                "ragged_row",
                f"Line {record.line} has {len(record.fields)} fields where {width} are expected: "
                f"{quoted(delimiter.join(record.fields))}. Correct it, or list it in "
                f"read.skip_lines. If {delimiter!r} does not separate the fields, set "
                "read.delimiter; if the names are on another line, set read.header_row.",
                "skip_lines",
            )
