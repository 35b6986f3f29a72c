"""What may follow the last row of data: totals, and notes."""

import re
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, some
from tenfold.datasets.cells import Cells
from tenfold.datasets.errors import quoted, read_error
from tenfold.datasets.layout.records import GAPS, kind_of

LABEL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|totale|totaal|sum|summe|suma|gesamt|average|mean"
    r"|итого|всего|合計|合计|总计|합계|총계|รวม)(?: \(.*\))?\W*",
    re.IGNORECASE,
)
NOTE = re.compile(r"(?i:sources?|notes?) ?:|©")
NOTES = 30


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
            f"{quoted(_texts(cells, end - 1)[at])} makes this last row look like totals. "
            "Set read.totals_row to 'drop' to leave it out, or to 'keep' if it is data.",
            "totals_row",
        )


def _skip_notes(cells: Cells) -> None:
    """Leaves out last rows of only a phrase or two, if something shows that they are no data."""
    lines = cells.places.numbers
    end = len(lines)
    while end > max(len(lines) - NOTES, 2) and _could_be_note(cells, end - 1):
        end -= 1
    if end == len(lines):
        return
    # Unlike thin rows of data, notes may wander from the first column to those of numbers.
    last, *notes = (_texts(cells, row) for row in range(end - 1, len(lines)))
    misplaced = any(any(compress(note, map(kind_of, last))) for note in notes)
    wander = misplaced and len({bool(note[0]) for note in notes}) > 1
    for row in range(end, len(lines)):
        step, gap = np.diff(lines[row - 2 : row + 1])
        if (
            gap > step
            or NOTE.match("".join(_texts(cells, row)))
            or _labelled_totals(cells, row - 1) is not None
            or wander
        ):
            cells.skip(lines >= lines[row])
            return


def _could_be_note(cells: Cells, row: int) -> bool:
    filled = {at: text for at, text in enumerate(_texts(cells, row)) if text}
    return len(filled) < min(3, len(cells.columns)) and not any(
        kind_of(text) or text in GAPS or _recurs(cells.columns[at], row)
        for at, text in filled.items()
    )


def _labelled_totals(cells: Cells, row: int) -> int | None:
    """The column in which a row of numbers calls itself a total."""
    texts = _texts(cells, row) if row >= 2 else []
    if not any(re.search(r"\d", text) for text in texts):
        return None
    labels = (at for at, text in enumerate(texts) if LABEL.fullmatch(text))
    return next((at for at in labels if not _recurs(cells.columns[at], row)), None)


def _recurs(column: Array, row: int) -> bool:
    return some(pc.equal(column[:row], column[row]))


def _texts(cells: Cells, row: int) -> list[str]:
    values = (column[row].as_py() for column in cells.columns)
    return ["" if value is None else str(value).strip() for value in values]
