"""Posted columns as numbers and as classes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.target import find_class
from tenfold.spec.base import Label
from tenfold.spec.names import suggestion
from tenfold.spec.problem import TenfoldError


def _decoded(table: Any, name: str) -> Any:
    column = table[name]
    if pa.types.is_nested(column.type) or pa.types.is_temporal(column.type):
        detail = f"The column {name!r} holds {column.type!s:.80}. Send one plain value a record."
        raise TenfoldError("invalid_prediction", detail)
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def numbers(table: Any, name: str) -> Floats:
    """NaN where a cell is empty."""
    try:
        values: Floats = _decoded(table, name).cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException as error:
        detail = f"The column {name!r} must hold numbers. {error!s:.200}"
        raise TenfoldError("invalid_prediction", detail) from None
    return values


def class_positions(table: Any, name: str, classes: tuple[Label, ...]) -> Ints:
    try:
        column = _decoded(table, name)
        labels = pc.unique(column)
        codes = pc.index_in(column, labels).to_numpy()
        # Lazily, so that a column of a million probabilities is refused at its first value.
        positions = [class_position(label.as_py(), classes, name) for label in labels]
    except (pa.ArrowException, UnicodeDecodeError) as error:
        detail = f"The column {name!r} must hold the target's labels. {error!s:.200}"
        raise TenfoldError("invalid_prediction", detail) from None
    return np.take(np.array(positions, dtype=np.int64), np.asarray(codes, dtype=np.int64))


def class_position(label: Any, classes: tuple[Label, ...], column: str) -> int:
    for reading in _readings(label):
        if (position := find_class(reading, classes)) is not None:
            return position
    shown = "an empty cell" if label in (None, "") else f"{label!r:.80}"
    hint = suggestion(f"{label!s:.80}", [str(each) for each in classes])
    detail = f"The column {column!r} has {shown}, which is not a class of the target. {hint}"
    raise TenfoldError("unknown_label", detail)


def _readings(label: Any) -> Iterator[Label]:
    if label is not None:
        yield label
    if isinstance(label, str):
        # Our CSV puts an apostrophe before text that a spreadsheet would run.
        yield label.removeprefix("'")
        with suppress(ValueError):
            yield float(label)
