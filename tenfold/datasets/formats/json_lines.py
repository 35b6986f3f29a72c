"""JSON Lines, and JSON arrays of objects. Nested objects give columns such as `address.city`."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tenfold.datasets.arrays import Array, texts
from tenfold.datasets.cells import BATCH_CELLS, Cells, RowNumbers
from tenfold.datasets.columns.numbers import unambiguous_number
from tenfold.datasets.columns.typed import cell_text
from tenfold.datasets.errors import check_bytes, check_size, quoted
from tenfold.spec.problem import TenfoldError

PUNCTUATION = re.compile(r"\s*+([\[,\]])\s*+")
REMEDY = "Write an array with one object for each row, as pandas does with orient='records'."
Row = dict[str, Any]


def read_json_lines(lines: Iterable[str], max_bytes: int) -> Cells:
    return _cells(_line_rows(lines), "line", max_bytes)


def read_json(lines: Iterable[str], max_bytes: int) -> Cells:
    """An array of objects, by itself or as a field of one object."""
    text = "".join(lines)
    try:
        return _cells(enumerate(_document_rows(text), start=1), "row", max_bytes)
    except (ValueError, RecursionError) as error:
        detail = f"The JSON cannot be read: {error}. {REMEDY}"
        raise TenfoldError("invalid_json", detail) from None


class _Column:
    """Holds only the cells that have its key, until the table is known to be within the limits."""

    def __init__(self) -> None:
        self.rows = array("I")
        self.pending: list[Any] = []
        self._chunks: list[Array] = []

    def flush(self) -> int:
        """The bytes that it adds."""
        self._chunks.append(texts(list(map(cell_text, self.pending))))
        self.pending.clear()
        return int(self._chunks[-1].nbytes)

    def filled(self, rows: int) -> Array:
        values = pa.chunked_array(self._chunks, pa.string())
        if len(values) == rows:
            return values
        positions = np.full(rows, -1)
        positions[np.asarray(self.rows)] = np.arange(len(values))
        return values.take(pa.array(positions, mask=positions < 0))


def _cells(rows: Iterator[tuple[int, Row]], unit: str, max_bytes: int) -> Cells:
    columns, numbers = defaultdict[str, _Column](_Column), array("I")
    size = pending = width = 0

    def flush() -> int:
        check_size(len(numbers), len(columns), max_bytes)  # Absent keys take room too.
        total = size + sum(each.flush() for each in columns.values() if each.pending)
        check_bytes(total, max_bytes)
        return total

    for at, (number, row) in enumerate(rows):
        numbers.append(number)
        for name, value in row.items():
            column = columns[name]
            column.rows.append(at)
            column.pending.append(value)
        if len(columns) > width:
            check_size(len(numbers), width := len(columns), max_bytes)
        if (pending := pending + len(row) + 1) > max(BATCH_CELLS, 100 * width):
            size, pending = flush(), 0
    flush()
    names = list(columns)
    filled = [columns.pop(name).filled(len(numbers)) for name in names]
    return Cells(names, filled, RowNumbers(unit, np.asarray(numbers)))


def _line_rows(lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            yield number, _row(DECODER.decode(line), line)
        except (ValueError, RecursionError) as error:
            raise TenfoldError(
                "invalid_json",
                f"Line {number}, {quoted(line.strip())}, cannot be read: "
                f"{getattr(error, 'msg', error)}. Write one JSON object on each line.",
            ) from None


def _document_rows(text: str) -> Iterator[Row]:
    if not (mark := PUNCTUATION.match(text)):
        escapes = "".join(set(re.findall(r"\\u[dD]", text)))
        yield from (_row(each, escapes) for each in _wrapped(DECODER.decode(text)))
        return
    # One object at a time: all at once, they take ten times the room of their text.
    while mark[1] != "]" and not (mark[1] == "[" and text.startswith("]", mark.end())):
        value, end = DECODER.raw_decode(text, mark.end())
        yield _row(value, text[mark.end() : end])
        if not (mark := PUNCTUATION.match(text, end)) or mark[1] == "[":
            raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
    if text[mark.end() :].strip() != ("]" if mark[1] == "[" else ""):
        raise json.JSONDecodeError("Extra data", text, mark.end())


def _wrapped(document: Row) -> list[Any]:
    """The rows in `{"data": [{...}, ...]}`. An object of plain values is one row."""
    arrays = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key: rows for key, rows in arrays.items() if rows and isinstance(rows[0], dict)}
    if len(tables) == 1 or "data" in tables:
        return tables.get("data") or tables.popitem()[1]
    if arrays or any("." in key for key in document):
        raise ValueError(f"it is one object, with {len(tables) or 'no'} arrays of objects in it")
    return [document]


def _row(value: object, source: str) -> Row:
    if not isinstance(value, dict):
        raise ValueError("a row is not an object")
    if "\\ud" in source.lower():
        json.dumps(value, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
    return value


def _flat(pairs: list[tuple[str, Any]]) -> Row:
    flat = []
    for key, value in pairs:
        if isinstance(value, dict):
            flat += [(f"{key}.{inner}", each) for inner, each in value.items()]
        else:
            flat.append((key, value))
    if len(row := dict(flat)) < len(flat):
        raise ValueError("a key occurs twice")
    return row


# Numbers stay text, so that one set of rules reads every format.
DECODER = json.JSONDecoder(object_pairs_hook=_flat, parse_float=unambiguous_number, parse_int=str)
