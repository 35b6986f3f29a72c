"""Faults to plant. Each returns the changed table and the column to blame, or None if it can't."""

from dataclasses import replace

import numpy as np
import pandas as pd

PLANTED = "v9"
"""A name that gives nothing away."""


def as_numbers(table):
    return table.y.to_numpy(float) if table.task == "regression" else pd.factorize(table.y)[0]


def planted(table, values, name=PLANTED):
    return table.adding(name, values), name


def target_rescaled(table, rng):
    return planted(table, 7 - 2.54 * as_numbers(table))


def target_logged(table, rng):
    y = as_numbers(table)
    return planted(table, np.log1p(y - y.min()))


def target_with_5_percent_noise(table, rng):
    y = as_numbers(table)
    return planted(table, y + rng.normal(0, 0.05 * y.std(), len(y)))


def target_with_10_percent_noise(table, rng):
    y = as_numbers(table)
    return planted(table, y + rng.normal(0, 0.1 * y.std(), len(y)))


def target_with_a_fifth_missing(table, rng):
    y = as_numbers(table)
    return planted(table, np.where(rng.random(len(y)) < 0.2, np.nan, y))


def target_wrong_in_1_percent(table, rng):
    y = as_numbers(table)
    return planted(table, np.where(rng.random(len(y)) < 0.01, rng.permutation(y), y))


def target_as_labels(table, rng):
    y = as_numbers(table)
    codes = np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
    codes = codes if table.task == "regression" else y
    return planted(table, np.char.add("k", rng.permutation(codes.max() + 1)[codes].astype(str)))


def filled_for_one_class(table, rng):
    if table.task == "regression" or table.y.nunique() > 2:
        return None
    return planted(table, np.where(as_numbers(table), rng.random(len(table.y)), np.nan))


def row_number_with_sorted_target(table, rng):
    return planted(table.take(np.argsort(as_numbers(table))), np.arange(len(table.y)))


def shuffled_serial_number(table, rng):
    return planted(table, 10_000 + rng.permutation(len(table.y)))


def serial_number_with_gaps(table, rng):
    return planted(table, rng.integers(1, 6, len(table.y)).cumsum())


def random_text_key(table, rng):
    return planted(table, [rng.bytes(8).hex() for _ in table.y])


def random_number_named_id(table, rng):
    return planted(table, rng.integers(10**8, 10**9, len(table.y)), "customer_id")


def _copied(table, share, rng):
    n = len(table.y)
    return table.take(rng.permutation(np.r_[:n, rng.choice(n, round(share * n), replace=False)]))


def a_twentieth_copied(table, rng):
    return _copied(table, 0.05, rng), None


def a_fifth_copied_under_new_ids(table, rng):
    copied = _copied(table, 0.2, rng)
    return copied.adding("row", np.arange(len(copied.y))), None


def _remeasured(table, rng):
    """Each of some rows four times, with noise in its numbers; and which row each one was."""
    entities = rng.permutation(rng.permutation(len(table.y))[:500].repeat(4))
    table = table.take(entities)

    def jittered(values):
        return values + rng.normal(0, 0.3 * np.nan_to_num(values.std()), len(values))

    X = table.X.apply(lambda values: jittered(values) if values.dtype.kind == "f" else values)
    y = jittered(table.y) if table.task == "regression" else table.y
    return replace(table, X=X, y=y), pd.factorize(entities)[0]


def entities_named_patient(table, rng):
    return planted(*_remeasured(table, rng), "patient_no")


def entities_as_labels(table, rng):
    table, entities = _remeasured(table, rng)
    return planted(table, np.char.add("e", entities.astype(str)))


def entities_as_numbers(table, rng):
    return planted(*_remeasured(table, rng))


def dates(table, rng):
    days = pd.to_timedelta(rng.integers(900, size=len(table.y)), unit="D")
    return planted(table, pd.Timestamp("2020-01-01") + days)


def years(table, rng):
    return planted(table, rng.integers(1995, 2020, len(table.y)), "fiscal_year")


def a_class_cut_to_three_rows(table, rng):
    if table.task == "regression":
        return None
    members = np.flatnonzero(table.y == table.y.value_counts().idxmin())
    return table.take(np.delete(np.arange(len(table.y)), rng.permutation(members)[3:])), None


def _coded(table, code, rng):
    """In a twentieth of the first numeric feature that is under 500, and never negative."""
    for name, values in table.X.select_dtypes("number").items():
        if values.nunique() >= 20 and values.min() >= 0 and values.max() < 500:
            return planted(table, values.mask(rng.random(len(values)) < 0.05, code), name)
    return None


def a_twentieth_as_9999(table, rng):
    return _coded(table, 9999, rng)


def a_twentieth_as_minus_1(table, rng):
    return _coded(table, -1, rng)


def a_tenth_of_the_target_as_minus_999(table, rng):
    if table.task != "regression":
        return None
    return replace(table, y=table.y.mask(rng.random(len(table.y)) < 0.1, -999)), None


def labels_as_numbers(table, rng):
    """The first label of 10 values or more, with 10 rows to a value."""
    for name, values in table.X.select_dtypes(exclude=["number", "datetime"]).items():
        if 10 <= values.nunique() <= len(values) / 10:
            codes = rng.permutation(values.nunique() + 1)[pd.factorize(values)[0]]
            return planted(table, codes, name)
    return None


FAULTS = {
    "target_leak": [
        target_rescaled,
        target_logged,
        target_with_5_percent_noise,
        target_with_10_percent_noise,
        target_with_a_fifth_missing,
        target_wrong_in_1_percent,
        target_as_labels,
        filled_for_one_class,
    ],
    "id_column": [
        row_number_with_sorted_target,
        shuffled_serial_number,
        serial_number_with_gaps,
        random_text_key,
        random_number_named_id,
    ],
    "duplicate_rows": [a_twentieth_copied, a_fifth_copied_under_new_ids],
    "possible_groups": [entities_named_patient, entities_as_labels, entities_as_numbers],
    "possible_time_order": [dates, years],
    "rare_class": [a_class_cut_to_three_rows],
    "missing_code": [
        a_twentieth_as_9999,
        a_twentieth_as_minus_1,
        a_tenth_of_the_target_as_minus_999,
    ],
    "possible_codes": [labels_as_numbers],
}
