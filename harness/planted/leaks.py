"""Leaks as they come about in business tables. Each returns what a fault of `faults.py` does."""

import numpy as np
import pandas as pd

from harness.planted.faults import PLANTED, as_numbers, planted


def _of_two_classes(leak):
    """The leak is given the rows of the rarer class, of which there must be 30."""

    def plant(table, rng):
        counts = table.y.value_counts()
        if table.task == "regression" or len(counts) != 2 or counts.min() < 30:
            return None
        return _with(table, leak((table.y == counts.idxmin()).to_numpy(), rng))

    plant.__name__ = leak.__name__
    return plant


def _of_an_amount(leak):
    """The leak is given a target that is positive and has 20 values or more."""

    def plant(table, rng):
        if table.task != "regression" or table.y.min() <= 0 or table.y.nunique() < 20:
            return None
        return _with(table, leak(as_numbers(table), rng))

    plant.__name__ = leak.__name__
    return plant


def _with(table, columns):
    first, *others = columns if isinstance(columns, tuple) else (columns,)
    for at, values in enumerate(others):
        table = table.adding(f"{PLANTED}_{at}", values)
    return planted(table, first)


def _some(rows, share, rng):
    return rows & (rng.random(len(rows)) < share)


def _rounded(values, digits):
    """To the decimal place at which a typical value has this many digits."""
    return np.round(values, digits - 1 - int(np.floor(np.log10(np.median(np.abs(values))))))


@_of_two_classes
def a_reason_for_70_percent_of_a_class(left, rng):
    return np.where(_some(left, 0.7, rng), rng.choice(["price", "moved", "other"], len(left)), None)


@_of_two_classes
def a_refund_for_90_percent_and_else_zero(left, rng):
    return _some(left, 0.9, rng) * rng.gamma(2, 30, len(left)).round(2)


@_of_two_classes
def a_closing_date_for_half_of_a_class(left, rng):
    days = pd.to_timedelta(rng.integers(900, size=len(left)), unit="D")
    return (pd.Timestamp("2020-01-01") + days).where(_some(left, 0.5, rng))


@_of_two_classes
def a_flag_for_80_percent_with_stray_entries(left, rng):
    return _some(left, 0.8, rng) | _some(~left, 0.01 * left.mean(), rng)


@_of_two_classes
def one_status_of_four_for_75_percent(left, rng):
    return np.where(_some(left, 0.75, rng), "d", rng.choice(["a", "b", "c"], len(left)))


@_of_two_classes
def a_field_wiped_for_80_percent(left, rng):
    return np.where(_some(left, 0.8, rng), np.nan, rng.normal(size=len(left)))


@_of_two_classes
def days_idle_past_a_limit_for_80_percent(left, rng):
    idle = rng.integers(60, size=len(left))
    return np.where(_some(left, 0.8, rng), 60 + 3 * idle, idle)


@_of_two_classes
def the_class_wrong_in_4_percent(left, rng):
    return left ^ (_some(left, 0.04, rng) | _some(~left, 0.04 * left.mean(), rng))


@_of_two_classes
def days_allowed_and_days_taken(late, rng):
    allowed, gap = rng.integers(30, 200, len(late)), rng.geometric(0.15, len(late))
    return allowed + np.where(late, gap, 1 - gap), allowed


@_of_an_amount
def a_rounded_unit_price_and_the_area(y, rng):
    area = rng.lognormal(7, 0.4, len(y)).round()
    return _rounded(y / area, 3), area


@_of_an_amount
def four_rounded_parts(y, rng):
    return tuple(_rounded(y * share, 3) for share in rng.dirichlet([3] * 4, len(y)).T)


@_of_an_amount
def a_start_and_an_end(y, rng):
    start = rng.uniform(0, 50 * y.std(), len(y))
    return start + y, start


@_of_an_amount
def a_total_and_a_count(y, rng):
    count = rng.integers(1, 40, len(y))
    return _rounded(y * count, 4), count


@_of_an_amount
def last_year_and_percent_growth(y, rng):
    before = y * rng.lognormal(0, 0.3, len(y))
    return np.round(100 * (y / before - 1), 1), before


@_of_an_amount
def two_parts_with_gaps_and_errors(y, rng):
    part = y * rng.random(len(y))
    rest = np.where(rng.random(len(y)) < 0.03, rng.permutation(y), y - part)
    return np.where(rng.random(len(y)) < 0.15, np.nan, part), rest


@_of_an_amount
def a_copy_in_a_third_of_the_rows(y, rng):
    return np.where(rng.random(len(y)) < 1 / 3, 1.2 * y, np.nan)


LEAKS = [
    a_reason_for_70_percent_of_a_class,
    a_refund_for_90_percent_and_else_zero,
    a_closing_date_for_half_of_a_class,
    a_flag_for_80_percent_with_stray_entries,
    one_status_of_four_for_75_percent,
    a_field_wiped_for_80_percent,
    days_idle_past_a_limit_for_80_percent,
    the_class_wrong_in_4_percent,
    days_allowed_and_days_taken,
    a_rounded_unit_price_and_the_area,
    four_rounded_parts,
    a_start_and_an_end,
    a_total_and_a_count,
    last_year_and_percent_growth,
    two_parts_with_gaps_and_errors,
    a_copy_in_a_third_of_the_rows,
]
