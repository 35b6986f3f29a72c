"""Finding the header of a text file or a sheet, below any titles and above any units."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, every, some
from tenfold.datasets.cells import Cells, RowNumbers
from tenfold.datasets.errors import check_shape, quoted, read_error
from tenfold.datasets.layout.records import (
    Record,
    evidence_of,
    holds_names,
    holds_units,
    is_title,
    kind_of,
)
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.problem import TenfoldError

HEAD_RECORDS = 100
UNIT_ROWS = 3
EMPTY_ROWS_LISTED = 1000


@dataclass(frozen=True)
class Header(Record):
    """The names, or blanks if there are none. The data starts after `last_line`."""

    skipped_lines: tuple[int, ...] = ()
    """Lines of units below the names, or of titles above a table that has no names."""


def usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of fields, and how many records have it."""
    widths = Counter(len(record.fields) for record in below_comments(records))
    return widths.most_common(1)[0] if widths else (0, 0)


def below_comments(head: list[Record]) -> list[Record]:
    return list(dropwhile(lambda record: record.is_comment, head)) or head


def find_header(head: list[Record], options: ReadOptions, unit: str) -> Header:
    """`head` is the first records that are not blank, from `header_row` if that is given."""
    if options.header_row and not (head and head[0].line == options.header_row):
        detail = f"read.header_row is {options.header_row}, but that {unit} holds no names."
        raise read_error("no_header", f"{detail} Count from 1, as an editor does.", "header_row")
    if not head:
        raise TenfoldError("empty_dataset", "The file is empty. Check the export that made it.")
    check_shape(columns=len(head[-1].filled))
    if options.header_row:
        return Header(head[0].line, head[0].last_line, head[0].fields)
    if options.header is False or (options.column_names and not options.header):
        return _no_header(head, _below_titles(head))
    first = _first_of_table(head)
    verdict = options.header or holds_names(first, _below(first, head))
    if verdict:
        return _with_units(first, _below(first, head))
    # A short line just above the data may be a header that is split in the wrong places.
    top = _below_titles(head)
    if verdict is False and top.line >= first.line:
        return _no_header(head, first)
    if verdict is False and holds_names(top, _below(top, head)) is False:
        return _no_header(head, top)
    doubtful = min(top, first, key=lambda record: record.line)
    raise read_error(
        "no_header",
        f"It is not clear whether {unit} {doubtful.line}, {quoted(', '.join(doubtful.cells))}, "
        "holds the column names. Set read.header to false if the file has none (read.column_names "
        f"can give them), or read.header_row to the {unit} that has them. "
        "If it is split in the wrong places, set read.delimiter.",
        "header",
    )


def cells_below(
    header: Header, columns: list[Array], places: RowNumbers, options: ReadOptions
) -> Cells:
    """Names the columns. Leaves out blank rows, further headers, and blank nameless columns."""
    spelled = header.fields + [""] * (len(columns) - len(header.fields))
    names = _names(spelled, columns, options.column_names)
    cells = Cells(list(names.values()), [columns[at] for at in names], places, True)
    columns.clear()
    spelled = [spelled[at] for at in names]
    cells.inferred = {"header_row": header.line} if header.filled else {"header": False}
    lines = places.numbers
    empty = lines[_rows_where(cells, lambda at, column: _blank(column))]
    if len(empty) or header.skipped_lines:
        cells.keep(~np.isin(lines, empty) & (lines > header.last_line))
    among_rows = empty[empty < cells.places.numbers.max(initial=0)][:EMPTY_ROWS_LISTED]
    cells.inferred["skip_lines"] = [*header.skipped_lines, *among_rows.tolist()]
    # Joining files repeats the header. A row of data may well equal names such as 0, 1, 2.
    if len(header.filled) > 1 and not all(kind_of(header.cells[at]) for at in header.filled):
        copies = _rows_where(cells, lambda at, column: _equal(column, spelled[at]))
        if len(copies):
            cells.skip(np.isin(np.arange(len(cells.places.numbers)), copies))
    return cells


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _names(spelled: list[str], columns: list[Array], given: list[str] | None) -> dict[int, str]:
    """The names of the columns to keep, by position."""
    if given and len(given) == len(columns):
        return dict(enumerate(given))
    names = list(map(clean_name, spelled))
    kept = [at for at, column in enumerate(columns) if names[at] or not every(_blank(column))]
    if given and len(given) != len(kept):
        detail = f"read.column_names has {len(given)} names for {len(kept)} columns."
        raise read_error("wrong_column_count", f"{detail} Name each one.", "column_names")
    if given:
        return dict(zip(kept, given, strict=True))
    if not any(names):  # A column that happens to be empty must not renumber the others.
        return {at: f"x{at + 1}" for at in range(max(kept, default=-1) + 1)}
    # An index that pandas wrote has no name, and this is what pandas calls it.
    return {at: names[at] or f"Unnamed: {at}" for at in kept}


