"""However a table is saved, it reads as the clean file does."""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import orc, parquet
from scipy.io import savemat

from tenfold.datasets.columns import typed
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

ROWS = 30
random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "price": random.uniform(100, 2e6, ROWS).round(2),
        "change": random.normal(size=ROWS).round(12),
        "visits": [None, *random.integers(50, size=ROWS - 1)],
        "city": random.choice(["Oslo", "Rio, RJ", 'The "Hub"', "Zürich"], ROWS),
        "zip": random.choice(["00501", "10001"], ROWS),
        "day": pd.date_range("2024-01-03", periods=ROWS, freq="5D"),
        "paid": random.random(ROWS) < 0.5,
    }
).astype({"visits": "Int64"})
TYPES = ["number", "number", "number", "category", "category", "datetime", "boolean"]
EXPECTED = {
    name: (kind, [None if value is pd.NA else value for value in FRAME[name].tolist()])
    for name, kind in zip(FRAME, TYPES, strict=True)
}
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(**members):
    def write(buffer):
        with ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(write)


def arrow(new, table, **options):
    def write(buffer):
        with new(buffer, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, max_chunksize=7)

    return saved(write)


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def old_workbook(frame):
    book = xlwt.Workbook()
    sheet, dated = book.add_sheet("data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for position, name in enumerate(frame):
        for row, value in enumerate([name, *frame[name].tolist()]):
            style = [dated] if isinstance(value, datetime) else []
            sheet.write(row, position, None if value is pd.NA else value, *style)
    return saved(book.save)


def priced(spell, **options):
    return FRAME.assign(price=FRAME.price.map(spell)).to_csv(index=False, **options)


def continental(number, thousands):
    return f"{number:,.2f}".translate({ord(","): thousands, ord("."): ","})


def padded(before, after):
    rows = csv.reader(CLEAN.splitlines())
    quoted = (('"{}"'.format(cell.replace('"', '""')) for cell in row) for row in rows)
    return "\n".join(",".join(f"{before}{cell}{after}" for cell in row) for row in quoted)


TABLE = pa.Table.from_pandas(FRAME)
VARIANTS = {
    "clean": CLEAN,
    **{f"separator {sep!r}": FRAME.to_csv(index=False, sep=sep) for sep in ";\t|"},
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": priced("{:,.2f}".format),
    **{
        f"thousands {mark!r}": priced(lambda x, m=mark: continental(x, m), sep=";", decimal=",")
        for mark in ".\u00a0\u202f '"
    },
    "currency": priced("${:,.2f}".format),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 5),
    "no last line end": CLEAN.rstrip(),
    "title": f"Sales, by city\n\n{CLEAN}",
    "title in a grid": f"Sales,,,,,,\n,,,,,,\n{CLEAN}",
    "title with a BOM and crlf": f"Sales\n\n{CLEAN}".replace("\n", "\r\n").encode("utf-8-sig"),
    "title with cr": f"Sales\n\n{CLEAN}".replace("\n", "\r"),
    "comments": f"# rows: 30\n# a, b, c, d, e\n{CLEAN}",
    "group names": f"Money,,,Place,,,\n{CLEAN}",
    "sep line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": "\n\n".join([HEADER, *LINES, ",,,,,,", ""]),
    "a line of spaces": "\n".join([HEADER, "  ", *LINES]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": "\n".join([HEADER, *(f"{line}," for line in LINES)]),
    "trailing separator on the header": "\n".join([f"{HEADER},", *LINES]),
    "all quoted": padded("", ""),
    "spaces round quotes": padded(" ", " "),
    "spaces round values": FRAME.to_csv(index=False, sep="|", quotechar="'").replace("|", " | "),
    **{
        f"dates as {spelling}": FRAME.to_csv(index=False, date_format=spelling)
        for spelling in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
            *("%d %b %Y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M %p"),
            "%Y-%m-%dT%H:%M:%S.%fZ",
        )
    },
    **{
        f"missing as {spelling}": FRAME.to_csv(index=False, na_rep=spelling)
        for spelling in ("NA", "N/A", "NaN", "null", "None", "?", "-", ".", "#N/A", "\\N", " ")
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "lz4": pa.compress(CLEAN.encode(), "lz4", asbytes=True),
    "zip": zipped(**{"a.csv": CLEAN, "__MACOSX/._a.csv": "x"}),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.set_axis(random.permutation(ROWS)).to_parquet(),
    "parquet with floats for gaps": FRAME.astype({"visits": float}).to_parquet(),
    "arrow file": arrow(pa.ipc.new_file, TABLE, compression="zstd"),
    "arrow stream": arrow(pa.ipc.new_stream, TABLE),
    "json lines": FRAME.to_json(
        orient="records", lines=True, date_format="iso", double_precision=12
    ),
    **{
        f"json, {name}": layout.format(
            FRAME.to_json(orient="records", date_format="iso", double_precision=12, indent=indent)
        )
        for name, layout, indent in [
            ("on one line", "{}", 0),
            ("indented", " {}\n", 2),
            ("in a field", '{{"page": 1, "tags": [], "found": {{"rows": {}}}}}', 0),
            ("beside a schema", '{{\n"fields": [{{"a": 1}}], "data": {}}}', 1),
        ]
    },
    "xls": old_workbook(FRAME),
    "xlsx": saved(lambda buffer: FRAME.to_excel(buffer, index=False)),
    "xlsx, offset": saved(lambda to: FRAME.to_excel(to, index=False, startrow=2, startcol=1)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_saving_gives_the_same_table(read, variant):
    assert read(VARIANTS[variant]) == EXPECTED


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=4))
def test_doubles_come_back_bit_for_bit(read, doubles):
    frame = pd.DataFrame({"x": doubles, "y": "a"})
    lines = "\n".join(json.dumps({"x": double}) for double in doubles)
    for content in (frame.to_csv(index=False), lines, frame.to_parquet()):
        assert read(content)["x"] == ("number", doubles)


def test_a_workbook_keeps_small_numbers_and_tells_them_from_text(read):
    rows = [["x", "code", "y"], [1e-12, "007", 1.234], [0.1234567890123, "7", "#DIV/0!"]]
    assert read(workbook(data=rows), decimal=",") == {
        "x": ("number", [1e-12, 0.1234567890123]),
        "code": ("category", ["007", "7"]),
        "y": ("number", [1.234, None]),
    }


def test_a_workbook_needs_a_sheet_only_among_several_tables(read):
    one, two = [["x", "y"], [1, 2]], [["x", "y"], [3, 4]]
    notes = [["Read me"], ["Exported on Monday"]]
    assert read(workbook(["old"], notes=notes, old=two, data=one, empty=[]))["x"][1] == [1]
    both = workbook(train=one, test=two)
    problem = read.refusal(both)
    assert problem.code == "ambiguous_sheet"
    assert "'train', 'test'. Set read.sheet" in problem.detail
    assert read(both, sheet="test")["x"][1] == [3]
    assert "Did you mean 'train'?" in read.refusal(both, sheet="trian").detail


def test_a_fault_in_a_workbook_names_the_row_that_excel_shows(read):
    rows = [["Title"], [], ["x", "y"], *([row + 0.5, 1] for row in range(20)), ["soon", 1]]
    assert "Column 'x', row 24: 'soon'" in read.problem(workbook(data=rows)).detail
    assert len(read(workbook(data=rows), skip_lines=[24])["x"][1]) == 20


def test_typed_become_the_five_types(read):
    noon = datetime(2024, 1, 2, 12)  # noqa: DTZ001
    cases = {
        "int8": (pa.array([1], pa.int8()), "number", 1),
        "large": (pa.array([2**60 + 1]), "number", 2**60 + 1),
        "huge": (pa.array([2**64 - 1], pa.uint64()), "category", str(2**64 - 1)),
        "float32": (pa.array([0.5], pa.float32()), "number", 0.5),
        "nan": (pa.array([np.nan]), "number", None),
        "decimal": (pa.array([Decimal("1.234")]), "number", 1.234),
        "zoned": (
            pa.array([noon.replace(tzinfo=UTC)], pa.timestamp("ns", "Asia/Seoul")),
            "datetime",
            noon,
        ),
        "date": (pa.array([date(2024, 1, 2)]), "datetime", noon.replace(hour=0)),
        "time": (pa.array([time(9, 30)]), "category", "09:30:00.000000"),
        "duration": (pa.array([timedelta(minutes=1)]), "number", 60),
        "levels": (pa.array(["1"]).dictionary_encode(), "category", "1"),
        "view": (pa.array(["a"], pa.string_view()), "category", "a"),
        "list": (pa.array([[1, 2]]), "category", "[1, 2]"),
        "bytes": (pa.array([b"\xff"]), "category", "ff"),
        "null": (pa.nulls(1), "number", None),
    }
    table = pa.table({name: case[0] for name, case in cases.items()} | {"s": [{"a": 1}]})
    expected = {name: (kind, [value]) for name, (_, kind, value) in cases.items()}
    assert read(arrow(pa.ipc.new_file, table)) == expected | {"s.a": ("number", [1])}


def both_formats(**columns):
    table = pa.table(columns)
    return arrow(pa.ipc.new_file, table), saved(lambda to: parquet.write_table(table, to))


def test_the_types_that_other_libraries_write(read):
    labels, day = ["a", None], datetime(1970, 1, 2)  # noqa: DTZ001
    indices = pa.array([0, None], pa.uint32())
    cases = {
        "polars": (pa.DictionaryArray.from_arrays(indices, pa.array(["a"], "string_view")), labels),
        "enum": (pa.DictionaryArray.from_arrays(indices.cast("uint8"), ["1", "2"]), ["1", None]),
        "days": (pa.DictionaryArray.from_arrays(indices, [day.date()]), [day, None]),
        "blob": (pa.array([b"\xff", None], pa.binary_view()), ["ff", None]),
        "half": (pa.array(np.array([0.5, np.nan], np.float16)), [0.5, None]),
        "wide": (pa.array([Decimal("0.3"), 0], pa.decimal256(50, 30)), [0.3, 0]),
        "id": (pa.array([2**60 + 1, None], pa.decimal128(38)), [2**60 + 1, None]),
        "runs": (pc.run_end_encode(pa.array([2.5, 2.5])), [2.5, 2.5]),
        "flag": (pa.array([1, 0], pa.int8()).cast(pa.bool8()), [True, False]),
        "uuid": (pa.array([bytes(16), None], pa.uuid()), [str(UUID(int=0)), None]),
        "json": (pa.array(["{}", None], pa.json_()), ["{}", None]),
        "views": (pa.array([["a"], None], pa.list_view(pa.string_view())), ['["a"]', None]),
        "map": (pa.array([{"a": 1}, None], pa.map_(pa.string(), pa.int8())), ['[["a", 1]]', None]),
    }
    found = read(arrow(pa.ipc.new_file, pa.table({name: each[0] for name, each in cases.items()})))
    assert {name: each[1] for name, each in found.items()} == {n: c[1] for n, c in cases.items()}


def test_infinite_dates_are_missing(read):
    ticks = pa.array([2**63 - 1, 1 - 2**63, 0])
    columns = {unit: ticks.cast(pa.timestamp(unit, "Asia/Seoul")) for unit in ("ms", "us", "ns")}
    columns["day"] = pa.array([2**31 - 1, 1 - 2**31, 0], pa.date32())
    expected = ("datetime", [None, None, datetime(1970, 1, 1)])  # noqa: DTZ001
    for content in both_formats(**columns):
        assert read(content) == dict.fromkeys(columns, expected)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[2**31 - 1]], pa.list_(pa.date32())),
        pa.array([86_400_000_000]).view(pa.time64("us")),
        pa.array([b"\xff"]).view(pa.string()),
    ],
    ids=["infinite dates in a list", "24:00", "not UTF-8"],
)
def test_a_column_that_cannot_be_read_leaves_the_others(read, values):
    for content in both_formats(odd=values, y=[1]):
        odd, other = read.upload(content).columns
        assert (odd.problem.code, other.problem) == ("unreadable_column", None)
        assert "'odd'" in odd.problem.detail
        assert read(content)["y"] == ("number", [1])


