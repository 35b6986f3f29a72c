"""Finding the column that tells a table's series apart, where the request names none."""

from collections.abc import Iterable

import numpy as np

from tenfold.evaluation.core.arrays import Ints, without_gaps
from tenfold.evaluation.core.data import Column

LEAST_FILLED = 0.25
"""Of all pairs of a series and a time, the share that have a row. Series may start late."""
FEWEST_TIMES = 3
"""How many rows a series has, on average."""


def find_series(time: Ints, columns: Iterable[Column]) -> Column | None:
    """Of the columns whose values come back over time but never twice at once, the coarsest."""
    time, sizes = without_gaps(time)
    if sizes.max() == 1:
        return None
    busiest = np.flatnonzero(time == sizes.argmax())
    most = len(time) / max(FEWEST_TIMES, LEAST_FILLED * len(sizes))
    found = [
        column
        for column in columns
        if _names_each_row(column.take(busiest))  # Spares most columns a pass over all rows.
        and not column.arrow.null_count
        and len(column.levels) <= most
        and len(np.unique(column.codes * len(sizes) + time)) == len(time)
    ]
    return min(found, key=lambda column: len(column.levels), default=None)


def _names_each_row(column: Column) -> bool:
    if column.type == "number" and (column.numbers != column.numbers.round()).any():
        return False
    return column.type != "datetime" and len(column.levels) == len(column.arrow)
