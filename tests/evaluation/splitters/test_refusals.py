"""Each refusal points at an option, and the largest value that it names is the largest."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tenfold.evaluation.splitters import measure, set_aside
from tenfold.spec.problem import TenfoldError
from tests.evaluation.splitters.support import cv_of, rows_only

ROWS = rows_only(100)
LONG = rows_only(100_000)
GROUPS = rows_only(100, group=np.arange(100) % 4)
DATES = rows_only(100, time=np.arange(100) % 10)
BOTH = replace(DATES, group=GROUPS.group)


def check(data, **options):
    cv = cv_of(**options)
    set_aside(cv, data)
    measure(cv, data)


def refusal(data, **options):
    with pytest.raises(TenfoldError) as raised:
        check(data, **options)
    return raised.value.problem


@pytest.mark.parametrize(
    ("data", "method", "option", "value", "others", "code"),
    [
        (ROWS, "kfold", "n_splits", 101, {}, "too_many_folds"),
        (GROUPS, "stratified_kfold", "n_splits", 5, {}, "too_many_folds"),
        (ROWS, "kfold", "repeats", 10**9, {}, "too_many_folds"),
        (LONG, "kfold", "repeats", 10**4, {}, "too_many_folds"),
        (LONG, "shuffle_split", "n_splits", 10**4, {}, "too_many_folds"),
        (ROWS, "bootstrap", "n_splits", 10**9, {}, "too_many_folds"),
        (ROWS, "leave_p_out", "p", 100, {}, "p_too_large"),
        (GROUPS, "leave_p_out", "p", 10**9, {}, "p_too_large"),
        (LONG, "leave_p_out", "max_splits", 10**6, {"p": 50_000}, "too_many_folds"),
        (ROWS, "leave_p_out", "max_splits", 10**9, {"p": 5}, "too_many_folds"),
        (ROWS, "holdout", "test_size", 100, {}, "test_size_too_large"),
        (GROUPS, "shuffle_split", "test_size", 0.9, {}, "test_size_too_large"),
        (ROWS, "kfold", "final_test_size", 0.999, {}, "test_size_too_large"),
        (DATES, "time_series", "n_splits", 10, {}, "too_few_timestamps"),
        (DATES, "time_series", "test_size", 4, {"n_splits": 3}, "too_few_timestamps"),
        (DATES, "time_series", "gap", 7, {}, "too_few_timestamps"),
    ],
)
def test_too_large(data, method, option, value, others, code):
    problem = refusal(data, method=method, **others, **{option: value})
    assert (problem.code, problem.errors[0].pointer) == (code, f"/cv/{option}")
    assert f"{option} {value} " in problem.detail
    largest = int(re.search(r"largest valid value is (\d+)", problem.detail)[1])
    check(data, method=method, **others, **{option: largest})
    assert refusal(data, method=method, **others, **{option: largest + 1}).code == code


def with_folds(data, codes):
    return replace(data, predefined=np.resize(codes, len(data)))


PREDEFINED = {"method": "predefined", "column": "fold"}


@pytest.mark.parametrize(
    ("data", "options", "code", "words"),
    [
        (ROWS, {"method": "leave_p_out", "p": 5}, "too_many_folds", "75,287,520 folds.*max_splits"),
        (LONG, {"method": "leave_p_out", "p": 50_000}, "too_many_folds", r"over 10\^18"),
        (rows_only(1), {"method": "bootstrap"}, "too_few_rows", "at least 2 rows"),
        (rows_only(9, group=[1] * 9), {"method": "leave_one_out"}, "too_few_groups", "2 groups"),
        (rows_only(9, time=[1] * 9), {"method": "holdout"}, "too_few_timestamps", "same timestamp"),
        (rows_only(2), {"method": "time_series"}, "too_few_timestamps", "Use holdout"),
        (BOTH, {"method": "time_series"}, "groups_split_by_time", "dataset.group.*dataset.time"),
        (BOTH, {"method": "holdout"}, "groups_split_by_time", "Choose"),
        (BOTH, {"method": "kfold", "final_test_size": 1}, "groups_split_by_time", "Choose"),
        (GROUPS, {"method": "time_series"}, "groups_split_by_time", "Choose"),
        (DATES, {"method": "holdout", "stratify": True}, "option_has_no_effect", "Remove stratify"),
        (DATES, {"method": "holdout", "seed": 3}, "option_has_no_effect", "Remove seed"),
        (
            with_folds(ROWS, [0, 1, -1]),
            PREDEFINED,
            "missing_fold",
            "33 of the rows, first in row 2",
        ),
        (with_folds(ROWS, [3]), PREDEFINED, "too_few_folds", "one value"),
        (with_folds(ROWS, [-2]), PREDEFINED, "too_few_folds", "one value"),
        (with_folds(GROUPS, [0, 1, 2]), PREDEFINED, "folds_cut_group", "rows 4 and 96"),
    ],
)
def test_impossible(data, options, code, words):
    problem = refusal(data, **options)
    assert problem.code == code
    assert re.search(words, problem.detail), problem.detail


def test_leave_one_out_past_the_limit():
    y = np.zeros(2_000_001)
    data = replace(ROWS, y=y, rows=np.arange(len(y)))
    assert "max_splits" in refusal(data, method="leave_one_out").detail
    check(data, method="leave_p_out", p=1, max_splits=1_000)
