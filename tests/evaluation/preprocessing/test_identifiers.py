"""Which columns count as ids and row numbers, and which as measurements."""

import numpy as np
import pandas as pd
import pytest

from harness.tables import rdataset, table_of
from tenfold.evaluation.core.data import Column
from tenfold.evaluation.preprocessing.identifiers import identifiers_among

RANDOM = np.random.default_rng(0)
ROWS = np.arange(300)
SAMPLED = RANDOM.choice(900, 300, replace=False)
SPARSE = RANDOM.choice(10**7, 300, replace=False)


def found(frame, target=None):
    table = table_of(frame)
    features = [Column.of(table, name) for name in table.column_names if name != target]
    return identifiers_among(features, target and Column.of(table, target))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("anything", ROWS),
        ("anything", ROWS[:12] + 1.0),
        ("anything", ROWS[::-1]),
        ("anything", SAMPLED + 5000),
        ("anything", np.sort(SAMPLED)),
        ("anything", [f"A-{each}" for each in SPARSE]),
        ("번호", RANDOM.permutation(300) + 1),
        ("X", SPARSE),
        ("index", ROWS % 75),
        ("Unnamed: 0.1", SPARSE % 90),
        ("PassengerId", SPARSE),
        ("sale_id", SPARSE),
        ("Sr. No.", SPARSE),
        ("customerid", SPARSE),
    ],
)
def test_an_identifier(name, values):
    assert found(pd.DataFrame({name: values})) == {name}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("anything", SPARSE),
        ("anything", np.sort(SPARSE)),
        ("anything", np.sort(RANDOM.integers(3000, size=300))),
        ("anything", ROWS + 0.5),
        ("anything", ROWS - 150),
        ("anything", pd.date_range("2020", periods=300).strftime("%Y%m%d").astype(int)),
        ("anything", np.nan * ROWS),
        ("anything", [None] * 299 + ["a"]),
        ("Jahr", ROWS + 1720),
        ("SalePrice", SAMPLED),
        ("age", ROWS),
        ("paid", SPARSE),
        ("no_of_visits", SPARSE),
        ("store_id", ROWS % 40),
        ("index", RANDOM.integers(90, 140, size=300)),
    ],
)
def test_a_column_that_is_no_identifier(name, values):
    assert not found(pd.DataFrame({name: values}))


def test_ranks_are_kept_beside_a_serial_number():
    assert found(rdataset("HistData", "Guerry").select_dtypes("number")) == {"dept"}


def test_an_id_may_repeat_in_copied_rows_but_not_in_an_entitys_rows():
    frame = pd.DataFrame({"id": ROWS, "a": RANDOM.random(300), "y": RANDOM.random(300)})
    copied = frame.iloc[np.r_[ROWS, ROWS[:100], ROWS[:100]]]
    assert found(copied, "y") == {"id"}
    assert not found(copied.assign(y=RANDOM.random(500)), "y")


def test_an_entity_whose_rows_repeat_only_far_down_is_no_id():
    assert not found(pd.DataFrame({"user_id": np.tile(np.arange(150_000), 2)}))


@pytest.mark.parametrize("seed", range(5))
def test_a_short_sample_of_row_numbers_has_too_few_ties_for_a_measurement(seed):
    random = np.random.default_rng(seed)
    assert found(pd.DataFrame({"anything": random.choice(180, 60, replace=False)}))
    assert not found(pd.DataFrame({"anything": random.choice(180, 60)}))


@pytest.mark.parametrize("numbers", [SPARSE, ROWS * 7 + 1000, -ROWS, SPARSE[:40]])
@pytest.mark.parametrize("copies", [1, 3])
def test_numbers_that_run_through_the_classes_in_turn(numbers, copies):
    frame = pd.DataFrame({"anything": numbers, "y": numbers > np.median(numbers)})
    frame = pd.concat([frame] + [frame[frame["y"]]] * (copies - 1))
    assert found(frame, "y") == {"anything"}


def test_a_measurement_that_tells_the_classes_apart_is_kept():
    y, noise = ROWS % 2, np.random.default_rng(0).normal(size=300)
    apart, overlapping = (np.round(10**5 * (noise + by * y)) for by in (10, 2))
    marks = np.random.default_rng(0).integers(50, size=300) + 50 * y
    assert not found(pd.DataFrame({"a": apart, "b": overlapping, "c": marks, "y": y}), "y")


def test_an_id_may_have_empty_cells():
    assert found(pd.DataFrame({"id": np.where(ROWS % 5, SPARSE, np.nan)})) == {"id"}
