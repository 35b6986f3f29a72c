"""Rows of raw columns, in the container and dtypes that `dataset.given_as` names."""

import json
from base64 import b64decode
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.spec.given_as import GivenAs
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest

Matrix = Callable[[Sequence[Column], str], Floats]
"""The rows of some numeric columns as a new float64 matrix, in the order "C" or "F"."""

_HELD_BY_FLOAT64 = ("float64", "float32", "int32", "int16", "int8", "uint32", "uint16", "uint8")
_ENTRY = np.dtype([("position", "<i4"), ("value", "<f8")])
_ENTRY_LETTERS = 16


def as_given(data: Data, columns: Sequence[Column], rows: Ints, matrix: Matrix, named: bool) -> Any:
    given = data.given_as
    assert given is not None
    if given.is_sparse:
        if (key := (GivenAs, columns[0])) not in data.memo:
            data.memo[key] = _sparse_matrix(given, columns[0])
        return data.memo[key][rows]
    dtypes = {str(given.dtypes.get(each.name, "float64")) for each in columns}
    if given.container == "series":
        return _frame(data, given, columns, rows).iloc[:, 0]
    is_array = given.container == "array"
    # Where no names are read, a frame of one dtype is the array that scikit-learn takes from it.
    if is_array or not (named or given.keeps_names):
        if len(dtypes) == 1 and dtypes.issubset(_HELD_BY_FLOAT64):
            order = "C" if is_array or (given.row_major and dtypes == {"float64"}) else "F"
            return matrix(columns, order).astype(dtypes.pop(), copy=False)
        if dtypes == {"int64", "float64"} and not is_array:
            return matrix(columns, "F")
    if is_array:
        frame = _frame(data, given, columns, rows)
        return np.array(frame if len(dtypes) == 1 else frame.astype(object), order="C")
    if not given.row_major:
        return _frame(data, given, columns, rows)
    import pandas as pd

    floats = [each for each in columns if each.name not in given.dtypes]
    frame = pd.DataFrame(matrix(floats, "C"), columns=[each.name for each in floats], copy=False)
    for at, column in enumerate(columns):
        if column.name in given.dtypes:
            frame.insert(at, column.name, _values(data, given, column, rows))
    return frame


def _frame(data: Data, given: GivenAs, columns: Sequence[Column], rows: Ints) -> Any:
    import pandas as pd

    return pd.DataFrame({each.name: _values(data, given, each, rows) for each in columns})


def _values(data: Data, given: GivenAs, column: Column, rows: Ints) -> Any:
    if column.name not in given.dtypes:
        return column.numbers[rows]
    import pandas as pd

    if (key := (GivenAs, column)) not in data.memo:
        data.memo[key] = _whole(given, column)
    whole = data.memo[key]
    return pd.Series(whole.array.take(rows), dtype=whole.dtype, copy=False)


def _whole(given: GivenAs, column: Column) -> Any:
    import pandas as pd

    dtype = given.dtypes[column.name]
    if column.is_numeric:
        values = pd.Series(column.arrow.to_numpy(zero_copy_only=False))
    else:
        decode = json.loads if column.name in given.json_columns else str
        levels = np.fromiter([*map(decode, column.levels), np.nan], dtype=object)
        values = pd.Series(levels[column.codes], dtype=object)
    return values.astype(pd.CategoricalDtype(dtype) if isinstance(dtype, list) else dtype)


def _sparse_matrix(given: GivenAs, column: Column) -> Any:
    """A row's entries keep their order, which is that of their sum."""
    from scipy import sparse

    cells = column.arrow.cast(pa.large_string())
    ends = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    sizes, spare = np.divmod(np.diff(ends, prepend=ends[0] - 1) - 1, _ENTRY_LETTERS)
    # An entry needs no padding, so the cells are one text, in which decoding skips the colons.
    entries = np.frombuffer(b64decode(memoryview(cells.buffers()[2])[ends[0] : ends[-1]]), _ENTRY)
    if spare.any() or len(entries) != sizes.sum() or pc.starts_with(cells, ":").false_count:
        raise ValueError("A cell is not a colon and whole entries.")
    with np.errstate(invalid="ignore"):
        values = entries["value"].astype(str(given.dtypes.get(column.name, "float64")))
    if values.dtype.kind != "f" and (values != entries["value"]).any():
        raise ValueError("The dtype cannot hold a value.")
    parts = values, entries["position"].copy(), sizes.cumsum(dtype=np.int32)
    matrix = getattr(sparse, given.container)(parts, shape=(len(cells), given.width))
    matrix.check_format()  # Native code trusts the positions.
    return matrix


def _holds_sparse_rows(given: GivenAs, features: Sequence[Column]) -> bool:
    column, *others = features
    if others or column.is_numeric or given.width is None or column.arrow.null_count:
        return False
    if given.dtypes.get(column.name, "float64") not in (*_HELD_BY_FLOAT64, "int64", "bool"):
        return False
    try:
        _sparse_matrix(given, column)
    except ValueError:
        return False
    return True


def checked_given_as(request: JobRequest, features: Sequence[Column]) -> GivenAs | None:
    if (given := request.dataset.given_as) is None:
        return None
    fault = None
    by_name = {each.name: each for each in features}
    is_plain = all(
        model.preprocess == "none" and not (model.features or model.exclude or model.early_stopping)
        for model in request.models
    )
    if not (request.models and is_plain) or request.analyses:
        fault = 'needs models with preprocess "none" that take every feature, and no analyses'
    elif given.is_sparse:
        if not _holds_sparse_rows(given, features):
            fault = "names a sparse matrix, which needs a width and one feature of rows that fit it"
    elif given.container == "series" and len(features) > 1:
        fault = f"names a series, and there are {len(features)} features"
    elif unknown := [name for name in (*given.dtypes, *given.json_columns) if name not in by_name]:
        fault = f"names {unknown[0]!r}, which is no feature"
    elif unfit := [each.name for each in features if not _fits(each, given.dtypes.get(each.name))]:
        fault = f"gives {unfit[0]!r} a dtype that cannot hold its values"
    if fault:
        raise TenfoldError("invalid_given_as", f"given_as {fault}.", "/dataset/given_as")
    return given


def _fits(column: Column, dtype: object) -> bool:
    if dtype in ("object", "string") or isinstance(dtype, list):
        return dtype == "object" or not column.is_numeric
    if column.type not in ("number", "boolean"):
        return False
    if (name := str(dtype or "float64").lower()).startswith("float"):
        return True
    if name.startswith("bool") and column.type != "boolean":
        return False
    try:
        column.source.cast("bool" if name == "boolean" else name)
    except ValueError:
        return False
    is_nullable = name == "boolean" or name != dtype
    return is_nullable or not column.source.null_count