def test_a_length_that_no_memory_could_hold_is_refused(read):
    content = arrow(pa.ipc.new_stream, pa.table({"x": ["a" * 1111] * 7}), compression="zstd")
    stated, absurd = (size.to_bytes(8, "little") for size in (7777, 2**55))
    assert read.refusal(content.replace(stated, absurd)).code == "dataset_too_large"


def test_dasks_unnamed_index_is_left_out(read):
    assert list(read(both_formats(y=[1], __null_dask_index__=[0])[1])) == ["y"]


def test_a_far_date_survives_sparks_timestamps(read):
    table = pa.table({"until": pa.array([date.max]).cast(pa.timestamp("us"))})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    content = saved(lambda buffer: parquet.write_table(table, buffer, **options))
    assert read(content)["until"][1][0].date() == date.max


def test_a_workbook_may_hold_durations(read):
    rows = [["took", "y"], [timedelta(hours=30), 1], [timedelta(hours=1), 2]]
    first, second = read(workbook(data=rows))["took"][1]
    assert first - second == timedelta(hours=29)


def test_options_reach_typed_columns(read):
    content = pd.DataFrame(
        {"x": [1.234, -999], "day": [20240131, 20240201], "y": [1, 2]}
    ).to_parquet()
    found = read(content, missing=["-999"], date_format="%Y%m%d", types={"Y": "category"})
    assert found["x"] == ("number", [1.234, None])
    assert found["day"] == ("datetime", list(pd.to_datetime(["2024-01-31", "2024-02-01"])))
    assert found["y"] == ("category", ["1", "2"])


