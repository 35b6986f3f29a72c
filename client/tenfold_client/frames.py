"""DataFrames, to and from the service. pandas is imported only once one is needed."""

import sys
from collections import Counter
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from tenfold_client.errors import cannot_send
from tenfold_client.transport import Buffers, Transport

if TYPE_CHECKING:
    import pandas as pd

CACHED_CELLS = 1 << 17


class _Sink(Buffers):
    """A file that keeps what is written without copying it."""

    closed = False
    write = list.append


def is_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def as_arrow(frame: "pd.DataFrame") -> Buffers:
    """An Arrow file of its columns, without its index. Equal frames make equal files."""
    import pyarrow as pa

    table, sink = _table(frame).combine_chunks(), _Sink()
    # Measurements do not compress, and trying takes longer than sending them.
    measured = sum(each.nbytes for each in table.columns if pa.types.is_floating(each.type))
    options = pa.ipc.IpcWriteOptions(compression=None if 2 * measured > table.nbytes else "lz4")
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        for batch in table.to_batches():
            writer.write_batch(pa.record_batch([*map(_tidied, batch.columns)], batch.schema))
    return sink


def _tidied(values: Any) -> Any:
    """Arrow would also write what lies under a missing value, and just past the end of a slice."""
    import numpy as np

    is_tidy = not values.null_count and values.get_total_buffer_size() <= values.nbytes
    return values if is_tidy else values.take(np.arange(len(values)))


def as_parquet(frame: "pd.DataFrame") -> Buffers:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table, sink = _table(frame), _Sink()
    # Looking for repeats among numbers takes longer than sending them.
    repeating = [each.name for each in table.schema if not pa.types.is_primitive(each.type)]
    pq.write_table(table, sink, use_dictionary=repeating)
    return sink


def _table(frame: "pd.DataFrame") -> Any:
    import pyarrow as pa

    names = [".".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    for name, count in Counter(names).items():
        if count > 1:
            raise cannot_send(f"{count} columns that are all named {name!r}", "Rename them.")
    columns = _contiguous([column for _, column in frame.items()])
    return pa.table(list(map(_array, names, columns)), names=names)


def _contiguous(columns: list["pd.Series"]) -> list[Any]:
    """Columns of a matrix that is stored by row, gathered a few rows at a time, in the cache."""
    import numpy as np

    numbers = {at: each.to_numpy() for at, each in enumerate(columns) if each.dtype == np.float64}
    if not (strided := {at: each for at, each in numbers.items() if not each.flags.contiguous}):
        return columns
    rows, step = len(columns[0]), max(CACHED_CELLS // len(strided), 2048)
    gathered = dict(zip(strided, np.empty((len(strided), rows)), strict=True))
    for start in range(0, rows, step):
        for at, values in strided.items():
            gathered[at][start : start + step] = values[start : start + step]
    return [gathered.get(at, each) for at, each in enumerate(columns)]


def _array(name: str, column: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("category")
    if isinstance(column.dtype, pd.CategoricalDtype):
        # The service keeps only text as a category.
        labels = pa.array(map(str, column.cat.categories), pa.string())
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, labels, mask=codes < 0)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        if column.dtype != object:
            raise cannot_send(
                f"the {column.dtype} column {name!r}", "Convert or drop it."
            ) from None
    # Mixed values go as a CSV file would hold them, and meet the same rules.
    return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def download_frame(transport: Transport, path: str, **query: Any) -> "pd.DataFrame":
    import pandas as pd

    with TemporaryFile() as file:
        transport.call("GET", path, {"format": "parquet", **query}, sink=file)
        file.seek(0)
        return pd.read_parquet(file)


def frame_of(rows: list[dict[str, Any]], columns: list[str] | None = None) -> "pd.DataFrame":
    """A score that does not exist is NaN, even where none of its column does."""
    import pandas as pd

    frame = pd.DataFrame(rows, columns=columns)
    return frame.astype({name: float for name, each in frame.items() if each.isna().all()})
