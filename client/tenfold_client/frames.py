"""DataFrames, to and from Parquet. pandas is imported only once one is needed."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING, Any

from tenfold_client.errors import cannot_send
from tenfold_client.transport import Transport

if TYPE_CHECKING:
    import pandas as pd


def is_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


@contextmanager
def parquet_file(frame: "pd.DataFrame") -> Iterator[Path]:
    """Its columns, without its index. Equal frames make equal files."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    names = [".".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    for name, count in Counter(names).items():
        if count > 1:
            raise cannot_send(f"{count} columns that are all named {name!r}", "Rename them.")
    arrays = [_array(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)]
    # Looking for repeats among measurements takes longer than sending them.
    repeating = [n for n, a in zip(names, arrays, strict=True) if not pa.types.is_floating(a.type)]
    with TemporaryDirectory(prefix="tenfold-") as folder:
        path = Path(folder, "frame.parquet")
        pq.write_table(pa.table(arrays, names=names), path, use_dictionary=repeating)
        yield path


def _array(name: str, column: "pd.Series") -> Any:
    import pandas as pd
    import pyarrow as pa

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("category")
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Parquet remembers only of text that it is a category.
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
