"""Columns that their format has typed, brought to the few types of a snapshot."""

import json
from contextlib import suppress
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from tenfold.datasets.arrays import Array, some
from tenfold.datasets.columns.dates import UNITS_IN_A_SECOND, timestamps
from tenfold.datasets.columns.numbers import narrowed, unambiguous_number
from tenfold.spec.dataset import ColumnType

# Offsets into a `string` column have 31 bits.
STRING_BYTES = 2**30
BINARY = (pa.binary(), pa.large_binary())


def simplified(values: Array) -> Array:
    """Numbers, booleans, timestamps in UTC, or else text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        # Arrow's own cast does not know every type of value.
        chunks = (values.chunks if isinstance(values, pa.ChunkedArray) else [values]) or [
            pa.array([], kind)
        ]
        if is_text(kind.value_type):
            text = _text_type(sum(map(decoded_bytes, chunks)))
            return pa.chunked_array([c.dictionary.cast(text).take(c.indices) for c in chunks])
        return simplified(pa.chunked_array([c.dictionary.take(c.indices) for c in chunks]))
    if pa.types.is_boolean(kind):
        return values
    if pa.types.is_decimal(kind) and kind.scale > 0:
        values = values.cast(pa.string()).cast(pa.float64())  # A direct cast is not exact.
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
        gaps = pc.is_nan(values)
        return narrowed(pc.if_else(gaps, None, values) if some(gaps) else values)
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.int64())
    if pa.types.is_duration(kind):
        ticks = values.cast(pa.int64()).cast(pa.float64(), safe=False)
        return narrowed(pc.divide(ticks, float(UNITS_IN_A_SECOND[kind.unit])))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return timestamps(values)
    return as_text(values)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def decoded_bytes(values: Array) -> int:
    """The size of one chunk after dictionary or run-end decoding."""
    kind = values.type
    if pa.types.is_dictionary(kind) and (is_text(kind.value_type) or kind.value_type in BINARY):
        lengths = pc.binary_length(values.dictionary.cast(pa.large_binary())).take(values.indices)
        return int(pc.sum(lengths, min_count=0).as_py()) + 4 * len(values)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        distinct = values.dictionary if pa.types.is_dictionary(kind) else values.values
        return int(decoded_bytes(distinct) * len(values) // max(len(distinct), 1))
    if pa.types.is_struct(kind):
        return sum(map(decoded_bytes, values.flatten()))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return decoded_bytes(values.flatten()) + 4 * len(values)
    return int(8 * len(values) if pa.types.is_null(kind) else values.nbytes)


def _text_type(size: int) -> pa.DataType:
    return pa.large_string() if size > STRING_BYTES else pa.string()


def as_text(values: Array) -> Array:
    text = _text_type(values.nbytes)
    if values.type != pa.uuid():  # Its bytes could pass for text.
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
    return value.hex() if isinstance(value, bytes) else unambiguous_number(str(value))


def type_of(values: Array) -> ColumnType | None:
    """None for text, which has yet to be read."""
    if pa.types.is_boolean(values.type):
        return "boolean"
    if pa.types.is_timestamp(values.type):
        return "datetime"
    return "number" if values.type in (pa.int64(), pa.float64()) else None
