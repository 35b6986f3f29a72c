"""X as a table to upload, and the form in which the service hands it to the estimator."""

import json
import unicodedata
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype
from scipy import sparse

from tenfold_client.documents import Json
from tenfold_client.errors import cannot_send

NUMBERS = {
    *("float64", "float32", "int64", "int32", "int16", "int8", "uint32", "uint16", "uint8", "bool"),
    *("Float64", "Int64", "Int32", "Int16", "Int8", "boolean"),
}
OBJECT_NUMBERS = ("floating", "integer", "mixed-integer-float")
# Unless told otherwise, the service gives these a frame.
MAY_READ_NAMES = {"ColumnTransformer", "set_output", "cat_features", "categorical_features"}
EXACT_BELOW = 2**53
SPARSE_ENTRY = np.dtype([("position", "<i4"), ("value", "<f8")])
ENTRY_LETTERS = 16  # In base64, with no padding.


class SparseFeatures:
    """A cell of text for each row, as the service's tables are dense."""

    def __init__(self, X: Any, model_words: set[str]) -> None:
        X = X.tocsr()  # As scikit-learn does before it splits.
        values = X.data.astype(np.float64)
        if X.dtype.name not in NUMBERS or not np.array_equal(values, X.data, equal_nan=True):
            raise cannot_send(f"a sparse X of dtype {X.dtype}", "Make it float64.")
        if X.indices.dtype != np.int32 or model_words & MAY_READ_NAMES:
            what = "a sparse X with 64-bit indices, or whose columns the estimator picks"
            raise cannot_send(what, "Give a DataFrame.")
        entries = np.rec.fromarrays([X.indices, values], dtype=SPARSE_ENTRY).tobytes()
        ends = X.indptr.astype(np.int64) * ENTRY_LETTERS
        buffers = map(pa.py_buffer, (ends, b64encode(entries)))
        cells = pd.arrays.ArrowStringArray(pa.LargeStringArray.from_buffers(X.shape[0], *buffers))
        self.frame = pd.DataFrame({"X": ":" + cells})
        self.text_columns, self.dtypes = ["X"], {X.dtype.name}
        self.given_as: Json | None = {
            "container": "csr_array" if isinstance(X, sparse.sparray) else "csr_matrix",
            **{"width": X.shape[1], "dtypes": {"X": X.dtype.name}},
        }


class Features:
    """Rows are matched by position, whatever their index. Numbers are not copied."""

    def __init__(
        self, X: Any, columns_read: set[str] | None, model_words: set[str], needs_frame: bool
    ) -> None:
        container, frame = _as_frame(X)
        row_major = container == "frame" and _is_row_major(frame)
        if columns_read is not None:
            frame = frame[[name for name in frame if name in columns_read]]
        dtypes: Json = {}
        self.text_columns: list[str] = []
        self._json_columns: list[str] = []
        for at, (name, dtype) in enumerate(frame.dtypes.items()):
            if (spelled := str(dtype)) not in NUMBERS:
                values, dtypes[name] = self._labels(str(name), frame.iloc[:, at])
                frame.isetitem(at, values)
            elif spelled != "float64":
                dtypes[name] = spelled
        _check_exact(frame)
        self.frame, self.dtypes = frame, set(map(str, dtypes.values()))
        self.given_as: Json | None = {
            **{"container": container, "row_major": row_major, "keeps_names": needs_frame},
            **{"dtypes": dtypes, "json_columns": self._json_columns},
        }
        if container == "array" and not dtypes and not model_words & MAY_READ_NAMES:
            self.given_as = None

    def _labels(self, name: str, column: pd.Series) -> tuple[Any, Any]:
        """Its values as they are sent, and its dtype as the service spells it."""
        dtype: Any = "string" if str(column.dtype) == "string" else "object"
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories
            if isinstance(levels, pd.IntervalIndex):  # Nothing but their order can matter.
                levels = pd.Index([f"bin {at:09}" for at in levels.argsort().argsort()])
            dtype = levels.tolist()
            is_plain = all(map(is_tidy, dtype))
            values = column.cat.rename_categories(dtype if is_plain else [*map(_as_json, dtype)])
        elif str(column.dtype) in ("object", "str", "string"):
            gaps = column[column.isna()] if column.dtype == object else ()
            has_only_nan = all(isinstance(each, float) for each in gaps)
            if has_only_nan and infer_dtype(column) in OBJECT_NUMBERS:
                return pd.to_numeric(column), dtype
            if not len(gaps) and column.dtype == object and infer_dtype(column) == "boolean":
                return column.astype(bool), dtype
            is_plain = has_only_nan and all(map(is_tidy, column.dropna().unique().tolist()))
            cells = column if column.dtype == object else column.to_numpy(object, na_value=np.nan)
            values = pd.array(cells if is_plain else [*map(_as_json, cells)], dtype="string")
        else:
            remedy = "Convert it to numbers or text, or leave it out."
            raise cannot_send(f"the {column.dtype} column {name!r}", remedy)
        self.text_columns.append(name)
        if not is_plain:
            self._json_columns.append(name)
        return values, dtype


