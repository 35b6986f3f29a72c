"""Limits count decoded bytes and cells, and act before the table is in memory."""

import json
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from harness.large_inputs import digits, new_key_on_each_row, parquet_of, repeated
from tenfold.datasets.formats import json_lines, tokenizers
from tenfold.jobs.external.reading import read_posted
from tenfold.spec import names
from tenfold.spec.problem import TenfoldError

MIB = 1 << 20
LONG = "x" * 5000


def never(*_, **__):
    raise AssertionError("The table was built before it was refused")


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize("kind", ["text", "bytes", "struct", "list"])
def test_a_repeated_long_value_counts_each_time(read, monkeypatch, kind, store_schema):
    column = repeated(LONG.encode() if kind == "bytes" else LONG, 100_000)
    if kind == "struct":
        column = pa.StructArray.from_arrays([column], ["inner"])
    if kind == "list":
        column = pa.ListArray.from_arrays(np.arange(100_001, dtype=np.int32), column)
    content = parquet_of(pa.table({"x": column}), store_schema=store_schema)
    monkeypatch.setattr("tenfold.datasets.formats.columnar.ArrowLoader._checked", never)
    assert len(content) < 20_000
    problem = read.with_settings(max_dataset_bytes=10 * MIB).refusal(content)
    assert problem.code == "dataset_too_large"


def test_a_repeated_value_within_the_limit_keeps_its_type(read):
    table = pa.table({"x": repeated("7", 2000)})
    tight = read.with_settings(max_dataset_bytes=16_000)
    assert tight(parquet_of(table))["x"] == ("category", ["7"] * 2000)
    assert tight(parquet_of(table, store_schema=False))["x"] == ("number", [7] * 2000)


@pytest.mark.parametrize(
    "content",
    [digits(5000), parquet_of(pa.table({f"x{at}": [True] * 5000 for at in range(10)}))],
    ids=["csv", "parquet"],
)
def test_a_cell_counts_eight_bytes(read, monkeypatch, content):
    with monkeypatch.context() as patch:
        patch.setattr(tokenizers.arrow_csv, "read_csv", never)
        problem = read.with_settings(max_dataset_bytes=399_999).refusal(content)
    assert problem.code == "dataset_too_large"
    assert read.with_settings(max_dataset_bytes=400_000).upload(content).rows == 5000


def test_line_breaks_inside_values_are_not_counted_as_rows(read):
    content = "id,note\n" + "".join(f'{at},"a{"".join([chr(10)] * 20)}b"\n' for at in range(100))
    assert read.with_settings(max_dataset_bytes=4000).upload(content).rows == 100


@pytest.mark.parametrize(
    ("limit", "code"), [(10 * MIB, "dataset_too_large"), (8192 * MIB, "too_many_columns")]
)
def test_a_new_key_on_each_row_is_refused_before_the_gaps_are_filled(
    read, monkeypatch, limit, code
):
    monkeypatch.setattr(json_lines._Column, "filled", never)
    content = new_key_on_each_row(25_001)
    assert read.with_settings(max_dataset_bytes=limit).refusal(content).code == code


def test_keys_that_come_and_go_stay_in_their_rows(read, monkeypatch):
    monkeypatch.setattr(json_lines, "BATCH_CELLS", 1)
    random = Random(0)
    rows = [
        {key: random.randrange(99) for key in random.sample("abcde", random.randrange(1, 6))}
        for _ in range(900)
    ]
    rows[700]["late"] = 5
    found = read("\n".join(map(json.dumps, rows)))
    assert found == {key: ("number", [row.get(key) for row in rows]) for key in [*"abcde", "late"]}


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("models", [None, 1, 100])
def test_posted_records_are_counted_against_the_job_for_each_model(tmp_path, format, models):
    columns = dict.fromkeys(["fold", "row", "predicted"], np.zeros(20_000, int))
    named = {"model": [f"m{at % models}" for at in range(20_000)]} if models else {}
    table = pa.table(columns | named)
    (pa.csv.write_csv if format == "csv" else pa.parquet.write_table)(table, tmp_path / "posted")
    if models == 100:
        assert len(read_posted(tmp_path / "posted", "m7", 200, 100 * MIB)) == 200
        return
    with pytest.raises(TenfoldError, match="tests 200 rows") as caught:
        read_posted(tmp_path / "posted", "m0", 200, 100 * MIB)
    assert caught.value.problem.code == "too_many_predictions"


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_uploading_the_original_again_repairs_a_snapshot_that_is_cut_short(read, kept):
    content = f"x,y\n1,{kept}\n3,4\n"
    snapshot = read.upload(content)
    file = read.store.local(f"snapshots/{snapshot.key}.arrow")
    whole = file.read_bytes()
    file.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(TenfoldError, match="upload the original again"):
        read.open(snapshot)
    assert read.upload(content) == snapshot
    assert file.read_bytes() == whole


def test_names_in_another_letter_case_are_matched_in_linear_time(monkeypatch):
    folded, fold = [], names._folded
    monkeypatch.setattr(names, "_folded", lambda name: folded.append(name) or fold(name))
    columns = [f"x{at}" for at in range(500)]
    known = names.ColumnNames(columns)
    assert [known.match(name.upper(), "") for name in columns] == columns
    assert len(folded) == 1000
    with pytest.raises(TenfoldError, match="no column 'aB'"):
        names.ColumnNames(["ab", "AB"]).match("aB", "")
