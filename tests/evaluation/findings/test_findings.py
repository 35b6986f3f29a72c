"""Each finding on a fault, and its silence on the nearest innocent table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from harness.planted.faults import FAULTS
from harness.planted.tables import load_tables
from harness.tables import data_of, rdataset
from tenfold.evaluation.core.column_hints import names_entity
from tenfold.evaluation.findings import data_findings
from tenfold.evaluation.splitters import make_folds
from tenfold.spec.problem import TenfoldError
from tests.evaluation.splitters.support import cv_of

C, R = "classification", "regression"


def findings(frame, target, task, cv=None, exclude=(), **roles):
    features = frame.drop(columns=[target, *exclude, *roles.values()])
    data = data_of(features, frame[target], task, **{k: frame[v] for k, v in roles.items()})
    others = data_of(frame[list(exclude)], frame[target], task).features
    cv = cv_of(**cv or {"method": "stratified_kfold"})
    folds = make_folds(cv, data)
    found = data_findings(data, cv, folds, others, target=target, time=roles.get("time"))
    return {finding.code: finding for finding in found}


def blamed(*args, **options):
    return {code: finding.columns for code, finding in findings(*args, **options).items()}


def noise(n, width=3):
    values = np.random.default_rng(n).normal(size=(n, width + 1))
    frame = pd.DataFrame(values[:, 1:]).add_prefix("x")
    return frame.assign(y=values[:, 0] + values[:, 1])


@pytest.mark.parametrize(
    ("package", "name", "target", "task"),
    [
        ("datasets", "iris", "Species", C),
        ("ISLR", "Default", "default", C),
        ("ISLR", "Carseats", "Sales", R),
        ("MASS", "Boston", "medv", R),
        ("ggplot2", "diamonds", "price", R),
        ("COUNT", "titanic", "survived", C),
    ],
)
def test_clean_tables_have_none(package, name, target, task):
    assert blamed(rdataset(package, name), target, task) == {}


@pytest.mark.parametrize("task", [C, R])
def test_wide_noise_has_none(task):
    frame = noise(40, 500)
    frame = frame.join((frame.drop(columns="y") > 0).add_prefix("is_"))
    assert blamed(frame.assign(y=frame.y > 0 if task == C else frame.y), "y", task) == {}


def test_the_log_of_the_target():
    assert blamed(rdataset("ISLR", "Wage"), "wage", R)["target_leak"] == ["logwage"]
    assert "target_leak" not in blamed(rdataset("ISLR", "Wage"), "wage", R, exclude=["logwage"])


def test_the_number_that_a_class_was_cut_from():
    assert blamed(rdataset("ISLR", "Smarket"), "Direction", C)["target_leak"] == ["Today"]


def test_a_leak_of_a_class_too_rare_for_a_plain_sample():
    frame = noise(50_000).assign(y=np.arange(50_000) % 1_000 == 0)
    assert blamed(frame.assign(refunded=frame.y), "y", C) == {"target_leak": ["refunded"]}


def test_a_smooth_signal_is_no_leak():
    frame = noise(500)
    assert blamed(frame.assign(y=np.sin(3 * frame.x0)), "y", R) == {}


def test_traits_of_an_entity_are_no_leak():
    frame = noise(40).assign(y=lambda it: it.y > 0).loc[np.arange(40).repeat(30)]
    frame = frame.assign(patient=frame.index, reading=noise(1_200).x0.to_numpy())
    assert blamed(frame, "y", C) == {"possible_groups": ["patient"]}
    assert blamed(frame, "y", C, group="patient") == {}


@pytest.mark.parametrize("n", [150, 60_000])
def test_a_row_number_with_a_sorted_target(n):
    frame = noise(n).sort_values("y").assign(row_no=np.arange(n))
    assert blamed(frame, "y", R) == {"target_leak": ["row_no"], "id_column": ["row_no"]}
    assert blamed(frame, "y", R, exclude=["row_no"]) == {}


@pytest.mark.parametrize("n", [300, 60_000])
def test_amounts_and_prose_are_no_ids(n):
    rng = np.random.default_rng(0)
    frame = noise(n).assign(
        cents=rng.integers(10**9, size=n),
        visits=rng.integers(n, size=n),
        review=[f"it came {days} days late, again" for days in range(n)],
    )
    assert blamed(frame, "y", R) == {}


@pytest.mark.parametrize("n", [400, 60_000])
@pytest.mark.parametrize("coarse", [False, True])
def test_copied_rows(n, coarse):
    frame = noise(n, 40)
    frame = (frame > 0).astype(str) if coarse else frame.assign(y=frame.y > 0)
    frame = frame.iloc[np.r_[:n, : n // 20]].assign(source=lambda it: it.index)
    message = findings(frame.drop(columns="source"), "y", C)["duplicate_rows"].message
    assert 5 <= int(message.split()[1].rstrip("%")) <= 10  # 4 in 5 of the 9.5% that have a copy.
    assert blamed(frame, "y", C, group="source") == {}


@pytest.mark.parametrize("method", ["leave_one_out", "bootstrap", "holdout", "time_series"])
def test_copied_rows_under_other_methods(method):
    frame = noise(200).iloc[np.r_[:200, :50]]
    assert "duplicate_rows" in blamed(frame, "y", R, {"method": method})


def test_copies_that_stay_together_do_no_harm():
    frame = noise(200).iloc[np.arange(200).repeat(2)]
    assert blamed(frame, "y", R, {"method": "kfold", "shuffle": False}) == {}


def test_a_class_of_one_row():
    frame = noise(12).assign(y=np.repeat(list("abc"), [6, 5, 1]))
    finding = findings(frame, "y", C)["rare_class"]
    assert ": 'c' has 1 of the 12" in finding.message
    assert finding.columns == ["y"]


def test_a_minority_that_some_fold_lacks():
    frame = noise(300).assign(y=np.arange(300) < 20)
    assert blamed(frame, "y", C) == {}
    assert blamed(frame, "y", C, {"method": "leave_one_out"}) == {}
    assert "rare_class" in blamed(frame, "y", C, {"method": "kfold", "shuffle": False})
    assert "rare_class" in blamed(frame, "y", C, {"method": "stratified_kfold", "n_splits": 25})


@pytest.mark.parametrize("name", ["Subject", "v1"])
def test_subjects_without_a_group(name):
    sleep = rdataset("lme4", "sleepstudy").rename(columns={"Subject": name})
    assert blamed(sleep, "Reaction", R) == {"possible_groups": [name]}
    assert blamed(sleep, "Reaction", R, exclude=[name]) == {"possible_groups": [name]}
    assert blamed(sleep, "Reaction", R, group=name) == {}
    whole_subjects = {"method": "kfold", "n_splits": 6, "shuffle": False}
    assert blamed(sleep, "Reaction", R, whole_subjects) == {}


def test_small_entities_in_a_long_table():
    entity = np.random.default_rng(0).permutation(90_000) // 3
    frame = noise(90_000).assign(v1=entity)
    assert blamed(frame, "y", R) == {}
    frame["y"] += 3 * noise(30_000).x0.to_numpy()[entity]
    assert blamed(frame, "y", R) == {"possible_groups": ["v1"]}


def test_names_of_entities():
    assert all(map(names_entity, ["Subject", "patient_no", "storeID", "userid", "ID", "id_firm"]))
    assert not any(map(names_entity, ["patient_age", "paid", "grid", "n_children", "", "気温"]))


def test_dates_split_at_random():
    frame = rdataset("ggplot2", "economics").assign(date=lambda it: pd.to_datetime(it.date))
    shuffled, by_time = frame.sample(frac=1, random_state=0), {"method": "time_series"}
    dated = {"possible_time_order": ["date"]}
    assert blamed(frame, "unemploy", R) == dated
    assert blamed(frame, "unemploy", R, exclude=["date"]) == dated
    assert blamed(frame, "unemploy", R, time="date") == dated
    assert blamed(frame, "unemploy", R, {"method": "leave_one_out"}) == dated
    assert blamed(shuffled, "unemploy", R, by_time) == dated
    assert blamed(frame, "unemploy", R, by_time) == {}
    assert blamed(frame, "unemploy", R, {"method": "holdout", "shuffle": False}) == {}
    assert blamed(shuffled, "unemploy", R, {"method": "holdout"}, time="date") == {}
    assert blamed(frame.rename(columns={"date": "birth_date"}), "unemploy", R) == {}


# Labelled honest, but the target is a sum or a ratio of other columns.
UNLABELLED_FORMULAS = {
    "Ecdat/Forward",
    "DAAG/codling",
    "wooldridge/nyse",
    "openintro/mammals",
    "carData/Florida",
    "pscl/UKHouseOfCommons",
}


def test_rates_on_real_tables():
    tables = load_tables("report")
    alarms = {table.name for table in tables if {"target_leak", "id_column"} & {*table.findings()}}
    assert alarms >= UNLABELLED_FORMULAS
    assert len(alarms - UNLABELLED_FORMULAS) <= 0.03 * len(tables)
    found = []
    for seed, (code, fault) in enumerate((c, f) for c, faults in FAULTS.items() for f in faults):
        for table in tables[seed % 10 :: 10]:
            if planted := fault(table, np.random.default_rng(seed)):
                found.append(code in planted[0].findings())
    assert np.mean(found) >= 0.95


def odd_columns(n, rng):
    def pick(values):
        return np.array(values, dtype=object)[rng.integers(len(values), size=n)].tolist()

    return {
        "constant": np.ones(n),
        "empty": np.full(n, np.nan),
        "extreme": pick([np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324, -0.0, 0.0, None]),
        "long": pick([2**63 - 1, -(2**63), 0]),
        "once": np.where(np.arange(n) == 0, 1, np.nan),
        "serial": np.where(np.arange(n) % 20, np.arange(n), np.inf),
        "flag": pick([True, False, None]),
        "text": pick(["", " ", "é", None]),
        "no_text": [None] * n,
        "key": [f"k{row}" if row % 30 else None for row in range(n)],
        "when": pd.to_datetime(pick(["1700-01-01", "2200-01-01", "1970-01-01", None])),
        "entity": pick([*range(12), None]),
    }


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([2, 3, 12, 25, 90, 1_001, 3_500]),
    task=st.sampled_from([C, R]),
    n_targets=st.sampled_from([1, 2, 7, 500]),
    scale=st.sampled_from([1, 1e305, 1e-320]),
    method=st.sampled_from(["kfold", "holdout", "leave_one_out", "bootstrap", "time_series"]),
    role=st.sampled_from([(), ("group",), ("time",)]),
)
def test_odd_tables_never_raise(seed, n, task, n_targets, scale, method, role):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(odd_columns(n, rng)).sample(rng.integers(1, 9), axis=1, random_state=seed)
    names = ["id", "year", "date", "subject", "", "a", "b", "c"]
    frame.columns = rng.permutation(names)[: frame.shape[1]]
    known = {*frame.columns, "y", "role"}
    frame = frame.assign(y=rng.integers(n_targets, size=n) * scale, role=rng.integers(9, size=n))
    try:
        found = blamed(frame, "y", task, {"method": method}, **dict.fromkeys(role, "role"))
    except TenfoldError:
        reject()
    assert all(columns and set(columns) <= known for columns in found.values())
