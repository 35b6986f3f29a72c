"""Parquet and Arrow, and folders of Parquet parts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from tenfold.datasets.limits import check_bytes, check_shape
from tenfold.datasets.reading.cells import Cells, Places
from tenfold.datasets.reading.compression import magic_of
from tenfold.spec.problem import TenfoldError

PARQUET = b"PAR1\x15"
ARROW_FILE = b"ARROW1\0"
ARROW_STREAM = b"\xff\xff\xff\xff"
PANDAS_INDEX = re.compile(r"__index_level_\d+__")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(parts: Mapping[str, Path], max_bytes: int) -> Cells:
    """`parts` maps a path within the folder, such as `year=2024/0.parquet`, to a local copy."""
    tables, rows, size = [], 0, 0
    for name, path in parts.items():
        with (
            _reporting(name or "The file", "Parquet"),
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
    with _reporting("The folder", "one table"):
        # One part may lack a column, or hold as integers what another holds as floats.
        promotion = "permissive" if len(tables) > 1 else "none"
        return _cells(pa.concat_tables(tables, promote_options=promotion))


def read_arrow(path: Path, max_bytes: int) -> Cells:
    with _reporting("The file", "Arrow"), pa.OSFile(str(path)) as file:
        if not magic_of(path).startswith(ARROW_FILE):
            stream = pa.ipc.open_stream(file)
            return _cells(_gathered(stream, stream.schema, max_bytes))
        reader = pa.ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
        return _cells(_gathered(batches, reader.schema, max_bytes))


@contextmanager
def _reporting(what: str, expected: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        detail = f"{what} cannot be read as {expected}: {str(error).strip()[:200]}"
        raise TenfoldError("unreadable_file", f"{detail.rstrip('.')}. Export it again.") from None


def _gathered(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, max_bytes: int, size: int = 0
) -> pa.Table:
    kept, rows = [], 0
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and would read past its end.
        rows, size = rows + batch.num_rows, size + batch.nbytes
        check_shape(rows, batch.num_columns)
        check_bytes(size, max_bytes)
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _with_partition(table: pa.Table, name: str) -> pa.Table:
    for folder in name.split("/")[:-1]:
        key, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and key not in table.column_names:
            cell = pa.scalar(None if value == HIVE_NULL else value, pa.string())
            table = table.append_column(key, pa.repeat(cell, table.num_rows))
    return table


def _cells(table: pa.Table) -> Cells:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    table = table.drop_columns(list(filter(PANDAS_INDEX.fullmatch, table.column_names)))
    return Cells(table.column_names, table.columns, Places.counted("row", table.num_rows))
