"""Parquet and Arrow, and folders of Parquet parts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from tenfold.datasets.limits import check_bytes, check_shape
from tenfold.datasets.reading.cells import Array, Cells, Places
from tenfold.datasets.reading.faults import reporting
from tenfold.datasets.reading.typed_columns import decoded_bytes, is_text, simplified
from tenfold.spec.dataset import ColumnProblem

ARROW_FILE = b"ARROW1\0"
FAULTS = (pa.ArrowException, OSError, UnicodeError)
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
ALWAYS_USABLE = (is_text, pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)


def read_parquet(parts: Mapping[str, Path], max_bytes: int) -> Cells:
    """`parts` maps a path within the folder, such as `year=2024/0.parquet`, to a local copy."""
    tables, rows, size = [], 0, 0
    for name, path in parts.items():
        with (
            reporting("Parquet", *FAULTS, what=name or "The file"),
            # Spark's timestamps, as nanoseconds, would wrap round after the year 2262.
            parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file,
        ):
            rows += file.metadata.num_rows
            check_shape(rows, file.metadata.num_columns)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_bytes(size + sum(group.total_byte_size for group in groups), max_bytes)
            table = _gathered(file.iter_batches(), file.schema_arrow, max_bytes, size)
        size += table.nbytes
        tables.append(_with_partition(table, name))
    with reporting("one table", *FAULTS, what="The folder"):
        return cells_of(_joined(tables) if len(tables) > 1 else tables[0])


def read_arrow(path: Path, max_bytes: int) -> Cells:
    with pa.OSFile(str(path)) as file:
        return cells_of(arrow_table(file, max_bytes))


def arrow_table(file: pa.NativeFile, max_bytes: int) -> pa.Table:
    with reporting("Arrow", *FAULTS):
        if file.read_at(len(ARROW_FILE), 0) != ARROW_FILE:
            file.seek(0)
            stream = pa.ipc.open_stream(file)
            return _gathered(stream, stream.schema, max_bytes)
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
        return _gathered(batches, reader.schema, max_bytes)


def cells_of(table: pa.Table) -> Cells:
    cells = Cells([], [], Places.counted("row", table.num_rows))
    with reporting("a table", *FAULTS):
        for outer, column in zip(table.column_names, table.columns, strict=True):
            for name, values in () if UNNAMED_INDEX.fullmatch(outer) else _flat(outer, column):
                cells.names.append(name)
                cells.columns.append(_usable(values, cells))
    return cells


def _flat(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """Without wrappers: a struct gives a column for each field."""
    kind = values.type
    if pa.types.is_struct(kind):
        for field, inner in zip(kind, values.flatten(), strict=True):
            yield from _flat(f"{name}.{field.name}", inner)
    elif pa.types.is_run_end_encoded(kind):
        yield from _flat(name, pc.run_end_decode(values))
    elif isinstance(kind, pa.Bool8Type):
        yield name, values.cast(pa.int8()).cast(pa.bool_())
    elif isinstance(kind, pa.BaseExtensionType) and not isinstance(kind, pa.UuidType):
        stored = [chunk.storage for chunk in values.chunks]
        yield from _flat(name, pa.chunked_array(stored, kind.storage_type))
    else:
        yield name, values


def _usable(values: Array, cells: Cells) -> Array:
    """What has no type in a snapshot becomes text. If it cannot, it blocks only its own jobs."""
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    if any(test(kind) for test in ALWAYS_USABLE):
        return values
    try:
        return simplified(values)
    except MemoryError:
        raise
    except (pa.ArrowException, ArithmeticError, ValueError, LookupError, TypeError) as error:
        cells.problems[len(cells.columns)] = ColumnProblem(
            code="unsupported_type",
            detail=f"Column {cells.names[-1]!r} has the type {str(kind)[:80]}, which cannot be "
            f"read: {str(error)[:100]}. Cast it to text, numbers or dates, or leave it out.",
        )
        return pa.nulls(len(values), pa.string())


def _gathered(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, max_bytes: int, size: int = 0
) -> pa.Table:
    kept, rows = [], 0
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and would read past its end.
        check_shape(rows := rows + batch.num_rows, batch.num_columns)
        check_bytes(size := size + sum(map(decoded_bytes, batch.columns)), max_bytes)
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _with_partition(table: pa.Table, name: str) -> pa.Table:
    for folder in name.split("/")[:-1]:
        key, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and key not in table.column_names:
            cell = pa.scalar(None if value == HIVE_NULL else value, pa.string())
            table = table.append_column(key, pa.repeat(cell, table.num_rows))
    return table


def _joined(parts: list[pa.Table]) -> pa.Table:
    """A part may lack a column, or hold it in another type that means the same."""
    kinds = defaultdict(set)
    for field in (field for part in parts for field in part.schema):
        kinds[field.name].add(field.type)

    def alike(name: str, values: Array) -> Array:
        if len(kinds[name]) > 1 and values.null_count == len(values):
            return pa.nulls(len(values))  # With no value to go by, writers guess a type.
        if len(kinds[name] - {pa.null()}) == 1 or pa.types.is_nested(values.type):
            return values
        values = simplified(values)
        is_category = is_text(values.type) and any(map(pa.types.is_dictionary, kinds[name]))
        return values.dictionary_encode() if is_category else values

    parts = [pa.table(list(map(alike, p.column_names, p.columns)), p.column_names) for p in parts]
    return pa.concat_tables(parts, promote_options="permissive")
