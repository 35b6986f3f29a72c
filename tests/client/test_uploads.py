"""A table's way to the service."""

import io
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from harness.jobs import noisy_table
from tenfold.datasets.snapshots import snapshot_key, snapshot_store_key
from tenfold.spec.dataset import ReadOptions
from tenfold_client.frames import as_arrow

LINE = {"models": "LinearRegression", "cv": "kfold", "metrics": "r2"}


@pytest.fixture
def sent(client):
    """The size of each body that is posted as a dataset."""
    sizes = []

    def note(request):
        if (request.method, request.url.path) == ("POST", "/v1/datasets"):
            sizes.append(int(request.headers["content-length"]))

    client._transport._http.event_hooks["request"].append(note)
    return sizes


def new_table():
    return noisy_table().assign(mark=np.random.default_rng().random())


def test_a_table_is_sent_again_only_once_nothing_holds_it(client, sent):
    table = new_table()
    first, second = client.upload(table), client.upload(table.copy())
    client.delete_dataset(first["id"])
    job = client.evaluate(second, "y", **LINE)
    client.delete_dataset(second["id"])
    third = client.upload(table)
    assert len(sent) == 1
    client.evaluate(third, "y", **LINE).delete()
    job.delete()
    client.delete_dataset(third["id"])
    assert client.upload(table)["columns"] == first["columns"]
    assert len(sent) == 2


def test_another_cell_or_other_read_options_make_another_table(client, sent, tmp_path):
    (table := new_table()).to_csv(file := tmp_path / "table.csv", index=False)
    uploads = [client.upload(file), client.upload(file, {"types": {"mark": "category"}})]
    assert [each["columns"][-1]["type"] for each in uploads] == ["number", "category"]
    client.upload(table)
    table.iloc[-1, 0] = np.nextafter(table.iloc[-1, 0], 9)
    client.upload(table)
    assert len(sent) == 4


def test_a_damaged_snapshot_is_sent_again(client, sent, embedded):
    key = snapshot_key(client.upload(table := new_table())["sha256"], ReadOptions())
    (embedded.settings["home"] / "store" / snapshot_store_key(key)).write_bytes(b"ARROW1")
    assert client.evaluate(table, "y", **LINE).status == "succeeded"
    assert len(sent) == 2


@pytest.mark.parametrize("rows", [1, 7, 70_000])
def test_a_matrix_is_the_same_file_whichever_way_it_is_stored(rows):
    matrix = np.random.default_rng(0).normal(size=(rows, 3))
    matrix[0, 1] = np.nan
    layouts = (matrix, np.asfortranarray(matrix), np.repeat(matrix, 2, axis=0)[::2])
    files = [b"".join(as_arrow(pd.DataFrame(each, copy=False))) for each in layouts]
    assert len({sha256(each).digest() for each in files}) == 1
    found = pa.ipc.open_file(io.BytesIO(files[0])).read_pandas()
    np.testing.assert_array_equal(found, matrix)


@pytest.mark.parametrize("dtype", ["str", "Float64", "boolean", "int64[pyarrow]", "float64"])
def test_no_cell_that_was_cut_off_or_blanked_is_in_the_file(dtype):
    def column(values):
        return pd.Series(values).astype(dtype).to_frame()

    blanked = column([1, 1, 0, 1])
    blanked.iloc[1, 0] = -np.nan if dtype == "float64" else None
    other = column([1, 0, 0, 1])
    other.iloc[1, 0] = None
    cut = column([0, 1, 1, 0, 1, 1, 1] * 20)
    pairs = [(blanked, other), (cut[:3], column([0, 1, 1])), (cut[2:5], column([1, 0, 1]))]
    for one, equal in pairs:
        assert b"".join(as_arrow(one)) == b"".join(as_arrow(equal))