def test_json_lines_may_nest_omit_keys_and_mix_types(read):
    content = '{"x": 1, "at": {"city": "Oslo"}}\n\n{"y": true, "x": "n/a"}\n'
    assert read(content) == {
        "x": ("number", [1, None]),
        "at.city": ("category", ["Oslo", None]),
        "y": ("boolean", [None, True]),
    }


@pytest.mark.parametrize("line", ['{"x": 1', "[1]", '{"x": 1, "x": 2}', '{"x": "\\ud800"}'])
def test_bad_json_names_its_line(read, line):
    problem = read.refusal(f'{{"x": 1}}\n\n{line}\n')
    assert (problem.code, problem.detail[:7]) == ("invalid_json", "Line 3,")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('[{"x": 1},\n{"x": 2}', "line 2 column 9"),
        ('[{"x": 1},\n{"x": 2},]', "line 2"),
        ('[{"x": 1} {"x": 2}]', "Expecting ','"),
        ('[{"x": 1}]\n[{"x": 2}]', "Extra data"),
        ('[{"x": "\\ud800"}]', "surrogates"),
        ('{"rows": [{"x": "\\uD800"}]}', "surrogates"),
        ("[[1, 2], [3, 4]]", "not an object"),
        ("[" * 100_000, "recursion"),
        ('{"train": [{"x": 1}], "test": [{"x": 2}]}', "2 arrays"),
        *((FRAME[["price"]].to_json(orient=each), "records") for each in ("columns", "split")),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_is_not_one_array_of_objects_is_refused(read, content, words):
    problem = read.refusal(content)
    assert (problem.code, words in problem.detail) == ("invalid_json", True), problem.detail


