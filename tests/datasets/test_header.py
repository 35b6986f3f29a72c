"""Which line holds the names, which rows are data, and what the dataset's `read` says of it."""

import io

import numpy as np
import pandas as pd
import pytest

from tenfold.spec.dataset import ReadOptions

random = np.random.default_rng(0)
WORDS = ["kettle", "harbour", "lamp", "green", "quiet", "boat", "over", "near"]
NUMBERS = [",".join(map(str, row)) for row in random.normal(size=(30, 3)).round(4)]
LABELS = ["blue,small,toss"] * 5 + [
    ",".join(random.choice(each) for each in (["blue", "red"], ["small", "big"], ["toss", "keep"]))
    for _ in range(25)
]
PHRASES = [" ".join(random.choice(WORDS, 6)) for _ in range(30)]
MESSAGES = [f"{random.choice(['junk', 'fine'])},{phrase}" for phrase in PHRASES]
PEOPLE = [f"person {row},{20 + 7 * row % 31},{1.5 + row / 64}" for row in range(30)]
SCALES = [",".join(map(str, row)) for row in random.integers(1, 8, size=(30, 3))]
SURVEY = [
    "Q1,Q2,Q3",
    "How warm is it?,How strong is it?,Q3",
    ",".join(f'"{{""ImportId"":""QID{number}""}}"' for number in (1, 2, 3)),
]
X3 = ["x1", "x2", "x3"]
ABY = ["a", "b", "y"]

