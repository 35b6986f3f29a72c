"""Splitting delimited text into fields.

Arrow's tokenizer reads a regular file. Any other goes to Python's, which is slower but is strict
about quotes and knows the line of each fault.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tenfold.datasets.arrays import Array, contents_of, some
from tenfold.datasets.cells import RowNumbers, columns_from
from tenfold.datasets.errors import CELL_BYTES, check_size, count_lines, quoted, read_error
from tenfold.datasets.formats.encoding import lines_of
from tenfold.datasets.layout.records import Record
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

FAULTS_SHOWN = 10
ESCAPED = re.compile(r'\\(["\\])')
QUOTED_OR_TAB = re.compile(r'("[^"]*")|\t')
LINE_END = r"\r\n?|\n"

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class DelimitedFile:
    path: Path
    encoding: str
    delimiter: str
    skipped: frozenset[int]
    quotes: bool
    backslashes: bool = False
    """Whether a quote inside quotes follows a backslash, as Spark writes it."""

    @cached_property
    def _transcoded(self) -> bytes:
        buffer = io.BytesIO()
        buffer.writelines(map(str.encode, lines_of(self.path, self.encoding)))
        return buffer.getvalue()

    def as_utf8(self, *, mapped: bool = False) -> pa.NativeFile:
        if self.encoding not in ("utf-8", "utf-8-sig"):
            return pa.BufferReader(self._transcoded)
        return pa.memory_map(str(self.path)) if mapped else pa.OSFile(str(self.path))

    def holds(self, pattern: str) -> bool:
        """Whether a regular expression is found in the bytes of the whole file."""
        with self.as_utf8(mapped=True) as file:
            content = file.read_buffer()
            ends = pa.array([0, content.size], pa.int64()).buffers()[1]
            cell = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
            return some(pc.match_substring_regex(cell, pattern))

    def quotes_close(self, escape: str = '"', *, in_line: bool = False) -> bool:
        """Whether each quote opens a field, ends it, or is inside it after an `escape`."""
        ends, escape = rf"\x{ord(self.delimiter):02x}\r\n", re.escape(escape)
        barred, pad = (r"\r\n", " *") if in_line else ("", "")
        in_quotes = rf'{pad}"(?:[^"{escape}{barred}]|{escape}["{escape}])*"{pad}'
        field = rf'(?:{in_quotes}| *(?:[^ "{ends}][^{ends}]*)?)'
        return self.holds(rf"\A(?:\xef\xbb\xbf)?{field}(?:[{ends}]{field})*\z")

    def quotes_are_text(self) -> bool:
        """Plain TSV has no quoting: quotes need not pair up, but every line has all the tabs."""
        if self.delimiter != "\t" or not self.holds('"'):
            return False
        if any(self.quotes_close(escape, in_line=True) for escape in '"\\'):
            return False
        lines = (line for _, line in self._lines(1) if line.strip())
        rows = dropwhile(lambda line: "\t" not in line, lines)
        first = next(rows, "").rstrip("\r\n")
        all_quoted = first.startswith('"') and first.endswith('"')
        if all_quoted or {line.count("\t") for line in rows} != {first.count("\t")}:
            return False
        if self.quotes_close():
            raise read_error(
                "ambiguous_quotes",
                "Each line has a full row of tabs, yet quotes join some lines into one value. Set "
                "read.quotes to false if each line is a row, or to true if values span lines.",
                "quotes",
            )
        return True

    def records(self, first_line: int, *, strict: bool) -> Iterator[Record]:
        """Blank lines give no record, and a line with a broken quote gives one without fields."""
        lines, taken = self._lines(first_line), list[tuple[int, str]]()

        def texts(source: Iterator[tuple[int, str]]) -> Iterator[str]:
            for each in source:
                taken.append(each)
                yield each[1]

        while True:
            try:
                for fields in csv.reader(
                    texts(lines),
                    delimiter=self.delimiter,
                    quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
                    skipinitialspace=True,
                    strict=strict,
                ):
                    if len(fields) > 1 or "".join(fields).strip():
                        yield Record(taken[0][0], taken[-1][0], fields)
                    taken.clear()
                return
            except csv.Error:
                yield Record(taken[0][0], taken[0][0], [])
                lines = chain(taken[1:], lines)
                taken.clear()

    def _lines(self, first_line: int) -> Iterator[tuple[int, str]]:
        after_quote = re.compile(rf'" +(?={re.escape(self.delimiter)}|\r|$)')
        with closing(lines_of(self.path, self.encoding)) as lines:
            for number, line in enumerate(lines, start=1):
                if number < first_line or number in self.skipped:
                    continue
                if self.delimiter == " ":
                    line = QUOTED_OR_TAB.sub(lambda m: m[1] or " ", line).strip() + "\n"
                elif self.quotes and '" ' in line:
                    line = after_quote.sub('"', line)
                if self.backslashes:
                    line = ESCAPED.sub(lambda m: '""' if m[1] == '"' else m[1], line)
                yield number, line


def columns_of(
    file: DelimitedFile,
    after_line: int,
    width: int,
    numbers: dict[int, pa.DataType],
    max_bytes: int,
) -> tuple[list[Array], RowNumbers]:
    """Text, but for the `numbers` if they turn out to be plain."""
    if file.delimiter != " ":
        _check_size(file, after_line, width, max_bytes)
        if found := _regular_columns(file, after_line, width, numbers):
            return found
    if file.quotes and file.quotes_close("\\") and not file.quotes_close():
        file = replace(file, backslashes=True)
    records = file.records(after_line + 1, strict=True)
    return columns_from(_rows(records, width, file.delimiter), width, max_bytes)


def _check_size(file: DelimitedFile, after_line: int, width: int, max_bytes: int) -> None:
    """Counts the rows, and keeps none, if there are lines enough to pass a limit."""
    most = min(LIMITS.rows, max_bytes // (CELL_BYTES * max(width, 1)))
    if file.path.stat().st_size <= most:
        return
    with file.as_utf8() as stream:
        lines = count_lines(stream)
    if lines < most:
        return
    read, parse, convert = _arrow_options(file, after_line, width, {}, multiline=True)
    convert.include_columns, rows = ["0"], 0
    # An irregular file is counted as Python's tokenizer reads it.
    with suppress(pa.ArrowInvalid), file.as_utf8() as stream:
        for batch in arrow_csv.open_csv(stream, read, parse, convert):
            check_size(rows := rows + len(batch), width, max_bytes)


def _regular_columns(
    file: DelimitedFile, after_line: int, width: int, numbers: dict[int, pa.DataType]
) -> tuple[list[Array], RowNumbers] | None:
    # Each attempt assumes less than the one before it, and is slower.
    for types, multiline in product([numbers, {}] if numbers else [{}], (False, True)):
        if multiline and not (file.quotes and file.holds('"')):
            continue
        with suppress(pa.ArrowInvalid):
            options = _arrow_options(file, after_line, width, types, multiline)
            with file.as_utf8() as stream:
                table = arrow_csv.read_csv(stream, *options)
            break
    else:
        return None
    doubtful = [each for each in table.columns if file.quotes and _holds_quotes_or_lines(each)]
    skipped = [line for line in file.skipped if line > after_line]
    # Arrow lets an unclosed quote swallow lines, and takes a quote after a space for text.
    if doubtful and (skipped or not file.quotes_close()):
        return None
    lines = RowNumbers.counted("line", table.num_rows, after_line + 1).numbers
    for column in doubtful:
        breaks = pc.count_substring_regex(column, LINE_END).to_numpy()
        lines[1:] += breaks.cumsum(dtype=np.uint32)[:-1]
    if skipped:
        kept = ~np.isin(lines, skipped)
        table, lines = table.filter(kept), lines[kept]
    return table.columns, RowNumbers("line", lines)


def _arrow_options(
    file: DelimitedFile,
    after_line: int,
    width: int,
    numbers: dict[int, pa.DataType],
    multiline: bool,
) -> tuple[Any, Any, Any]:
    types = {str(at): numbers.get(at, pa.string()) for at in range(width)}
    return (
        arrow_csv.ReadOptions(
            skip_rows=after_line, column_names=list(types), block_size=max(1 << 20, width << 12)
        ),
        arrow_csv.ParseOptions(
            delimiter=file.delimiter,
            quote_char='"' if file.quotes else False,
            ignore_empty_lines=False,
            newlines_in_values=multiline,
        ),
        arrow_csv.ConvertOptions(column_types=types, null_values=[""]),
    )


def _holds_quotes_or_lines(column: Array) -> bool:
    contents = map(bytes, contents_of(column)) if pa.types.is_string(column.type) else ()
    return any(mark in content for content in contents for mark in (b'"', b"\n", b"\r"))


def _rows(records: Iterator[Record], width: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Separators alone are an empty row, and no fault, however many they are.
    records = (each for each in records if len(each.fields) in (0, width) or each.filled)
    for record in records:
        if len(record.fields) != width:
            others = (each for each in records if len(each.fields) != width)
            raise _bad_lines([record, *islice(others, FAULTS_SHOWN)], width, delimiter)
        yield record.line, record.fields


def _bad_lines(faults: list[Record], width: int, delimiter: str) -> TenfoldError:
    shown = faults[:FAULTS_SHOWN]
    sentences = [
        f"Line {each.line} has {len(each.fields)} fields where {width} are expected: "
        f"{quoted(delimiter.join(each.fields))}."
        if each.fields
        else f"Line {each.line} opens a quote that does not close at the end of a field."
        for each in shown
    ]
    if len(faults) > len(shown):
        sentences.append(f"More bad lines follow, from line {faults[-1].line}.")
    if not all(each.fields for each in shown):
        sentences.append(
            "A quote inside quotes is written twice; if the file's quotes are only text, "
            "set read.quotes to false."
        )
    if any(each.fields for each in shown):
        sentences.append(
            f"If {delimiter!r} does not separate the fields, set read.delimiter; "
            "if the names are on another line, set read.header_row."
        )
    lines = [line for each in shown for line in range(each.line, each.last_line + 1)]
    sentences.append(
        f"Otherwise correct the file, or leave these lines out with read.skip_lines: {lines[:100]}."
    )
    code = "ragged_row" if shown[0].fields else "broken_quotes"
    return read_error(code, " ".join(sentences), "skip_lines")
