"""`dataset.given_as`: a model gets what the caller holds."""

import struct
from base64 import b64encode

import numpy as np
import pandas as pd
import pytest

from harness.tables import table_of
from tenfold.evaluation.preprocessing.inputs import RawFeatures
from tenfold.evaluation.validation.roles import load_data
from tenfold.spec.problem import TenfoldError
from tenfold.spec.request import JobRequest

TABLE = table_of(
    pd.DataFrame(
        {"a": [0.5, 1.5, 2.5], "b": [1, 300, 3], "c": ['" x"', "null", None], "y": [1.0, 2.5, 3.0]}
    )
)
ROWS = np.array([2, 1, 0])


def given(features, *, named=False, preprocess="none", table=TABLE, **given_as):
    dataset = {"id": "d", "target": "y", "features": features, "given_as": given_as}
    models = [{"estimator": "Ridge", "preprocess": preprocess}]
    data = load_data(JobRequest(dataset=dataset, models=models, task="regression"), table)
    return RawFeatures(data, ROWS).read(data.features, named=named)


def test_a_frame_has_its_dtypes_and_its_untidy_labels():
    dtypes = {"a": "float32", "b": "Int16", "c": "object"}
    frame = given(["a", "b", "c"], container="frame", dtypes=dtypes, json_columns=["c"])
    columns = {"a": [2.5, 1.5, 0.5], "b": [3, 300, 1], "c": [np.nan, None, " x"]}
    expected = pd.DataFrame({name: pd.Series(columns[name], dtype=dtypes[name]) for name in dtypes})
    pd.testing.assert_frame_equal(frame, expected)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("form", "by_row"),
    [
        ({"container": "array"}, True),
        ({"container": "frame"}, False),
        ({"container": "frame", "row_major": True}, True),
    ],
)
def test_memory_order(form, by_row, named):
    values = np.asarray(given(["a", "b"], named=named, **form))
    assert values.tolist() == [[2.5, 3], [1.5, 300], [0.5, 1]]
    assert values.flags.c_contiguous == by_row


def sparse_rows(*cells, **given_as):
    cells = [each if isinstance(each, str) else ":" + b64encode(each).decode() for each in cells]
    table = table_of(pd.DataFrame({"x": cells, "y": [1.0, 2.5, 3.0]}))
    return given(["x"], table=table, container="csr_array", width=3, **given_as)


def test_a_sparse_matrix_keeps_the_order_of_its_entries():
    matrix = sparse_rows(struct.pack("<idid", 2, 0.5, 0, 7), b"", struct.pack("<id", 1, -1))
    assert matrix.toarray().tolist() == [[0, -1, 0], [0, 0, 0], [7, 0, 0.5]]
    assert matrix.indices.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "cell",
    [
        struct.pack("<id", 3, 1),
        struct.pack("<id", -1, 1),
        b"cut",
        "A" * 17,
        ":" + "!" * 16,
        "A" * 16 + ":",
    ],
)
def test_an_entry_that_does_not_fit_is_refused(cell):
    with pytest.raises(TenfoldError, match="sparse"):
        sparse_rows(cell, b"", b"")


@pytest.mark.parametrize(
    ("dtype", "value"), [("int64", 1.5), ("uint8", 300), ("int32", np.nan), ("bool", 2)]
)
def test_so_is_a_value_that_its_dtype_cannot_hold(dtype, value):
    assert sparse_rows(struct.pack("<id", 0, 1), b"", b"", dtypes={"x": dtype}).dtype == dtype
    with pytest.raises(TenfoldError, match="sparse"):
        sparse_rows(struct.pack("<id", 0, value), b"", b"", dtypes={"x": dtype})


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"preprocess": "auto"}, "preprocess"),
        ({"container": "series"}, "2 features"),
        ({"container": "csr_matrix", "width": 2}, "one feature"),
        ({"dtypes": {"y": "float32"}}, "no feature"),
        ({"dtypes": {"a": "int64"}}, "cannot hold"),
        ({"dtypes": {"b": "int8"}}, "cannot hold"),
        ({"dtypes": {"b": "bool"}}, "cannot hold"),
    ],
)
def test_refusals(options, fault):
    with pytest.raises(TenfoldError, match=fault):
        given(["a", "b"], **{"container": "frame"} | options)
