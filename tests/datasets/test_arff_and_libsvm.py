"""The text formats of Weka and libsvm, and fuzzing of the parsers that are our own."""

import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file

from tenfold.datasets.formats.registry import read_file
from tenfold.datasets.table import typed_table
from tenfold.spec.dataset import ReadOptions
from tenfold.spec.problem import TenfoldError

ARFF = r"""% Bees, counted by the hive
@RELATION 'bee hives'

@ATTRIBUTE 'mass (kg)' REAL [0, 99]
@attribute frames	integer % a comment
@attribute "it's" {'very calm', 'N/A',
    0, '?'}
@attribute note string
@attribute seen date "dd/MM/yyyy 'at' HH:mm"
@attribute moved DATE

@DATA
1.234,007,'very calm','it\'s 5%, {so}','03/04/2024 at 09:30',2024-01-31T12:00:00
% between the rows
?, +2, '?', "a\tb", ?, ?
{1 9007199254740993, 3 plain}
{0 -1e-3, 2 'N/A'}
{}
"""
HEADER = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a\n"
LIBSVM = "# Ranked\n+1 qid:7 1:0.5 3:-2 # first\n\n0 qid:7\n-1 qid:8 3:1e-3\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff(read, line_end):
    assert read(ARFF.replace("\n", line_end)) == {
        "mass (kg)": ("number", [1.234, None, 0, -0.001, 0]),
        "frames": ("number", [7, 2, 2**53 + 1, 0, 0]),
        "it's": ("category", ["very calm", "?", "very calm", "N/A", "very calm"]),
        "note": ("category", ["it's 5%, {so}", "a\tb", "plain", None, None]),
        "seen": ("datetime", [pd.Timestamp("2024-04-03 09:30"), *[None] * 4]),
        "moved": ("datetime", [pd.Timestamp("2024-01-31 12:00"), *[None] * 4]),
    }


def test_arff_dates_with_a_zone_become_utc(read):
    rows = "'2024-01-31 12 UTC'\n'2024-01-31 13 +0100'\n"
    content = f"@relation r\n@attribute at date 'yyyy-MM-dd HH z'\n@data\n{rows}"
    assert read(content)["at"] == ("datetime", [pd.Timestamp("2024-01-31 12:00")] * 2)


