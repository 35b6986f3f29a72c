"""Rows and headers of delimited text."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROWS = [f"r{row},{row}.5,{row % 3}" for row in range(12)]


def file_of(*lines):
    return "\n".join(["name,x,y", *lines])


@pytest.mark.parametrize("ragged", ["a,1,2,3", "a,1,2,", "a,1"])
@pytest.mark.parametrize("at", [0, 5, 12])
def test_a_ragged_row_is_refused_with_its_line(read, ragged, at):
    content = file_of(*ROWS[:at], ragged, *ROWS[at:])
    problem = read.refusal(content)
    assert problem.code == "ragged_row"
    assert problem.detail.startswith(f"Line {at + 2} has")
    assert read(content, skip_lines=[at + 2]) == read(file_of(*ROWS))


def test_a_header_that_is_too_short_is_not_taken_for_a_title(read):
    assert read.refusal("\n".join(["x,y", *ROWS])).detail.startswith("Line 2 has 3 fields")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["one line", '"two\nlines"'])
def test_lines_are_counted_as_an_editor_shows_them(read, end, name):
    content = "Title\n\n" + file_of(f"{name},1,1", "", *ROWS, ",,", "z,soon,1")
    line = content.count("\n") + 1
    assert f"line {line}: 'soon'" in read.problem(content.replace("\n", end)).detail


@pytest.mark.parametrize("later", ["b,2,ok", 'b,2,"another'])
def test_an_open_quote_does_not_swallow_rows(read, later):
    content = file_of("a,1,ok", 'a,1,"open', "a,1,ok", later)
    problem = read.refusal(content)
    assert (problem.code, problem.detail[:7]) == ("broken_quotes", "Line 3 ")
    assert read.upload(content, skip_lines=[3, 5]).rows == 2


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text('ab,;\t|"\n\r ', max_size=6).map("<{}>".format), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_comes_back(read, texts, delimiter):
    writer = csv.writer(buffer := io.StringIO(), delimiter=delimiter)
    writer.writerows([("note", "y"), *((text, 1) for text in texts)])
    assert read(buffer.getvalue(), quotes=True)["note"][1] == texts


def test_quoted_lines_survive_the_edges_of_blocks(read):
    note = "1,2\n" * 500 + "end"
    content = pd.DataFrame({"y": range(1200), "note": note}).to_csv(index=False)
    assert read(content)["note"][1] == [note] * 1200


@pytest.mark.parametrize("last", ["Total,72,12", "Average,6,1", "Total (all),72,12"])
def test_a_totals_row_is_refused_until_an_option_says(read, last):
    content = file_of(*ROWS, last, "")
    problem = read.refusal(content)
    assert problem.code == "totals_row"
    assert ", line 14: " in problem.detail
    assert read(content, totals_row="drop") == read(file_of(*ROWS))
    assert read.upload(content, totals_row="keep").rows == 13


@pytest.mark.parametrize("rows", [["Total,1,1", *ROWS, "Total,1,1"], [*ROWS, "r12,72,12"]])
def test_a_last_row_that_is_data_stays(read, rows):
    assert read.upload(file_of(*rows)).rows == len(rows)


def test_a_repeated_name_gets_a_suffix(read):
    assert list(read("x,x,x.1,x \n1,2,3,4")) == ["x", "x.2", "x.1", "x.3"]
    found = read("x,y,x \n1,2,3", header_row=1, column_names=["a", "b", "c"])
    assert found["c"] == ("number", [3])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",x,y\n0,5,6\n", {"Unnamed: 0": [0], "x": [5], "y": [6]}),
        (",y\n0,5\n", {"Unnamed: 0": [0], "y": [5]}),
        ("x,,y\n1,2,3\n", {"x": [1], "Unnamed: 1": [2], "y": [3]}),
        ("0,1,2\n5,6,7\n", {"0": [5], "1": [6], "2": [7]}),
        ("land,2019,2020\nPeru,1,2\n", {"land": ["Peru"], "2019": [1], "2020": [2]}),
        ("#,y\n1,2\n", {"#": [1], "y": [2]}),
        ("y\n1\n\n2\n", {"y": [1, 2]}),
        ('full name\nAnn Lee\n"Ray, Bob"\n', {"full name": ["Ann Lee", "Ray, Bob"]}),
        ("x   y\n1.5  2\n 10  3\n", {"x": [1.5, 10], "y": [2, 3]}),
        ("x;y\n1,5;2,5\n", {"x": [1.5], "y": [2.5]}),
        ("x,y\n1,\n2,\n", {"x": [1, 2], "y": [None, None]}),
    ],
)
def test_ordinary_small_files(read, content, expected):
    assert {name: values for name, (_, values) in read(content).items()} == expected


def test_one_column_of_decimal_commas_is_not_two_columns(read):
    content = "y\n1,5\n2,5\n3,25\n"
    assert "read.delimiter" in read.refusal(content).detail
    assert read(content, delimiter=";") == {"y": ("number", [1.5, 2.5, 3.25])}


def test_a_total_and_an_average_are_both_dropped(read):
    assert read(file_of(*ROWS, "Total,72,12", "Mean,6,1"), totals_row="drop") == read(
        file_of(*ROWS)
    )


def test_a_row_of_missing_values_keeps_its_place(read):
    assert read("x,y\n0.5,1.5\nNA,NA\n2.5,3.5")["x"][1] == [0.5, None, 2.5]


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_row_names_that_r_leaves_out_of_the_header_shift_no_column(read, delimiter):
    found = read('"x" "y"\n"1" 1.5 "a"\n"2" 2.5 "b"\n'.replace(" ", delimiter))
    assert (found["x"][1], found["y"][1]) == ([1.5, 2.5], ["a", "b"])


def test_a_printed_table_has_no_name_above_its_row_names(read):
    assert read("     x  y\nAnn  1  4\nBob  2  5\n")["x"][1] == [1, 2]


def test_columns_of_fixed_width_are_not_taken_for_one(read):
    content = "id  school     y\n 9  12 years   1\n11  none       0\n"
    assert read.refusal(content).detail.startswith("Line 2 has 4 fields where 3")


def test_a_header_that_is_too_short_is_settled_by_naming_every_column(read):
    content = "x,y\n1,2,5\n2,3,5\n"
    assert read.refusal(content).code == "ragged_row"
    assert read(content, header_row=1, column_names=["id", "x", "y"])["x"][1] == [2, 3]


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ('"x","y"\n1,"ZA"\n2,NA\n', ["ZA", None]),
        ('"x","y"\n1,"ZA"\n2,"NA"\n', ["ZA", "NA"]),
        ('"x","y"\n1,ZA\n2,NA\n', ["ZA", "NA"]),
        ("x,y\n1,Yes\n2,NA\n3,No\n", ["Yes", None, "No"]),
    ],
)
def test_na_is_a_gap_only_where_it_cannot_be_a_label(read, content, labels):
    assert read(content)["y"] == ("category", labels)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"say \"hi\", twice"', 'say "hi", twice'),
        (r'"a \"b\""', 'a "b"'),
        (r'"C:\a,b\"', "C:\\a,b\\"),
    ],
)
def test_a_backslash_escapes_quotes_only_where_the_file_needs_it(read, written, meant):
    assert read(file_of(f"{written},1,1", *ROWS))["name"][1][:2] == [meant, "r0"]


def test_lines_are_counted_past_quoted_line_breaks(read):
    content = file_of('"a\r\nb\nc",1,1', *ROWS, '"d\ne",soon,1')
    assert "line 17: 'soon'" in read.problem(content).detail


def test_joined_files_keep_one_header(read):
    assert read(file_of(*ROWS[:6], "name,x,y", *ROWS[6:])) == read(file_of(*ROWS))


@pytest.mark.parametrize(
    "title", ["Sales, by city, in 2024\n\n", "Of:,Sales,Q1\nBy:,Ann,Lee\n,,\n"]
)
def test_a_title_as_wide_as_the_table_is_told_by_the_gap_below_it(read, title):
    assert read(title + file_of(*ROWS)) == read(file_of(*ROWS))


def test_a_nameless_column_of_labels_does_not_make_a_row_the_header(read):
    assert list(read("x,,y\na,b,c\na,d,e\n")) == ["x", "Unnamed: 1", "y"]


def test_a_note_does_not_hide_the_totals_above_it(read):
    content = file_of(*ROWS, "Total,72,12", ",,", "Source: our tills,,")
    assert "line 14: 'Total'" in read.refusal(content).detail
    assert read(content, totals_row="drop") == read(file_of(*ROWS))


def test_notes_below_an_empty_row_are_not_data(read):
    assert read(file_of(*ROWS, ",,", "Source: tills,,", "Draft,,")) == read(file_of(*ROWS))
    assert read.upload(file_of(*ROWS, "r12,,")).rows == 13


def test_lines_of_json_arrays_are_not_taken_for_csv(read):
    assert read.refusal("[1.5, 2, 0]\n[2.5, 3, 1]\n").code == "invalid_json"


@pytest.mark.parametrize("sign", "/@:")
def test_long_runs_of_signs_do_not_stall_the_search_for_the_header(read, sign):
    assert read.upload("a,y\n" + f"{sign * 200_000},1\n" * 3).rows == 3
