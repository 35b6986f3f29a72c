"""What may follow the last row of data: totals, and notes."""

import re

import numpy as np
import pyarrow.compute as pc

from tenfold.datasets.reading.cells import Array, Cells, quoted, read_error, some
from tenfold.datasets.reading.records import kind_of

LABEL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|average|mean"
    r"|итого|всего|合計|合计|总计|합계|총계|รวม)\W*",
    re.IGNORECASE,
)
NOTES = 10


def settle_totals(cells: Cells, choice: str | None) -> None:
    if choice == "keep":
        return
    _skip_notes(cells)
    rows = end = len(cells.places.numbers)
    if choice == "drop":
        end -= 1
        while _labelled_totals(cells, end - 1) is not None:  # Such as a total above an average.
            end -= 1
        cells.keep(np.arange(rows) < end)
    elif (at := _labelled_totals(cells, end - 1)) is not None:
        raise read_error(
            "totals_row",
            f"Column {cells.names[at]!r}, {cells.places[-1]}: "
            f"{quoted(_cell(cells.columns[at], end - 1))} makes this last row look like totals. "
            "Set read.totals_row to 'drop' to leave it out, or to 'keep' if it is data.",
            "totals_row",
        )


def _skip_notes(cells: Cells) -> None:
    """Last rows with only words in the first cell ("Source: ours"), below totals or a gap."""
    lines = cells.places.numbers
    end = len(lines)
    while end > max(len(lines) - NOTES, 2) and _is_note(cells, end - 1):
        end -= 1
    if end < len(lines):
        step, gap = np.diff(lines[end - 2 : end + 1])
        if gap > step or _labelled_totals(cells, end - 1) is not None:
            cells.skip(lines >= lines[end])


def _is_note(cells: Cells, row: int) -> bool:
    first, *rest = cells.columns
    alone = bool(rest) and not any(_cell(column, row) for column in rest)
    return alone and not kind_of(_cell(first, row)) and not _recurs(first, row)


def _labelled_totals(cells: Cells, row: int) -> int | None:
    """The column in which a row of numbers calls itself a total."""
    texts = [_cell(column, row) for column in cells.columns] if row >= 2 else []
    if not any(re.search(r"\d", text) for text in texts):
        return None
    labels = (at for at, text in enumerate(texts) if LABEL.fullmatch(text))
    return next((at for at in labels if not _recurs(cells.columns[at], row)), None)


def _recurs(column: Array, row: int) -> bool:
    return some(pc.equal(column[:row], column[row]))


def _cell(column: Array, row: int) -> str:
    return "" if (cell := column[row].as_py()) is None else str(cell).strip()
