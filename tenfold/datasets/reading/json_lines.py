"""JSON Lines: one object a line. Nested objects give columns such as `address.city`."""

import json
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from tenfold.datasets.limits import check_bytes, check_shape
from tenfold.datasets.reading.cells import Cells, Places, quoted, texts
from tenfold.datasets.reading.numbers import unmistakable
from tenfold.datasets.reading.typed_columns import cell_text
from tenfold.spec.problem import TenfoldError

BATCH_ROWS = 10_000
Row = dict[str, Any]


def read_json_lines(lines: Iterable[str], max_bytes: int) -> Cells:
    rows = _rows(lines)
    names: dict[str, None] = {}
    tables, numbers = [], array("I")
    while batch := dict(islice(rows, BATCH_ROWS)):
        numbers.extend(batch)
        for row in batch.values():
            names.update(dict.fromkeys(row) if row.keys() - names.keys() else {})
        check_shape(len(numbers), len(names))
        check_bytes(len(numbers) * len(names), max_bytes)  # Absent keys take room too.
        columns = {
            name: texts([cell_text(row.get(name)) for row in batch.values()]) for name in names
        }
        tables.append(pa.table(columns))
    table = pa.concat_tables(tables, promote_options="default")
    return Cells(table.column_names, table.columns, Places("line", np.asarray(numbers)))


def _rows(lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
    # Numbers stay text, so that one set of rules reads every format.
    decoder = json.JSONDecoder(object_pairs_hook=_flat, parse_float=unmistakable, parse_int=str)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            row = decoder.decode(line)
            if not isinstance(row, dict):
                raise ValueError("it is not an object")
            if "\\ud" in line.lower():
                json.dumps(row, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
        except (ValueError, RecursionError) as error:
            raise TenfoldError(
                "invalid_json",
                f"Line {number}, {quoted(line.strip())}, cannot be read: "
                f"{getattr(error, 'msg', error)}. Write one JSON object on each line.",
            ) from None
        yield number, row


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