def _check_exact(frame: pd.DataFrame) -> None:
    """The service holds numbers as float64, in which long ids and hashes would run together."""
    for name, column in frame.select_dtypes(["int64", "uint64"]).items():
        values = column.array.to_numpy(np.float64, na_value=0)
        if np.abs(values).max(initial=0) >= EXACT_BELOW:
            raise cannot_send(f"whole numbers of 2**53 or more in {name!r}", "Make them text.")


def is_tidy(value: object) -> bool:
    """Whether it is text that the service reads as it is."""
    if not isinstance(value, str) or not value or value != value.strip().strip("\0"):
        return False
    is_composed = value.isascii() or unicodedata.is_normalized("NFC", value)
    return is_composed and "\N{NO-BREAK SPACE}" not in value


def _as_json(value: Any) -> str | None:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | None):
        raise cannot_send(f"the value {value!r:.80} in X", "Give numbers or text.")
    return None if value != value else json.dumps(value)


def spare_name(name: str, names: Iterable[object]) -> str:
    taken = {str(each).strip().casefold() for each in names}
    name = name if is_tidy(name) else "y"
    while name.casefold() in taken:
        name += "_"
    return name


def _as_frame(X: Any) -> tuple[str, pd.DataFrame]:
    if isinstance(X, list | tuple):
        array = np.asarray(X, dtype=object)
        X = np.asarray(X) if infer_dtype(array) in OBJECT_NUMBERS else array
    if type(X) not in (pd.DataFrame, pd.Series, np.ndarray, np.memmap) or X.ndim > 2:
        remedy = "The service takes a DataFrame, a 2-D array, a sparse matrix or a list of texts."
        raise cannot_send(f"an X of type {type(X).__name__}", remedy)
    container = "series" if X.ndim == 1 else "frame" if isinstance(X, pd.DataFrame) else "array"
    is_object = isinstance(X, np.ndarray) and X.dtype.kind in "OU"
    frame = pd.DataFrame(X, dtype=object if is_object else None, copy=False).copy(deep=False)
    frame.index = pd.RangeIndex(len(frame))
    named = [isinstance(name, str) for name in frame.columns]
    if container != "frame" or not any(named):
        frame.columns = pd.Index([f"x{at}" for at in range(frame.shape[1])])
    elif frame.columns.has_duplicates or not all(named):
        raise cannot_send("an X whose column names repeat or are of mixed types", "Rename them.")
    if container == "frame" and "float64" not in map(str, frame.dtypes):
        container = "array" if _is_c_ordered(frame.take([0, 0])) else container
    return container, frame


def _is_row_major(frame: pd.DataFrame) -> bool:
    return _is_c_ordered(frame.take([0, 0]).select_dtypes("float64"))


def _is_c_ordered(rows: pd.DataFrame) -> bool:
    return not rows.to_numpy().flags.f_contiguous
