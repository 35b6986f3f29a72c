"""What a column holds, and the option that settles each doubt."""

import re

import numpy as np
import pandas as pd
import pytest

from harness.tables import rdataset

MANY = [f"{number}.5" for number in range(20)]


def file_of(values, sep=",", **others):
    return pd.DataFrame({"x": values, "y": "a"} | others).to_csv(index=False, sep=sep)


def auto_with(horsepower):
    auto = rdataset("ISLR", "Auto").astype({"horsepower": object})
    auto.loc[32, "horsepower"] = horsepower
    return auto.to_csv(index=False)


def test_a_question_mark_is_a_missing_number(read):
    column = next(c for c in read.upload(auto_with("?")).columns if c.name == "horsepower")
    assert (column.type, column.missing) == ("number", 1)


def test_a_stray_word_is_refused_and_each_remedy_works(read):
    content = auto_with("about 90")
    problem = read.problem(content)
    assert problem.code == "stray_value"
    assert problem.detail.startswith("Column 'horsepower', line 34: 'about 90' is not a number")
    assert all(f"read.{option}" in problem.detail for option in ("missing", "skip_lines", "types"))
    assert read(content, missing=["about 90"])["horsepower"][1][31:33] == [95, None]
    assert read.upload(content, skip_lines=[34]).rows == 391
    assert read(content, types={"horsepower": "category"})["horsepower"][1][32] == "about 90"


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("2", "2.7", ("number", [2, 2.7])),
        ("2.5", "n/a", ("number", [2.5, None])),
        ("2.5", "1,000.5", ("number", [2.5, 1000.5])),
        ("501", "00501", ("category", ["501", "00501"])),
        ("", "Oslo", ("category", [None, "Oslo"])),
    ],
)
def test_a_value_after_50000_rows_counts(read, early, late, expected):
    kind, values = read(file_of([early] * 50_000 + [late]))["x"]
    assert (kind, values[-2:]) == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "ZA", "None"],
        ["00501", "10001", "K1A 0B1"],
        ["1", "2", "3+"],
        ["Yes", "No"],
        ["AA"] * 10 + ["Aa", "aa"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["0x1F", "0x20"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["2010-11", "2011-12", "2012-13"],
        ["2019 Marathon", "2020 Marathon"],
        [f"006143{number}S" for number in range(20)],
        ["10mg", "20mg"],
        ["50-", "55-"],
        ["it\x1as", "long " * 40 + "enough"],
        ["=1+1", "<b>", "now", "today"],
        [f"A{number}" for number in range(20)],
    ],
    ids=lambda labels: labels[0],
)
def test_labels_stay_as_typed(read, labels):
    assert read(file_of(labels))["x"] == ("category", labels)


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["12,34,567.5"], [1234567.5]),
        (["(2.5)", "2.5-", "\N{MINUS SIGN}2.5", "+2.5"], [-2.5, -2.5, -2.5, 2.5]),
        (["$5", "-$1,000.25"], [5, -1000.25]),
        ([" $ 1,200.50 ", " $ -   ", " $  (5.00)"], [1200.5, 0, -5]),
        (["12,5 %", "3 %"], [12.5, 3]),
        (["1e-3", "-inf", "Infinity", "NaN"], [0.001, -np.inf, np.inf, None]),
        (["9007199254740993", "-9007199254740993"], [2**53 + 1, -(2**53) - 1]),
        ([f"{each} kg" for each in MANY], [float(each) for each in MANY]),
    ],
    ids=lambda values: str(values[0]),
)
def test_spellings_of_numbers(read, written, numbers):
    assert read(file_of(written))["x"] == ("number", numbers)


