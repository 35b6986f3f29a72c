"""A last row that sums up the others."""

import math
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tenfold.datasets.reading.cells import Array, Cells, Places, quoted, read_error, some
from tenfold.datasets.reading.numbers import plain_numbers, written_numbers

LABEL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|average|mean"
    r"|итого|всего|合計|合计|总计|합계|총계|รวม)\W*",
    re.IGNORECASE,
)
# With fewer terms, a row can equal the sum of the others by chance.
FEWEST_TERMS = 5
SAMPLE = 200
NOTES = 10


def settle_totals(cells: Cells, choice: str | None) -> None:
    if choice != "keep" and len(cells.columns) > 1:
        _drop_notes(cells)
    if choice == "drop":
        _drop_last(cells)
        while _telling_column(cells) is not None:  # Such as a total above an average.
            _drop_last(cells)
    elif choice is None and (position := _telling_column(cells)) is not None:
        raise read_error(
            "totals_row",
            f"Column {cells.names[position]!r}, {cells.places[-1]}: "
            f"{quoted(_last(cells.columns[position]))} makes this last row look like totals. "
            "Set read.totals_row to 'drop' to leave it out, or to 'keep' if it is data.",
            "totals_row",
        )


def _drop_notes(cells: Cells) -> None:
    """Last rows with only a first cell, such as "Source: ours", below totals or an empty row."""
    lines = cells.places.numbers
    end = len(lines)
    while end > max(len(lines) - NOTES, 2) and not any(_last(c[:end]) for c in cells.columns[1:]):
        end -= 1
    if end == len(lines):
        return
    columns = [column[:end] for column in cells.columns]
    table = replace(cells, columns=columns, places=Places(cells.places.unit, lines[:end]))
    step, gap = np.diff(lines[end - 2 : end + 1])
    if gap > step or _telling_column(table) is not None:
        cells.columns, cells.places = table.columns, table.places


def _drop_last(cells: Cells) -> None:
    rows = len(cells.places.numbers)
    cells.keep(np.arange(rows) < rows - 1)


def _telling_column(cells: Cells) -> int | None:
    if len(cells.places.numbers) < 3:
        return None
    last = [_last(column) for column in cells.columns]
    numeric = [position for position, cell in enumerate(last) if re.search(r"\d", cell)]
    for position, column in enumerate(cells.columns):
        is_label = numeric and LABEL.fullmatch(last[position])
        if is_label and not some(pc.equal(column[:-1], column[-1])):
            return position
    sums = [position for position in numeric[:SAMPLE] if _ends_in_its_sum(cells.columns[position])]
    return sums[0] if sums and len(sums) >= min(2, len(numeric) / 2) else None


def _last(column: Array) -> str:
    return "" if (cell := column[-1].as_py()) is None else str(cell).strip()


def _ends_in_its_sum(column: Array) -> bool:
    # A sum dwarfs the values just before it, which spares most columns a full reading.
    return any(
        abs(values[-1]) > 2 * np.abs(values[:-1]).max() for values in _readings(column[-SAMPLE:])
    ) and any(
        math.isclose(values[:-1].sum(), values[-1], rel_tol=1e-5)
        for values in _readings(column)
        if np.count_nonzero(values[:-1]) >= FEWEST_TERMS
    )


def _readings(column: Array) -> list[NDArray[np.float64]]:
    if pa.types.is_floating(column.type):
        return (
            [column.drop_null().to_numpy()]
            if len(column) - column.null_count > FEWEST_TERMS
            else []
        )
    text = pc.utf8_trim_whitespace(column.filter(pc.match_substring_regex(column, r"\d")))
    found = plain_numbers(text) or written_numbers(text.combine_chunks(), with_words=False)
    readings = found.readings.values() if found and len(text) > FEWEST_TERMS else ()
    return [values.cast(pa.float64(), safe=False).to_numpy() for values in readings]
