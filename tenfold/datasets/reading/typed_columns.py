"""Columns that their format has typed, brought to the few types of a snapshot."""

import json
from contextlib import suppress
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.reading.cells import Array, some
from tenfold.datasets.reading.dates import TIMESTAMP
from tenfold.datasets.reading.numbers import narrowed, unmistakable
from tenfold.spec.dataset import ColumnType

UNITS_IN_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Offsets into a `string` column have 31 bits.
STRING_BYTES = 2**30


def simplified(values: Array) -> Array:
    """Numbers, booleans, timestamps in UTC, or else text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return simplified(values.cast(kind.value_type))
    if pa.types.is_boolean(kind):
        return values
    if pa.types.is_floating(kind):
        values = values.cast(pa.float64())
        gaps = pc.is_nan(values)
        return narrowed(pc.if_else(gaps, None, values) if some(gaps) else values)
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.int64())
    if pa.types.is_duration(kind):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False)
        return narrowed(pc.divide(ticks, UNITS_IN_A_SECOND[kind.unit]))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return values.cast(options=pc.CastOptions(TIMESTAMP, allow_time_truncate=True))
    return as_text(values)


def as_text(values: Array) -> Array:
    text = pa.large_string() if values.nbytes > STRING_BYTES else pa.string()
    if not pa.types.is_decimal(values.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return values.cast(text)
    return pa.array(map(cell_text, values.to_pylist()), text)


def cell_text(value: object) -> str | None:
    """A Python value, as a CSV file would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    return value.hex() if isinstance(value, bytes) else unmistakable(str(value))


def type_of(values: Array) -> ColumnType | None:
    """None for text, which has yet to be read."""
    if pa.types.is_boolean(values.type):
        return "boolean"
    if pa.types.is_timestamp(values.type):
        return "datetime"
    return "number" if values.type in (pa.int64(), pa.float64()) else None