def test_arff_agrees_with_scipy(read):
    draw = np.random.default_rng(0)
    content = HEADER + "".join(f"{draw.normal()},{draw.choice(['a', 'b'])}\n" for _ in range(29))
    theirs, _ = arff.loadarff(io.StringIO(content))
    assert read(content) == {
        "x": ("number", theirs["x"].tolist()),
        "y": ("category", theirs["y"].astype(str).tolist()),
    }


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("ab '\"\\%,{}?\n", max_size=8), st.sampled_from("'\""))
def test_any_text_survives_quoting(read, text, quote):
    text = f"<{text}>"
    escaped = text.replace("\\", "\\\\").replace(quote, f"\\{quote}").replace("\n", "\\n")
    token = f"{quote}{escaped}{quote}"
    content = f"@relation r\n@attribute {token} {{{token}}}\n@data\n{token}\n{{0 {token}}}\n"
    assert read(content) == {text: ("category", [text, text])}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HEADER + "2", "line 6 has 1 values for 2"),
        (HEADER + "2,'a", "line 6 has a quote"),
        (HEADER + "2,a,{3}", "line 6 ends in a weight"),
        *((HEADER + row, "line 6 is not pairs") for row in ("{2 1}", "{0 1, 0 2}", "{0}", "{0 1")),
        (HEADER.replace("numeric", "float"), "line 2"),
        (HEADER.replace("numeric", "relational"), "relational"),
        (HEADER.partition("@data")[0], "no @data"),
        (LIBSVM + "1 qid:8 3:1 2:1", "line 6 "),
        (LIBSVM + "1 qid:8 3:x\n1 qid:8", "line 6 "),
        (LIBSVM + "1 qid:8 99999999999:1", "line 6 "),
        (LIBSVM + "1 3:1", "3 of its 4 rows have a qid"),
        ("1,2 1:0.5\n", "not one label"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_fault_is_named(read, content, words):
    assert words in read.refusal(content).detail


@pytest.mark.parametrize(("row", "messy"), [("soon,a", "x"), ("2,c", "y")])
def test_a_value_against_its_declaration_marks_only_its_column(read, row, messy):
    (column,) = (each for each in read.upload(HEADER + row).columns if each.problem)
    assert column.problem.detail.startswith(f"Column {messy!r}, line 6")


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_columns_are_named_by_their_indices(read, first):
    draw = np.random.default_rng(0)
    features = draw.normal(size=(30, 6)).round(3) * (draw.random((30, 6)) < 0.6)
    labels = draw.choice([-1, 1], 30)
    dump_svmlight_file(features, labels, file := io.BytesIO(), zero_based=not first, comment="A")
    assert read(file.getvalue()) == {"y": ("number", labels.tolist())} | {
        f"x{index}": ("number", values.tolist()) for index, values in enumerate(features.T, first)
    }


def test_libsvm_with_queries_and_comments(read):
    found = {name: values for name, (_, values) in read(LIBSVM).items()}
    features = {"x1": [0.5, 0, 0], "x2": [0, 0, 0], "x3": [-2, 0, 0.001]}
    assert found == {"y": [1, 0, -1], "qid": [7, 7, 8], **features}


def test_times_of_day_are_no_libsvm(read):
    assert read("1 12:30\n2 9:45\n", header=False)["x2"][1] == ["12:30", "9:45"]


def test_sparse_rows_count_at_their_full_size(read):
    assert read.refusal("1 2000000000:1\n").code == "too_many_columns"
    small = read.with_settings(max_dataset_bytes=100_000)
    attributes = "".join(f"@attribute x{each} real\n" for each in range(200))
    for content in ("1 200:1\n" * 100, f"@relation r\n{attributes}@data\n" + "{}\n" * 100):
        assert small.refusal(content).code == "dataset_too_large"


FUZZ_RUNS = 150
SEEDS = {
    "arff": ARFF,
    "libsvm": LIBSVM,
    "json": '[\n{"x": 1.5, "at": {"city": "a"}, "tags": [1]},\n{"x": null, "y": true}\n]',
    "json in a field": '{"n": 2, "rows": [{"x": 1.5}, {"x": "\\u00e9"}]}',
    "json lines": '{"x": 1.5, "at": {"city": "a"}}\n{"y": [true]}\n',
}
PIECES = [*"{}[],:'\"\\%#?@ \t\n\r\0-+.e0é", "9" * 30, "1e999", "nan", "qid:", "\\ud800", "@data"]


@pytest.mark.parametrize("name", SEEDS)
def test_fuzzed_text_gives_a_table_or_a_refusal(tmp_path, name):
    draw, outcomes = random.Random(0), set()
    for _ in range(FUZZ_RUNS):
        text = SEEDS[name]
        for _ in range(draw.randint(1, 3)):
            at, source = draw.randrange(len(text) + 1), draw.randrange(len(text) + 1)
            piece = draw.choice([draw.choice(PIECES), "", text[source : source + 9]])
            text = text[:at] + piece + text[at + draw.choice([0, 1, 5]) :]
        (path := tmp_path / "file").write_bytes(text.encode())
        try:
            options = ReadOptions(encoding="utf-8")
            typed_table(read_file(path, options, tmp_path, 10**5), options).validate(full=True)
            outcomes.add("read")
        except TenfoldError as error:
            outcomes.add("refused" if error.problem.status < 500 else text)
    assert outcomes == {"read", "refused"}


def test_keels_lists_of_inputs_and_outputs_are_passed_over(read):
    header = "@relation r\n@attribute a real [0.0, 5.0]\n@attribute y {p, n}\n@inputs a\n@outputs y"
    found = read(f"{header}\n@data\n1.5, p\n2.5, n\n")
    assert found == {"a": ("number", [1.5, 2.5]), "y": ("category", ["p", "n"])}
