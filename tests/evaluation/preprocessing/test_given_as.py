"""`dataset.given_as`: a model gets what the caller holds."""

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


def given(features, *, named=False, preprocess="none", **given_as):
    dataset = {"id": "d", "target": "y", "features": features, "given_as": given_as}
    models = [{"estimator": "Ridge", "preprocess": preprocess}]
    data = load_data(JobRequest(dataset=dataset, models=models, task="regression"), TABLE)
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


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"preprocess": "auto"}, "preprocess"),
        ({"container": "series"}, "2 features"),
        ({"dtypes": {"y": "float32"}}, "no feature"),
        ({"dtypes": {"a": "int64"}}, "cannot hold"),
        ({"dtypes": {"b": "int8"}}, "cannot hold"),
        ({"dtypes": {"b": "bool"}}, "cannot hold"),
    ],
)
def test_refusals(options, fault):
    with pytest.raises(TenfoldError, match=fault):
        given(["a", "b"], **{"container": "frame"} | options)