@pytest.mark.parametrize(
    ("values", "stray"),
    [
        ([*MANY, "2,5"], "2,5"),
        (["1.5", "2.5", "3,5"], "3,5"),
        ([*MANY, *(f"<{each}" for each in MANY)], "<0.5"),
        ([*MANY, "5%"], "5%"),
        ([*(f"{each} kg" for each in MANY), "300 g"], "300 g"),
        (["0", "1"] * 30 + ["one"], "one"),
        (["1.5", "2.5", "3.7", "oops"], "oops"),
        (MANY * 10 + [f"about {number}" for number in range(9)], "about 0"),
        (["2024-01-02", "2024-01-03"] * 30 + ["soon"], "soon"),
        (["true", "false"] * 30 + ["ture"], "ture"),
        ([*(f"2024-01-{day}" for day in range(10, 20)), "2024-02-30"], "2024-02-30"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "01/15/2024"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_odd_value_is_named(read, values, stray):
    line = values.index(stray) + 2
    assert f"Column 'x', line {line}: {stray!r} is not" in read.problem(file_of(values)).detail


@pytest.mark.parametrize(
    ("content", "written"),
    [
        (file_of(["1,234", "12,345"]), ","),
        (file_of(["1,234", "12,345", "NA"], z="2.5"), ","),
        (file_of(["1.234", "12.345"], sep=";"), "."),
        (file_of(["1.234", "12.345"], sep=";", z="2,5"), "."),
    ],
)
def test_three_digits_throughout_need_the_decimal_option(read, content, written):
    problem = read.problem(content)
    assert problem.code == "ambiguous_number"
    assert f"Column 'x', line 2: '1{written}234'" in problem.detail
    assert f"read.decimal to '{written}' if that is a decimal mark" in problem.detail
    assert read(content, decimal=written)["x"][1][:2] == [1.234, 12.345]
    assert read(content, decimal=".,".replace(written, ""))["x"][1][:2] == [1234, 12345]


@pytest.mark.parametrize(
    ("values", "other", "first"),
    [
        (["1,234", "5,678"], "2,5", 1.234),
        (["1.234", "5.678"], "2.5", 1.234),
        (["1,234", "987"], "2.5", 1234),
        (["1.234", "987"], "2,5", 1234),
        (["1,234", "5,678"], "1,000.5", 1234),
    ],
)
def test_other_columns_can_show_the_decimal_mark(read, values, other, first):
    assert read(file_of(values, sep=";", z=other))["x"][1][0] == first


def test_day_and_month_in_doubt_need_the_date_format(read):
    content = file_of(["01/01/2024", "03/04/2024"], at="05/06/2024 10:30", iso="2024-07-08")
    problem = read.problem(content)
    assert problem.code == "ambiguous_date"
    assert "Column 'x', line 3: '03/04/2024'" in problem.detail
    assert "read.date_format to '%d/%m/%Y' or '%m/%d/%Y'" in problem.detail
    for date_format, expected in (
        ("%d/%m/%Y", ["2024-04-03", "2024-06-05 10:30", "2024-07-08"]),
        ("%m/%d/%Y", ["2024-03-04", "2024-05-06 10:30", "2024-07-08"]),
    ):
        found = read(content, date_format=date_format)
        assert [found[name][1][1] for name in ("x", "at", "iso")] == [*map(pd.Timestamp, expected)]


def test_a_short_year_that_could_come_first_is_in_doubt(read):
    content = file_of(["24/01/13", "24/01/31"])
    assert "'%d/%m/%y' or '%y/%m/%d'" in read.problem(content).detail
    assert read(content, date_format="%y/%m/%d")["x"][1][1] == pd.Timestamp("2024-01-31")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024-03-31T02:30:00+05:30", "2024-03-30 21:00"),
        ("2024-03-31 02:30:00.123456789", "2024-03-31 02:30:00.123456"),
        ("3/31/2024 12:05 AM", "2024-03-31 00:05"),
        ("3/31/2024 1:05:07 pm", "2024-03-31 13:05:07"),
        ("03.04.2024", "2024-04-03"),
        ("1st March 1500", "1500-03-01"),
        ("31MAR2024:13:05:07", "2024-03-31 13:05:07"),
        ("31-MAR-24 01.05.07.250000 PM", "2024-03-31 13:05:07.25"),
        ("2024. 3. 31.", "2024-03-31"),
        ("2024년 3월 31일", "2024-03-31"),
        ("12/31/9999", "9999-12-31"),
        ("03/2024", "2024-03-01"),
        ("2024-03", "2024-03-01"),
        ("1987 Jan", "1987-01-01"),
        ("September 1987", "1987-09-01"),
        ("2015M02", "2015-02-01"),
        ("1998 Q1", "1998-01-01"),
        ("1998Q2", "1998-04-01"),
        ("Q4-1998", "1998-10-01"),
        ("2020 W53", "2020-12-28"),
    ],
)
def test_spellings_of_dates(read, written, meant):
    assert read(file_of([written, "NA"]))["x"] == ("datetime", [pd.Timestamp(meant), None])


def test_a_date_format_leaves_other_numbers_alone(read):
    found = read(file_of(["20240131"], weight="202411"), date_format="%Y%m%d")
    assert (found["x"][0], found["weight"][0]) == ("datetime", "number")
    assert read.refusal(file_of(["2024"]), date_format="%Y").code == "option_has_no_effect"
    assert read(file_of(["2024"]), date_format="%Y", types={"x": "datetime"})["x"][0] == "datetime"


@pytest.mark.parametrize(
    ("written", "kind", "values"),
    [
        (["007", "NA"], "number", [7, None]),
        (["1.50", "N/A", ""], "category", ["1.50", "N/A", None]),
        (["a"], "text", ["a"]),
        (["Yes", "n", "1"], "boolean", [True, False, True]),
        ([""], "datetime", [None]),
    ],
)
def test_a_declared_type_is_followed(read, written, kind, values):
    assert read(file_of(written), types={"x": kind})["x"] == (kind, values)


@pytest.mark.parametrize("kind", ["number", "boolean", "datetime"])
def test_a_declared_type_never_turns_a_word_into_a_gap(read, kind):
    assert "line 2: 'soon' is not" in read.problem(file_of(["soon"]), types={"x": kind}).detail


def test_a_rare_spelling_of_a_label_is_not_a_new_class(read):
    content = file_of(["Yes", "No"] * 10 + ["YES"])
    assert "line 22: 'YES' looks like another spelling of 'Yes'" in read.problem(content).detail
    assert read(content, types={"x": "category"})["x"][1][-1] == "YES"


def test_phrases_are_text_unless_they_repeat(read):
    phrases = [f"the parcel came {days} days late" for days in range(60)]
    found = read(file_of(phrases, answer=["I do not agree", "I tend to agree"] * 30))
    assert (found["x"], found["answer"][0]) == (("text", phrases), "category")


@pytest.mark.parametrize(
    "name",
    [
        "ISLR/Hitters",
        "ISLR/Wage",
        "palmerpenguins/penguins",
        "datasets/airquality",
        "Ecdat/OCC1950",
    ],
)
def test_real_tables_read_as_pandas_wrote_them(read, name):
    frame = rdataset(*name.split("/"))
    found = read.open(read.upload(frame.to_csv(index=False))).to_pandas()
    pd.testing.assert_frame_equal(
        found, frame, check_dtype=False, check_column_type=False, check_exact=True
    )


def test_a_number_listed_as_missing_is_so_in_any_spelling(read):
    assert read(file_of(["2.5", "-999.0", "-999"]), missing=["-999"])["x"][1] == [2.5, None, None]


def test_a_message_names_only_options_that_the_format_has(read):
    detail = read.problem(pd.DataFrame({"x": ["soon", *MANY]}).to_parquet()).detail
    assert re.findall(r"row \d+|read\.\w+", detail) == ["row 1", "read.missing", "read.types"]
