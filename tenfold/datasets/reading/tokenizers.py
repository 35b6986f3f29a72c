"""Splitting delimited text into fields.

Arrow's tokenizer reads a regular file. Any other goes to Python's, which is slower but is strict
about quotes and knows the line of each fault.
"""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tenfold.datasets.limits import check_shape
from tenfold.datasets.reading.cells import Array, Places, quoted, read_error, some
from tenfold.datasets.reading.encoding import lines_of
from tenfold.datasets.reading.header import Record

BATCH_CELLS = 200_000
ESCAPED = re.compile(r'\\(["\\])')
LINE_END = r"\r\n?|\n"

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class DelimitedFile:
    path: Path
    encoding: str
    delimiter: str
    skipped: frozenset[int]
    backslashes: bool = False
    """Whether a quote inside quotes follows a backslash, as Spark writes it."""

    def holds(self, pattern: str) -> bool:
        """Whether a regular expression is found in the bytes of the whole file."""
        with pa.memory_map(str(self.path)) as file:
            content = file.read_buffer()
            ends = pa.array([0, content.size], pa.int64()).buffers()[1]
            cell = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
            return some(pc.match_substring_regex(cell, pattern))

    def quotes_close(self, escape: str = '"') -> bool:
        """Whether each quote opens a field, ends it, or is inside it after an `escape`."""
        ends, escape = rf"\x{ord(self.delimiter):02x}\r\n", re.escape(escape)
        field = rf'(?:"(?:[^"{escape}]|{escape}["{escape}])*"| *(?:[^ "{ends}][^{ends}]*)?)'
        narrow = not self.encoding.startswith(("utf-16", "utf-32"))
        return narrow and self.holds(rf"\A(?:\xef\xbb\xbf)?{field}(?:[{ends}]{field})*\z")

    def records(self, first_line: int, *, strict: bool) -> Iterator[Record]:
        """The records that are not blank."""
        after_quote = re.compile(rf'" +(?={re.escape(self.delimiter)}|\r|$)')
        with closing(lines_of(self.path, self.encoding)) as lines:
            tidy = (
                "" if number < first_line or number in self.skipped else after_quote.sub('"', line)
                for number, line in enumerate(lines, start=1)
            )
            if self.backslashes:
                tidy = (ESCAPED.sub(lambda m: '""' if m[1] == '"' else m[1], each) for each in tidy)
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


def columns_of(
    file: DelimitedFile, header: Record, width: int, decimals: set[int]
) -> tuple[list[Array], Places]:
    """Text, but for the `decimals` if they turn out to be plain."""
    may_be_regular = not file.skipped and file.delimiter != " "
    if may_be_regular and (found := _regular_columns(file, header, width, decimals)):
        return found
    file = replace(file, backslashes=file.quotes_close("\\") and not file.quotes_close())
    return _irregular_columns(
        file.records(header.last_line + 1, strict=True), width, file.delimiter
    )


def _regular_columns(
    file: DelimitedFile, header: Record, width: int, decimals: set[int]
) -> tuple[list[Array], Places] | None:
    # Each attempt assumes less than the one before it, and is slower.
    for floats, multiline in dict.fromkeys(product((tuple(decimals), ()), (False, True))):
        if multiline and not file.holds('"'):
            continue
        with suppress(pa.ArrowInvalid, UnicodeError):
            table = _parsed(file, header, width, floats, multiline)
            break
    else:
        return None
    doubtful = [column for column in table.columns if _holds_quotes_or_lines(column)]
    # Arrow lets an unclosed quote swallow lines, and takes a quote after a space for text.
    if doubtful and not file.quotes_close():
        return None
    places = Places.counted("line", table.num_rows, header.last_line + 1)
    for column in doubtful:
        breaks = pc.count_substring_regex(column, LINE_END).to_numpy()
        places.numbers[1:] += breaks.cumsum(dtype=np.uint32)[:-1]
    return table.columns, places


def _parsed(
    file: DelimitedFile, header: Record, width: int, floats: tuple[int, ...], multiline: bool
) -> pa.Table:
    types = {str(at): pa.string() for at in range(width)} | {str(at): pa.float64() for at in floats}
    with pa.OSFile(str(file.path)) as stream:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                skip_rows=header.last_line,
                column_names=list(types),
                encoding="utf8" if file.encoding == "utf-8-sig" else file.encoding,
                block_size=max(1 << 20, width << 12),
            ),
            arrow_csv.ParseOptions(
                delimiter=file.delimiter, ignore_empty_lines=False, newlines_in_values=multiline
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=[""]),
        )


def _holds_quotes_or_lines(column: Array) -> bool:
    chunks = column.chunks if pa.types.is_string(column.type) else ()
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    return any(mark in content for content in contents for mark in (b'"', b"\n", b"\r"))


def _irregular_columns(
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
