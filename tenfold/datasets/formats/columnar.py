"""Parquet and Arrow, and folders of Parquet parts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from tenfold.datasets.arrays import Array
from tenfold.datasets.cells import Cells, RowNumbers
from tenfold.datasets.columns.typed import decoded_bytes, is_text, simplified
from tenfold.datasets.errors import CELL_BYTES, check_bytes, check_shape, reporting
from tenfold.spec.dataset import ColumnProblem

ARROW_FILE = b"ARROW1\0"
# pandas' extension types parse a file's metadata, and raise what Python does.
FAULTS = (pa.ArrowException, OSError, ValueError, TypeError, LookupError)
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
DICTIONARY_BYTES = 4 << 20
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
ALWAYS_USABLE = (is_text, pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)


class ArrowLoader:
    """Loads batches within the limits, and notes the columns that hold invalid values."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes, self.rows, self.size = max_bytes, 0, 0
        self.faults: dict[str, Exception] = {}

    def parquet(self, path: Path, name: str) -> pa.Table:
        with (
            self._reporting("Parquet", name or "The file"),
            # Spark's timestamps, as nanoseconds, would wrap round after the year 2262.
            parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file,
        ):
            table = self._batches(path, file)
        return _with_partition(table, name)

    def valid(self, path: Path, file: Any) -> pa.Table:
        """For a caller that needs every column, and reports Arrow's errors itself."""
        table = self._batches(path, file)
        for fault in self.faults.values():
            raise fault
        return table

    def _batches(self, path: Path, file: Any) -> pa.Table:
        about, room = file.metadata, self.max_bytes - self.size
        check_shape(self.rows + about.num_rows, about.num_columns)
        groups = list(map(about.row_group, range(about.num_row_groups)))
        stored = sum(each.total_byte_size for each in groups)
        cells = CELL_BYTES * about.num_rows * len(file.schema_arrow)
        check_bytes(self.size + max(stored, cells), self.max_bytes)
        # One batch of a long, repeated value can be gigabytes, so these are measured undecoded.
        if stored * about.num_rows > room and (repeated := _repeated_text(groups)):
            size = self.size
            with parquet.ParquetFile(path, metadata=about, read_dictionary=repeated) as encoded:
                for batch in encoded.iter_batches(columns=repeated):
                    with suppress(pa.ArrowInvalid):  # The real read notes it.
                        batch.validate(full=True)
                        size += sum(map(decoded_bytes, batch.columns))
                    check_bytes(size, self.max_bytes)
        return pa.Table.from_batches(map(self._checked, file.iter_batches()), file.schema_arrow)

    def arrow(self, file: pa.NativeFile) -> pa.Table:
        with self._reporting("Arrow", "The file"):
            is_stream = file.read(len(ARROW_FILE)) != ARROW_FILE
            file.seek(0)
            reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
            batches = (
                reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            )
            return pa.Table.from_batches(map(self._checked, batches), reader.schema)

    @contextmanager
    def _reporting(self, kind: str, what: str) -> Iterator[None]:
        try:
            with reporting(kind, *FAULTS, what=what):
                yield
        except pa.ArrowMemoryError as error:
            # A damaged length can ask for petabytes, which is no fault of this machine.
            if asked := re.search(r"of size (\d+)", str(error)):
                check_bytes(int(asked[1]), self.max_bytes)
            raise

    def _checked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        self.rows += batch.num_rows
        check_shape(self.rows, batch.num_columns)
        batch.validate()
        for position, (field, values) in enumerate(zip(batch.schema, batch.columns, strict=True)):
            try:
                values.validate(full=True)  # Arrow trusts offsets, and would read past the end.
                self.size += max(decoded_bytes(values), CELL_BYTES * len(values))
            except pa.ArrowInvalid as error:
                self.faults[field.name] = error
                batch = batch.set_column(position, field, pa.nulls(len(values), field.type))
        check_bytes(self.size, self.max_bytes)
        return batch


def _repeated_text(groups: list[Any]) -> list[str]:
    """The columns of text that are stored as little more than codes into a dictionary."""
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sorted(
        {
            chunk.path_in_schema
            for chunk in chunks
            if chunk.physical_type == "BYTE_ARRAY"
            and chunk.has_dictionary_page
            and chunk.total_uncompressed_size < DICTIONARY_BYTES + 4 * chunk.num_values
            and "DELTA" not in str(chunk.encodings)
        }
    )


def read_parquet(parts: Mapping[str, Path], max_bytes: int) -> Cells:
    """`parts` maps a path within the folder, such as `year=2024/0.parquet`, to a local copy."""
    loader = ArrowLoader(max_bytes)
    tables = [loader.parquet(path, name) for name, path in parts.items()]
    with reporting("one table", *FAULTS, what="The folder"):
        return cells_of(_joined(tables) if len(tables) > 1 else tables[0], loader.faults)


def read_arrow(path: Path, max_bytes: int) -> Cells:
    loader = ArrowLoader(max_bytes)
    with pa.memory_map(str(path)) as file:
        return cells_of(loader.arrow(file), loader.faults)


def cells_of(table: pa.Table, faults: Mapping[str, Exception]) -> Cells:
    """A column that cannot be read blocks only the jobs that use it."""
    cells = Cells([], [], RowNumbers.counted("row", table.num_rows))
    with reporting("a table", *FAULTS):
        for outer, column in zip(table.column_names, table.columns, strict=True):
            for name, values in () if UNNAMED_INDEX.fullmatch(outer) else _flat(outer, column):
                found = faults.get(outer) or _usable(values)
                if isinstance(found, Exception):
                    cells.problems[len(cells.names)] = _problem(name, values.type, found)
                    found = pa.nulls(len(values), pa.string())
                cells.names.append(name)
                cells.columns.append(found)
    return cells


def _flat(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """Unwraps encodings and extension types. A struct gives a column for each field."""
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


def _usable(values: Array) -> Array | Exception:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    try:
        return values if any(test(kind) for test in ALWAYS_USABLE) else simplified(values)
    except MemoryError:
        raise
    # Nested values pass through Python, whose dates and time zones are fewer than Arrow's.
    except (*FAULTS, ArithmeticError) as error:
        return error


def _problem(name: str, kind: pa.DataType, error: Exception) -> ColumnProblem:
    return ColumnProblem(
        code="unreadable_column",
        detail=f"Column {name!r}, of type {str(kind)[:80]}, cannot be read: {str(error)[:120]}. "
        "Cast it to text, numbers or dates before you export it, or leave it out of the job.",
    )


def _with_partition(table: pa.Table, name: str) -> pa.Table:
    for folder in name.split("/")[:-1]:
        key, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and key not in table.column_names:
            cell = pa.scalar(None if value == HIVE_NULL else value, pa.string())
            table = table.append_column(key, pa.repeat(cell, table.num_rows))
    return table


def _joined(parts: list[pa.Table]) -> pa.Table:
    """Joins parts, which may lack a column or hold it in an equivalent type."""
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