# Each has 30 rows: its lines, its names, and what `read` must show.
LAYOUTS = {
    "numbers": (NUMBERS, X3, {"header": False}),
    "labels with copies of the first row": (LABELS, X3, {"header": False}),
    "equal values in the first row": (["1,1,1", *SCALES[1:]], X3, {"header": False}),
    "a first row that rises": (["1,2,3", *SCALES[1:]], X3, {"header": False}),
    "a name beside rising numbers": (["Ann,1,2", *PEOPLE[1:]], X3, {"header": False}),
    "gaps in the first row": (["0.5,,", *NUMBERS[1:]], X3, {"header": False}),
    "messages": (MESSAGES, ["x1", "x2"], {"header": False}),
    "an empty column": ([row.replace(",", ",,") for row in MESSAGES], X3, {"header": False}),
    "comments": (["# from the lab", *NUMBERS], X3, {"header": False, "skip_lines": [1]}),
    "a title": (["Lab", "", *NUMBERS], X3, {"header": False, "skip_lines": [1]}),
    "spaces, then a tab": (
        [f'{row.replace(",", "   ")}\t"green lamp"' for row in NUMBERS],
        [*X3, "x4"],
        {"delimiter": " "},
    ),
    "runs of tabs": (
        [row.replace(",", "\t" * (1 + (at % 7 == 0))) for at, row in enumerate(NUMBERS)],
        X3,
        {"delimiter": " "},
    ),
    "names over labels": (["a,b,y", *LABELS], ABY, {"header_row": 1}),
    "a name that is also a label": (
        ["junk,note,n", *(f"{row},1" for row in MESSAGES)],
        ["junk", "note", "n"],
        {"header_row": 1},
    ),
    "years": (["who,2020,2019", *PEOPLE], ["who", "2020", "2019"], {"header_row": 1}),
    "positions": (["0,1,2", *SCALES[1:], "0,1,2"], ["0", "1", "2"], {"header_row": 1}),
    "many comments": ([*["# a; b"] * 150, "a,b,y", *NUMBERS], ABY, {"header_row": 151}),
    "a comment as wide as the table": (
        ["# by, and, at", "a,b,y", *NUMBERS],
        ABY,
        {"header_row": 2},
    ),
    "facts above": (["Site,12,", "Depth,3.5,", "a,b,y", *NUMBERS], ABY, {"header_row": 3}),
    "a few rows that spill over": (
        [
            "label,message,,,",
            *(
                row + (f",win{at},now,soon" if at == 11 else ",,,")
                for at, row in enumerate(MESSAGES)
            ),
        ],
        ["label", "message", "Unnamed: 2", "Unnamed: 3", "Unnamed: 4"],
        {"header_row": 1},
    ),
    "dashes for units": (["a,b,y", "-,-,-", *NUMBERS], ABY, {"skip_lines": [2]}),
    "one unit": (["a,b,y", ",kg,", *PEOPLE], ABY, {"skip_lines": [2]}),
    "units": (["a,b,y", "name,years,m", *PEOPLE], ABY, {"skip_lines": [2]}),
    "questions": ([*SURVEY, *SCALES], ["Q1", "Q2", "Q3"], {"skip_lines": [2, 3]}),
    "a slip in the first row": (["a,b,y", "Ann,absent,", *PEOPLE[1:]], ABY, {"header_row": 1}),
    "a first row of gaps": (["a,b,y", "NA,n.a.,#DIV/0!", *NUMBERS[1:]], ABY, {"header_row": 1}),
    "joined files": (["a,b,y", *LABELS[:9], "a,b,y", *LABELS[9:]], ABY, {"skip_lines": [11]}),
    "an empty row": (["a,b,y", ",,", *NUMBERS, ",,"], ABY, {"skip_lines": [2]}),
    "notes": (["a,b,y", *PEOPLE, ",,", "Source: ours,,"], ABY, {"skip_lines": [32, 33]}),
    "a title in every column": (
        ["Sales, by city, in 2024", "a,b,y", *NUMBERS],
        ABY,
        {"header_row": 2},
    ),
    "the same above labels": (
        ["Sales, by city, in 2024", "a,b,y", *LABELS],
        ABY,
        {"header_row": 2},
    ),
    "a dated title": (["Exported,2024-01-05,Ann", "a,b,y", *NUMBERS], ABY, {"header_row": 2}),
    "headings of groups": (["Who,Body,Body", "a,b,y", *PEOPLE], ABY, {"header_row": 2}),
    "long names above units": (
        ["dry mass,bill length,wing span", "g,mm,cm", *NUMBERS],
        ["dry mass", "bill length", "wing span"],
        {"skip_lines": [2]},
    ),
    "long names above a slip": (
        ["full name,test score,body height", "Ann,absent,", *PEOPLE[1:]],
        ["full name", "test score", "body height"],
        {"header_row": 1},
    ),
    "one word in every column": (["a,b,y", "lost,lost,lost", *NUMBERS[1:]], ABY, {}),
    "one word among gaps": (["a,b,y", "pending,,", *NUMBERS[1:]], ABY, {}),
    "answers among scales": (["a,b,y", "never,often,often", *SCALES[2:], "1,2,never"], ABY, {}),
    "tickers": (["a,b,y", "Ticker,XY,XY", "Date,,", *NUMBERS], ABY, {"skip_lines": [2, 3]}),
    "a rule above labels": (["a,b,y", "----,---,-", *LABELS], ABY, {"skip_lines": [2]}),
    "questions above labels": (
        ["a,b,y", "Which colour?,Which size?,What then?", SURVEY[2], *LABELS],
        ABY,
        {"skip_lines": [2, 3]},
    ),
    "joined files with byte order marks": (
        ["\ufeffa,b,y", *LABELS[:9], "\ufeffa,b,y", *LABELS[9:]],
        ABY,
        {"skip_lines": [11]},
    ),
    "a source right below": (["a,b,y", *PEOPLE, "Source: ours,,"], ABY, {"skip_lines": [32]}),
    "scattered notes": (
        ["a,b,y", *PEOPLE, "Some,,", ",like to write,", ",at the,bottom"],
        ABY,
        {"skip_lines": [32, 33, 34]},
    ),
    "many notes": (["a,b,y", *PEOPLE, ",,", *(f"{p},," for p in PHRASES[:15])], ABY, {}),
    "last rows with slips": (["a,b,y", *PEOPLE[2:], "Ann,absent,", "Bo,sick,"], ABY, {}),
    "a thin row above notes": (["a,b,y", *PEOPLE[1:], "Ann,,", ",,", "Draft,,"], ABY, {}),
    "names above phrases": (
        ["question,answer", *(f"{each},{each} too" for each in PHRASES)],
        ["question", "answer"],
        {"header_row": 1},
    ),
    "quotes as text": (
        ["a\tb", 'junk\t"Soon" she said', 'junk\t"open', *(f"fine\t{n}" for n in PHRASES[2:])],
        ["a", "b"],
        {"quotes": False},
    ),
    "thousands": (["a,b,y", '7,"1,798",1', *SCALES[1:]], ABY, {"decimal": "."}),
    "decimal commas": (
        ["a;b;y", *(row.replace(",", ";").replace(".", ",") for row in NUMBERS)],
        ABY,
        {"delimiter": ";", "decimal": ",", "encoding": "utf-8"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_row_is_kept_and_read_says_how(read, layout):
    lines, names, shown = LAYOUTS[layout]
    snapshot = read.upload(content := "\n".join(lines))
    assert (snapshot.rows, [column.name for column in snapshot.columns]) == (30, names)
    used = snapshot.model_dump()["read"]
    assert used.items() >= shown.items()
    again = read.upload(content, **used)
    assert (read.columns(again), again.read) == (read.columns(snapshot), snapshot.read)


@pytest.mark.parametrize(
    "layout", ["labels with copies of the first row", "units", "questions", "scattered notes"]
)
def test_a_workbook_is_laid_out_by_the_same_rules(read, layout):
    content = "\n".join(LAYOUTS[layout][0])
    grid = pd.read_csv(io.StringIO(content), header=None, dtype=str)
    grid.to_excel(book := io.BytesIO(), header=False, index=False)
    assert read(book.getvalue()) == read(content)


def test_the_values_are_those_that_were_written(read):
    def second_column(layout):
        return list(read("\n".join(LAYOUTS[layout][0])).values())[1][1]

    assert second_column("quotes as text")[:2] == ['"Soon" she said', '"open']
    assert second_column("thousands")[0] == 1798
    assert second_column("spaces, then a tab") == [float(row.split(",")[1]) for row in NUMBERS]


@pytest.mark.parametrize(
    "lines",
    [
        ["0.5,oops,1.5", *NUMBERS[1:]],
        ["0,1", *(f"{row},{row}.5" for row in range(1, 30))],
        ["blue,small", "red,big"] * 15,
        [f"{each},{each} too" for each in PHRASES],
        [f"img/{row}.jpg,mask/{row}.png" for row in range(30)],
        [f"user{row}@example.com,{WORDS[row % 8]}{row}" for row in range(30)],
        [f"rare,{PHRASES[0]}", *MESSAGES[1:]],
        ["A17,3,5", *SCALES[1:]],
    ],
    ids=[
        "a slip",
        "positions or data",
        "only whole rows recur",
        "phrases",
        "paths",
        "addresses",
        "a rare label",
        "an odd id",
    ],
)
def test_a_first_row_in_doubt_is_settled_by_an_option(read, lines):
    problem = read.refusal(content := "\n".join(lines))
    assert (problem.code, "read.header to false" in problem.detail) == ("no_header", True)
    assert read.upload(content, header=False).rows == 30
    assert list(read(content, header=True)) == lines[0].split(",")


def test_names_can_be_given(read):
    content = "\n".join(NUMBERS)
    assert list(read(content, column_names=ABY).values()) == list(read(content).values())
    assert read.upload(content, column_names=ABY, header=True).rows == 29
    with pytest.raises(ValueError, match="give one of them"):
        ReadOptions(header=False, header_row=1)


def test_a_stated_header_row_has_data_right_below_it(read):
    assert read.upload("\n".join(["a,b,y", "-,-,-", *NUMBERS]), header_row=1).rows == 31


def test_bad_lines_are_listed_together(read):
    lines = ["a,b,y", *NUMBERS]
    lines[3], lines[8], lines[20], lines[30] = "1,2", "1,2,3,4", '1,"2,3', "1"
    detail = read.refusal(content := "\n".join(lines)).detail
    assert all(f"Line {line} " in detail for line in (4, 9, 21, 31))
    assert detail.endswith("read.skip_lines: [4, 9, 21, 31].")
    assert read.upload(content, skip_lines=[4, 9, 21, 31]).rows == 26


def test_tabs_on_every_line_and_quotes_across_lines_are_in_doubt(read):
    content = 'y\tnote\n1\t"ten\n2\tinches"\n3\tlong\n'
    assert read.refusal(content).code == "ambiguous_quotes"
    assert [read.upload(content, quotes=each).rows for each in (False, True)] == [3, 2]


def test_rows_join_to_the_file_as_the_docs_say(read):
    rows = [f"{row},{row}.5" for row in range(12)]
    lines = ["Title", "", "id,y", "-,kg", *rows[:3], "", "broken", ",", "id,y", *rows[3:]]
    snapshot = read.upload(content := "\n".join(lines), skip_lines=[9])
    used = snapshot.read.to_json()
    left_out = [*range(1, used.get("header_row", 1)), *used.get("skip_lines", [])]
    frame = pd.read_csv(
        io.StringIO(content),
        sep=used["delimiter"],
        header=0 if "header_row" in used else None,
        skiprows=[line - 1 for line in left_out],
        keep_default_na=False,
        na_values=[""],
    ).dropna(how="all", ignore_index=True)
    assert frame["id"].tolist() == read.columns(snapshot)["id"][1] == list(range(12))
