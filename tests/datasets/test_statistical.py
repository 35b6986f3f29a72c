"""Stata, SPSS and SAS files, and the process in which native parsers run."""

import io
import warnings

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from tenfold.datasets.formats import statistical
from tenfold.datasets.formats.stored_dates import with_dates

FRAME = pd.DataFrame(
    {
        "X": [1.25, None, -3],
        "CITY": ["Oslo", "", "Lima"],
        "DAY": pd.to_datetime(["1959-12-31", None, "2024-02-29"]).date,
    }
)
EXPECTED = {
    "X": ("number", [1.25, None, -3]),
    "CITY": ("category", ["Oslo", None, "Lima"]),
    "DAY": ("datetime", [pd.Timestamp("1959-12-31"), None, pd.Timestamp("2024-02-29")]),
}
WRITERS = {
    "dta 113": ("dta", {"version": 8}),
    "dta 119": ("dta", {}),
    "sav": ("sav", {"row_compress": True}),
    "zsav": ("sav", {"compress": True}),
    "por": ("por", {}),
    "xport 5": ("xport", {"file_format_version": 5}),
    "xport 8": ("xport", {}),
    "sas7bdat": ("sas7bdat", {}),
}


@pytest.fixture
def written(tmp_path):
    def write(writer, frame=FRAME, **more):
        ending, options = WRITERS[writer]
        with warnings.catch_warnings(action="ignore"):
            getattr(pyreadstat, f"write_{ending}")(frame, tmp_path / "file", **options, **more)
        return (tmp_path / "file").read_bytes()

    return write


def by_pandas(frame, **options):
    frame.to_stata(file := io.BytesIO(), write_index=False, **options)
    return file.getvalue()


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_gives_the_same_table(read, written, writer):
    assert read(written(writer)) == EXPECTED


@pytest.mark.parametrize("writer", ["dta 119", "sav"])
def test_labels_replace_codes_unless_most_have_none(read, written, writer):
    frame = pd.DataFrame({name: [1, 2, 3, 3, None] for name in ("all", "ends", "twice")})
    labels = {
        "all": {1: "né", 2: "N/A", 3: "7"},
        "ends": {1: "never", 3: "always"},
        "twice": {1: "a", 2: "a", 3: "b"},
    }
    content = written(writer, frame, variable_value_labels=labels)
    assert read(content) == {
        "all": ("category", ["né", "N/A", "7", "7", None]),
        "ends": ("number", [1, 2, 3, 3, None]),
        "twice": ("category", ["a (1)", "a (2)", "b", "b", None]),
    }
    assert read(content, types={"ALL": "number"})["all"] == ("number", [1, 2, 3, 3, None])


def test_what_spss_declares_missing_is_missing(read, written):
    content = written(
        "sav",
        pd.DataFrame({"age": [30, 98, -1, 41], "y": [1, 9, 2, 1], "sex": ["f", "", "u", "m"]}),
        missing_ranges={"age": [{"lo": 97, "hi": 99}, -1], "y": [9], "sex": ["u"]},
        variable_value_labels={
            "y": {1: "yes", 2: "no", 9: "refused"},
            "sex": {"f": "female", "m": "male"},
        },
    )
    assert read(content) == {
        "age": ("number", [30, None, None, 41]),
        "y": ("category", ["yes", None, "no", "yes"]),
        "sex": ("category", ["female", None, None, "male"]),
    }


def test_special_missing_values_are_missing(read, written):
    frame = pd.DataFrame({"x": [1.5, "a", "z"]})
    stata = written("dta 119", frame, missing_user_values={"x": ["a", "z"]})
    # In a transport file, .A is that letter and then zeros. This is 1 in IBM's floating point.
    sas = written("xport 5", pd.DataFrame({"x": [1.5, 1, 1]})).replace(b"A\x10\0\0", b"A\0\0\0")
    assert read(stata) == read(sas) == {"x": ("number", [1.5, None, None])}


@pytest.mark.parametrize("unit", ["tc", "td", "tw", "tm", "tq", "th"])
def test_statas_dates_agree_with_pandas(read, unit):
    frame = pd.DataFrame({"at": pd.to_datetime(["1931-08-30 01:02:03", "2024-12-31 23:00:00"])})
    content = by_pandas(frame, convert_dates={"at": unit})
    assert read(content) == {"at": ("datetime", pd.read_stata(io.BytesIO(content))["at"].tolist())}


@pytest.mark.parametrize(
    ("program", "display", "number", "date"),
    [
        ("Stata", "%-tdDD_Mon_YY", 366, "1961-01-01"),
        ("Stata", "%tC", 20_820 * 86_400_000 + 27_000, "2017-01-01"),
        ("Stata", "%ty", 2024, None),
        ("SAS", "MONYY7.", 31, "1960-02-01"),
        ("SAS", "datetime22.3", -0.5, "1959-12-31 23:59:59.5"),
        ("SAS", "YEARGRP", 3, None),
        ("SAS", "TIME8", 60, None),
        ("SPSS", "QYR8", 86_400, "1582-10-15"),
    ],
)
def test_a_display_format_tells_a_date(program, display, number, date):
    found = with_dates(pa.array([number, None], pa.float64()), program, display)
    assert found.to_pylist() == [pd.Timestamp(date) if date else number, None]


@pytest.mark.parametrize("display", ["%td", "%tc", "%tw", "%th"])
def test_a_date_out_of_range_is_missing(read, written, display):
    frame = pd.DataFrame({"at": [1e300, -1e18, 0]})
    content = written("dta 119", frame, variable_format={"at": display})
    assert read(content)["at"][1] == [None, None, pd.Timestamp("1960")]


@pytest.mark.parametrize("version", [114, 117])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp1251"])
def test_a_file_that_states_no_encoding(read, version, encoding):
    words = ["Москва", "Казань", "Пермь"] if encoding == "cp1251" else ["Málaga", "São Paulo"]
    stored = [word.encode(encoding).decode("latin-1") for word in words]
    frame = pd.DataFrame({"text": stored, "label": pd.Categorical(stored)})
    content = by_pandas(frame, version=version)
    expected = dict.fromkeys(frame, ("category", words))
    assert read(content) == read(content, encoding=encoding) == expected
    assert read.upload(content).read.encoding == encoding
    assert read.refusal(content, encoding="ascii").code == "wrong_encoding"


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_cut_short_or_too_large_is_refused(read, written, writer):
    content = written(writer, pd.DataFrame({"X": [1.0, 2.0] * 10_000}))
    assert read.refusal(content[: len(content) * 3 // 4 | 1]).code == "unreadable_file"
    small = read.with_settings(max_dataset_bytes=150_000)
    assert small.refusal(content).code == "dataset_too_large"


def test_a_transport_file_of_two_tables_is_refused(read, written):
    content = written("xport 5")
    assert "2 tables" in read.refusal(content + content[240:]).detail


def test_the_extra_is_named_where_it_is_absent(read, written, monkeypatch):
    monkeypatch.setattr(statistical, "find_spec", lambda name: None)
    assert "`stats` extra" in read.refusal(written("sav", FRAME[:1])).detail


def test_a_type_for_an_unknown_column_is_refused(read, written):
    content = written("sav", file_label="Another hash")
    assert read(content) == EXPECTED
    problem = read.refusal(content, types={"z": "number"})
    assert (problem.code, problem.errors[0].pointer) == ("unknown_column", "/dataset/read/types")