def test_a_header_in_brackets_is_no_json(read):
    assert list(read("[id],[price]\n1,2.5\n2,3.5\n")) == ["[id]", "[price]"]


def test_the_sheet_and_the_encoding_are_recorded(read):
    assert read.upload(VARIANTS["xlsx"]).read.sheet == "Sheet1"
    assert read.upload(VARIANTS["json lines"]).read.encoding == "utf-8"


def sqlite_file():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (x)")
        return database.serialize()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        *((pickle.dumps({"x": [1]}, protocol), "pickle") for protocol in (0, 2, 5)),
        (saved(lambda to: np.save(to, np.ones(3))), "NumPy"),
        (saved(lambda to: np.savez(to, x=np.ones(3))), "NumPy"),
        (saved(lambda to: savemat(to, {"x": [1]})), "MATLAB"),
        (saved(lambda to: orc.write_table(TABLE.select(["price"]), to)), "ORC"),
        (sqlite_file(), "SQLite"),
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1"), "RDS"),
        (lzma.compress(b"RDX3\nX\n\0\0\0\3"), "RData"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (b"Obj\1\4\x16avro.schema", "Avro"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(read, content, name):
    problem = read.refusal(content)
    assert (problem.code, name in problem.detail) == ("unsupported_format", True), problem.detail


@pytest.mark.parametrize(
    "name", ["ORC", "ORCID", "X", "RDX2", "PAR1", "PARENT", "FEA1", "CDF", "s"]
)
@pytest.mark.parametrize("rest", ["\n1\n2\n", ",y\n1,2\n", "\ty\n1\t2\n"])
def test_a_first_column_may_be_named_like_a_format(read, name, rest):
    assert next(iter(read(name + rest))) == name


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_dataset"),
        (b"x,y\n", "empty_dataset"),
        (FRAME[:0].to_parquet(), "empty_dataset"),
        (workbook(data=[]), "empty_dataset"),
        (b"<!DOCTYPE html>\n<p>Sign in</p>\n", "unsupported_format"),
        (b"[]", "empty_dataset"),
        (bytes(range(256)) * 4, "unsupported_format"),
        (zipped(a=CLEAN, b=CLEAN), "unsupported_format"),
        *(
            (VARIANTS[name][:-30], "unreadable_file")
            for name in ("gzip", "bzip2", "xz", "zstd", "zip", "parquet", "arrow file", "xlsx")
        ),
        (VARIANTS["xls"][:3000], "unreadable_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_table_is_refused(read, content, code):
    assert read.refusal(content).code == code


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["clean", "utf-16", "gzip", "parquet", "arrow stream", "json lines", "xlsx"]),
    st.floats(0, 1),
    st.binary(min_size=1, max_size=3),
)
def test_damage_gives_a_table_or_a_message(read, variant, where, junk):
    content = VARIANTS[variant]
    content = content.encode() if isinstance(content, str) else content
    at = int(where * len(content))
    try:
        outcome = read.upload(content[:at] + junk + content[at + len(junk) :]).rows > 0
    except TenfoldError as error:
        outcome = error.problem.status < 500
    assert outcome


@pytest.mark.parametrize(
    "content",
    [
        "x\n" + "1\n" * 100_000,
        gzip.compress(b"x\n" + b"1\n" * 100_000),
        saved(lambda buffer: parquet.write_table(pa.table({"x": np.ones(100_000)}), buffer)),
        arrow(pa.ipc.new_file, pa.table({"x": ["a" * 20_000] * 7}), compression="zstd"),
        workbook(data=[["x", "y"], [1, 2], *[[]] * 5000, {"ZZ": 1}]),
        arrow(pa.ipc.new_file, pa.table({"x": pa.array(["a" * 5000] * 99).dictionary_encode()})),
        json.dumps([{str(key): 1} for key in range(400)]),
    ],
    ids=["csv", "gzip", "parquet", "arrow", "one far cell", "repeated labels", "absent keys"],
)
def test_the_byte_limit_holds_after_decompression(read, content):
    problem = read.with_settings(max_dataset_bytes=100_000).refusal(content)
    assert (problem.code, problem.status) == ("dataset_too_large", 413)


@pytest.mark.parametrize("variant", ["clean", "a line of spaces", "parquet", "json lines", "xlsx"])
@pytest.mark.parametrize(("limit", "size"), [("rows", ROWS), ("columns", len(TYPES))])
def test_rows_and_columns_are_limited(read, monkeypatch, variant, limit, size):
    fresh = {"missing": [limit]}
    monkeypatch.setattr(LIMITS, limit, size - 1)
    assert read.refusal(VARIANTS[variant], **fresh).code == f"too_many_{limit}"
    monkeypatch.setattr(LIMITS, limit, size)
    assert read(VARIANTS[variant], **fresh) == EXPECTED


@pytest.mark.parametrize(
    ("variant", "option", "code"),
    [
        ("parquet", {"delimiter": ";"}, "option_has_no_effect"),
        ("xlsx", {"encoding": "utf-8"}, "option_has_no_effect"),
        ("json lines", {"header_row": 1}, "option_has_no_effect"),
        ("clean", {"sheet": "a"}, "option_has_no_effect"),
        ("clean", {"encoding": "base64"}, "unknown_encoding"),
        ("clean", {"delimiter": "::"}, "invalid_delimiter"),
        ("clean", {"date_format": "%Q"}, "invalid_date_format"),
        ("clean", {"types": {"prize": "number"}}, "unknown_column"),
        ("clean", {"column_names": ["a"]}, "wrong_column_count"),
        ("clean", {"header_row": 99}, "no_header"),
    ],
)
def test_a_bad_option_is_pointed_at(read, variant, option, code):
    problem = read.refusal(VARIANTS[variant], **option)
    assert (problem.code, problem.errors[0].pointer) == (
        code,
        f"/dataset/read/{next(iter(option))}",
    )


@pytest.mark.parametrize("variant", ["currency", "dates as %d %b %Y", "missing as None", "parquet"])
def test_columns_too_long_for_short_offsets_read_the_same(read, monkeypatch, variant):
    monkeypatch.setattr(typed, "STRING_BYTES", 0)
    assert read(VARIANTS[variant], missing=["long"]) == EXPECTED
