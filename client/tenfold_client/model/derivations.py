"""What `auto` makes of columns without learning anything from them."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TEXT_COMPONENTS = 64
SECONDS_A_DAY = 86_400


class Derivation(NamedTuple):
    """How one number is made from a numeric column."""

    column: str
    kind: Literal["value", "is_missing", "sin", "cos"] = "value"
    cycle: str = ""

    def apply(self, values: Floats) -> Floats:
        """`values` has NaN for whatever is missing or infinite."""
        if self.kind == "value":
            return values
        if self.kind == "is_missing":
            return np.isnan(values).astype(np.float64)
        wave = np.sin if self.kind == "sin" else np.cos
        # Rounded, or the sine of half a turn would be noise that scaling blows up.
        return wave(2 * np.pi * turn(values, self.cycle)).round(12)


def turn(seconds: Floats, cycle: str) -> Floats:
    """How far through its year, week or day each time is, from 0 to 1."""
    days: Floats = np.floor(seconds / SECONDS_A_DAY)
    if cycle == "year":
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return np.where(np.isnan(days), np.nan, months % 12 / 12)
    return days % 7 / 7 if cycle == "week" else seconds / SECONDS_A_DAY - days


def derived_numbers(frame: Any, derivations: list[Derivation]) -> Floats:
    finite = frame.replace([np.inf, -np.inf], np.nan)
    return np.column_stack([each.apply(finite[each.column].to_numpy()) for each in derivations])


def filled_text(column: Any) -> Any:
    return column.fillna("")


def column_major(matrix: Floats) -> Floats:
    """The last bit of a sum depends on the layout. An estimator needs at least one column."""
    return np.asfortranarray(matrix) if matrix.shape[1] else np.zeros((len(matrix), 1))
