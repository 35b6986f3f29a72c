"""Splitting delimited text into fields.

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
from tenfold.datasets.reading.cells import Array, Places, quoted, read_error, some
from tenfold.datasets.reading.encoding import lines_of
from tenfold.datasets.reading.header import (
    Record,
)

BATCH_CELLS = 200_000

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class DelimitedFile:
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


def regular_columns(
    file: DelimitedFile, header: Record, width: int, decimals: set[int]
) -> tuple[list[Array], Places] | None:
    """Text, but for the `decimals` if they turn out to be plain. None for an irregular file."""
    types = {str(at): pa.float64() if at in decimals else pa.string() for at in range(width)}
    try:
        with pa.OSFile(str(file.path)) as stream:
            table = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    skip_rows=header.last_line,
                    column_names=list(types),
                    encoding="utf8" if file.encoding in ("ascii", "utf-8-sig") else file.encoding,
                    block_size=max(1 << 20, width << 12),
                ),
                arrow_csv.ParseOptions(delimiter=file.delimiter, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=types, null_values=[""]),
            )
    except (pa.ArrowInvalid, UnicodeError):
        return regular_columns(file, header, width, set()) if decimals else None
    text = (column for column in table.columns if pa.types.is_string(column.type))
    if any(_has_doubtful_quotes(chunk) for column in text for chunk in column.chunks):
        return None
    return table.columns, Places.counted("line", table.num_rows, header.last_line + 1)


def _has_doubtful_quotes(chunk: Array) -> bool:
    """Arrow lets an unclosed quote swallow lines, and takes a quote after a space for text."""
    content = bytes(chunk.buffers()[2] or b"")
    if b"\n" in content or b"\r" in content:
        return True
    return b'"' in content and some(pc.match_substring_regex(chunk, '^ +"'))


def irregular_columns(
    records: Iterator[Record], width: int, delimiter: str
) -> tuple[list[Array], Places]:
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
