"""Matching posted records, one for one, with the test rows of a job's folds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.jobs.external.cells import numbers
from tenfold.spec.problem import TenfoldError

REMEDY = "Send one record for each row that /splits gives the role test, and no others."


@dataclass(frozen=True)
class Records:
    """Which fold, and which row of the dataset, each record is about."""

    fold: Ints
    row: Ints

    @classmethod
    def of(cls, table: Any) -> Self:
        return cls(_positions(table, "fold"), _positions(table, "row"))

    def keys(self, dataset_rows: int) -> Ints:
        return self.fold * dataset_rows + self.row

    def refuse(self, bad: Bools, code: str, fault: str, values: Floats | None = None) -> None:
        """Raise if any record is bad, naming the first."""
        if bad.any():
            at = bad.argmax()
            shown = "" if values is None else f", with {values[at]}"
            first = f"fold {self.fold[at]}, row {self.row[at]}{shown}"
            raise TenfoldError(code, f"{bad.sum():,} of {len(bad):,} {fault} The first is {first}.")


def _positions(table: Any, name: str) -> Ints:
    values = numbers(table, name)
    whole = (np.abs(values) < 2**53) & (values == np.round(values))
    if not whole.all():
        detail = (
            f"The column {name!r} has {values[whole.argmin()]}. "
            "It must hold whole numbers from 0, as /splits gives them."
        )
        raise TenfoldError("invalid_prediction", detail)
    return values.astype(np.int64)


def splitter_order(
    posted: Records, wanted: Records, role: str, data: Data, folds: Folds, size: int
) -> Ints:
    """For each of `wanted`, the position of its record among `posted`. `size` is the dataset's."""
    count = folds.count
    posted.refuse(
        (posted.fold < 0) | (posted.fold >= count),
        "unknown_fold",
        f"records are for no fold of this job, whose folds are numbered 0 to {count - 1}.",
    )
    posted.refuse(
        (posted.row < 0) | (posted.row >= size),
        "extra_rows",
        f"records are for no row of the dataset, whose rows are numbered 0 to {size - 1}.",
    )
    have, want = posted.keys(size), wanted.keys(size)
    by_have, by_want = np.argsort(have), np.argsort(want)
    if not np.array_equal(have[by_have], want[by_want]):
        if role == "train":  # They are as many as wanted, and a bootstrap's repeat.
            differs = np.zeros(len(want), dtype=bool)
            differs[by_want] = have[by_have] != want[by_want]
            wanted.refuse(differs, "missing_rows", "training records are not as in /splits.")
        _refuse_untested(data, folds, posted, ~np.isin(have, want))
        repeated = np.zeros(len(have), dtype=bool)
        repeated[by_have[1:]] = np.diff(have[by_have]) == 0
        posted.refuse(repeated, "repeated_rows", f"records repeat a fold and row. {REMEDY}")
        wanted.refuse(~np.isin(want, have), "missing_rows", f"test rows have no record. {REMEDY}")
    order = np.empty_like(by_want)
    order[by_want] = by_have
    return order


def _refuse_untested(data: Data, folds: Folds, posted: Records, untested: Bools) -> None:
    if not untested.any():
        return
    first = untested.argmax()
    trained_on = data.rows[folds.split(int(posted.fold[first]))[0]]
    fault = "records are for rows that their fold does not test"
    if posted.row[first] in trained_on:
        posted.refuse(untested, "training_rows", f"{fault}, such as its training rows. {REMEDY}")
    posted.refuse(untested, "extra_rows", f"{fault}. {REMEDY}")