def _below(record: Record, head: list[Record]) -> list[Record]:
    return [each for each in head if each.line > record.line]


def _wide(head: list[Record]) -> list[Record]:
    """The records that fill most of the columns that most records fill."""
    width, count = usual_width(head)
    fills = Counter(at for each in head if len(each.fields) == width for at in each.filled)
    usual = {at for at, times in fills.items() if 2 * times > count} or set(fills)
    return [
        record
        for record in head
        if (2 * len(record.filled & usual) > len(usual) or record.filled == usual - {0})
        and not (record.is_comment and len(record.fields) != width)
    ] or head


def _first_of_table(head: list[Record]) -> Record:
    """The first wide record, unless it is a title: one below it is then plainly the header."""
    wide, width = _wide(head), usual_width(head)[0]
    used = set().union(*(each.filled for each in wide if len(each.fields) == width)) - {0}
    complete = [each for each in below_comments(wide) if each.filled >= used]
    # A title does not name every column, stands apart by an empty line, or reads like one.
    candidates = complete[:1]
    for above, record in pairwise(takewhile(lambda each: not each.numbers, complete)):
        is_apart = above.last_line + 1 < record.line
        if is_apart or (above is wide[0] and is_title(above, record, _below(record, head))):
            candidates.insert(0, record)
    for record in candidates:
        if record is wide[0]:
            break
        like = evidence_of(record, below := _below(record, head))
        unseen_labels_needed = len(record.filled) if len(wide[0].fields) == width else 1
        plain = like.words or like.unseen_labels >= unseen_labels_needed
        between = (each for each in wide[1:] if each.line < record.line and not each.is_comment)
        if (
            plain
            and not like.recurring_labels
            and holds_names(record, below)
            and not any(evidence_of(each, below).recurring_labels for each in between)
        ):
            return record
    return wide[0]


def _below_titles(head: list[Record]) -> Record:
    """Where a table without names starts: past comments, and short lines set apart from it."""
    first, top = _wide(head)[0], head[0]
    for above, record in pairwise(each for each in head if each.line <= first.line):
        apart = above.last_line + 1 < record.line and len(above.numbers) < len(above.filled)
        if apart or (above.is_comment and above is top):
            top = record
    return top


def _lines_of(records: list[Record]) -> tuple[int, ...]:
    return tuple(line for each in records for line in range(each.line, each.last_line + 1))


def _no_header(head: list[Record], first: Record) -> Header:
    titles = _lines_of([each for each in head if each.line < first.line])
    return Header(first.line - 1, first.line - 1, [""] * usual_width(head)[0], titles)


def _with_units(names: Record, below: list[Record]) -> Header:
    wordy = list(takewhile(lambda each: not any(map(kind_of, each.cells)), below[:UNIT_ROWS]))
    data = below[len(wordy) :]
    units = list(
        takewhile(lambda each: holds_units(each, data, after_units=each is not wordy[0]), wordy)
    )
    return Header(names.line, [names, *units][-1].last_line, names.fields, _lines_of(units))


def _blank(column: Array) -> Array:
    if pa.types.is_floating(column.type):
        return column.is_null()
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column)).fill_null(True)


def _equal(column: Array, name: str) -> Array:
    if pa.types.is_floating(column.type):
        return pa.chunked_array([pa.repeat(False, len(column))])
    after_mark = pc.equal(column, f"\N{BYTE ORDER MARK}{name}")
    return pc.or_(pc.equal(column, name), after_mark).fill_null(not name)


def _rows_where(cells: Cells, test: Callable[[int, Array], Array]) -> Array:
    """The rows that pass `test` in every column. Later columns test only the rows still left."""
    if not cells.columns or not some(passed := test(0, cells.columns[0])):
        return []
    rows = np.flatnonzero(passed)
    for at, column in enumerate(cells.columns):
        if len(rows):
            rows = rows[test(at, column.take(rows)).to_numpy()]
    return rows
