"""A saved model reads a column from pandas as the service reads it from the file."""

import io

import numpy as np
import pandas as pd
import pytest

from tenfold.datasets.snapshots import open_snapshot, snapshot_file
from tenfold.evaluation.core.data import Column
from tenfold.execution.workspace import Workspace
from tenfold.settings import Settings
from tenfold.spec.dataset import ReadOptions
from tenfold_client.model.columns import SavedColumn, read_columns


def read(cells, kind, **facts):
    return read_columns({"a": cells}, [SavedColumn("a", kind, **facts)])["a"]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("1.5|?|-|NA|#DIV/0!|missing|2|inf|1e-3", {}),
        ("$1,234.50|$7|($2.25)", {}),
        ("12%|7.5%|", {}),
        ("1.234,5|0,25|7", {"decimal": ","}),
        ("1|-999|-999.0|unknown", {"missing": ["-999", "unknown"]}),
        ("TRUE|false||True", {}),
        ("true|false|?", {}),
        ("yes|No||y", {"types": {"a": "boolean"}}),
        ("\N{MINUS SIGN}1.5|2-|3", {}),
        ("2024-01-31|2024-02-01 13:05:00|", {}),
        ("2024-01-31T10:00:00+02:00|2024-06-01T00:00:00.25Z", {}),
        ("31/01/2024|03/04/2024|NA", {}),
        ("1/31/2024 1:05 PM|3/4/2024 9:00 AM", {}),
        ("03/04/69|05/06/68", {"date_format": "%d/%m/%y"}),
        ("31 Jan 2024|1 Feb 2024", {}),
        ("2024-01|2024-02", {}),
        ("2024Q1|2024Q3", {}),
        ("2024M01|2024M11", {}),
        ("00501|00007||10001", {}),
        (" red|blue |?|red", {}),
        ("NA|ZA|BW", {}),
        ("1|2||3", {"types": {"a": "category"}}),
        ("TRUE|FALSE|", {"types": {"a": "category"}}),
    ],
)
def test_a_column_as_people_write_it(tmp_path, cells, options):
    text = "a\tb\n" + "".join(f"{cell}\t{at}\n" for at, cell in enumerate(cells.split("|") * 3))
    (path := tmp_path / "t.tsv").write_text(text)
    settings = Settings(home=tmp_path / "home")
    store = Workspace(settings).store
    snapshot = snapshot_file(path, "", ReadOptions(**options), store, settings)
    assert snapshot.columns[0].problem is None
    column = Column.of(open_snapshot(snapshot.key, store), "a")
    facts = {key: value for key, value in options.items() if key != "types"}
    given = pd.read_csv(io.StringIO(text), sep="\t")["a"]
    if column.is_numeric:
        np.testing.assert_array_equal(read(given, column.type, **facts), column.numbers)
    else:
        facts |= {"levels": column.levels.tolist(), "had_gaps": bool(column.arrow.null_count)}
        np.testing.assert_array_equal(read(given, column.type, **facts).cat.codes, column.codes)


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        (["03/04/2024"], "datetime", "day or its month first"),
        (["soon"], "datetime", "not a date"),
        (["1,5"], "number", "not a number"),
        ([7], "category", "could be any of"),
    ],
)
def test_what_is_ambiguous_is_refused(cells, kind, cause):
    with pytest.raises(ValueError, match=f"column 'a'.*{cause}"):
        read(cells, kind, levels=["007", "7"])


def test_gaps_that_may_be_a_label_are_warned_of():
    with pytest.warns(UserWarning, match="keep_default_na"):
        read([None, "ZA"], "category", levels=["NA", "ZA"], had_gaps=True)


def test_thousands_that_pandas_took_for_fractions_are_refused():
    facts = {"decimal": ",", "is_whole": True}
    with pytest.raises(ValueError, match="thousand times"):
        read([1.2, 900, None], "number", **facts)
    assert read(["1.200", "900"], "number", **facts).tolist() == [1200, 900]
    assert read([1200.0, 900], "number", **facts).tolist() == [1200, 900]


def test_another_columns_date_format_does_not_order_day_and_month():
    written = read(["03/04/2024", "01/31/2024"], "datetime", date_format="%d %b %Y")
    assert written.equals(read(["2024-03-04", "2024-01-31"], "datetime"))


def test_typed_times_are_read_as_the_service_reads_them(tmp_path):
    days = pd.date_range("2024-01-01 10:00", periods=3, freq="25h")
    labels = {"naive": days, "zoned": days.tz_localize("Asia/Tokyo"), "day": days.date}
    table = pd.DataFrame(labels | {"clock": days.time, "wait": days - days[0]})
    table.to_parquet(path := tmp_path / "t.parquet")
    settings = Settings(home=tmp_path / "home")
    store, options = Workspace(settings).store, ReadOptions(types=dict.fromkeys(labels, "category"))
    stored = open_snapshot(snapshot_file(path, "", options, store, settings).key, store)
    for name in [*labels, "clock"]:
        column = Column.of(stored, name)
        found = read(table[name], column.type, levels=column.levels.tolist())
        np.testing.assert_array_equal(found.cat.codes, column.codes)
    np.testing.assert_array_equal(read(table["wait"], "number"), Column.of(stored, "wait").numbers)


def test_letter_case_matters_only_between_two_columns():
    columns = [SavedColumn(name, "number") for name in ("Age", "x", "X")]
    assert read_columns({"X": [3], "AGE": [1], "x": [2]}, columns).iloc[0].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match=r"\['X'\]"):
        read_columns({"age": [1], "x": [2]}, columns)


def test_a_column_that_is_lacking_is_named():
    with pytest.raises(ValueError, match=r"\['a'\]"):
        read_columns({"b": [1]}, [SavedColumn("a", "number")])
