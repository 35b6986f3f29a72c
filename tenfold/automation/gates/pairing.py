"""Comparing two scores row by row, where they come from the same rows and folds."""

from dataclasses import dataclass

import numpy as np

from tenfold.automation.gates.judged import JudgedScore
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.statistics.summary import compare_pair
from tenfold.execution.opened import OpenedJob
from tenfold.spec.cv import Holdout
from tenfold.spec.problem import TenfoldError
from tenfold.spec.scores import Comparison
from tenfold.storage.job_files import read_predictions


@dataclass(frozen=True)
class Contender:
    """A judged score, and where the predictions behind it are."""

    job: OpenedJob
    judged: JudgedScore
    files: list[str]
    table_rows: int

    @property
    def on_final_test(self) -> bool:
        return self.judged.basis == "final_test"

    @property
    def rows(self) -> int:
        return self.judged.final_test_rows or self.table_rows

    @property
    def data(self) -> Data:
        return self.job.all_data if self.on_final_test else self.job.data

    def predictions(self) -> Predictions:
        job = self.job
        return read_predictions(job.store, self.files, job.candidates[self.judged.position])


def paired_comparison(own: Contender, other: Contender, metric: str) -> Comparison | None:
    """None if they cannot be paired."""
    if own.on_final_test != other.on_final_test or not other.files:
        return None
    try:
        if not _same_rows(own.data, other.data):
            return None
        theirs = other.predictions()
    except TenfoldError as error:
        if error.problem.code == "store_unavailable":
            raise
        return None  # Its files are gone, or its table is one that is now refused.
    ours, job = own.predictions(), own.job
    if not (
        np.array_equal(ours.offsets, theirs.offsets) and np.array_equal(ours.rows, theirs.rows)
    ):
        return None
    if own.on_final_test and job.final_test:
        return compare_pair(
            own.data, job.final_test, Holdout(method="holdout"), metric, ours, theirs
        )
    return compare_pair(own.data, job.folds, job.request.cv, metric, ours, theirs)


def _same_rows(own: Data, other: Data) -> bool:
    """Features may differ. Other rows that happen to have these targets only widen the test."""
    if own.classes != other.classes or not np.array_equal(own.y, other.y):
        return False
    if own.weight is None or other.weight is None:
        return own.weight is other.weight
    return np.array_equal(own.weight, other.weight)
