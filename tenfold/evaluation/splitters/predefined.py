"""Folds that a column of the table gives."""

from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints, without_gaps
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter
from tenfold.evaluation.splitters.kfold import Parts
from tenfold.evaluation.splitters.layouts import compact
from tenfold.spec.cv import Predefined
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError

EMPTY = -1
NEVER_TESTED = -2
"""The code in `Data.predefined` for the number -1, which means that in scikit-learn too."""


class PredefinedSplitter(Splitter[Predefined]):
    def _refusal(self, code: str, complaint: str) -> TenfoldError:
        return TenfoldError(code, f"The fold column {self.cv.column!r} {complaint}", "/cv/column")

    @cached_property
    def _codes(self) -> Ints:
        if self.data.predefined is None:
            raise self._refusal("fold_column_unavailable", "is not the job's own cv.column.")
        return self.data.predefined

    def _check_filled(self) -> None:
        if len(empty := self.data.rows[self._codes == EMPTY]):
            raise self._refusal(
                "missing_fold",
                f"is empty in {len(empty):,} of the rows, first in row {empty[0]}. "
                "Give each row a fold, or the number -1 to keep it in every training set.",
            )

    def _check_groups_whole(self) -> None:
        if (groups := self.items.groups) is None:
            return
        one_row_of = np.empty(self.items.count, dtype=np.int64)
        one_row_of[groups] = np.arange(len(groups))
        if len(differing := np.flatnonzero(self._codes != self._codes[one_row_of[groups]])):
            one, other = sorted(self.data.rows[[differing[0], one_row_of[groups[differing[0]]]]])
            raise self._refusal(
                "folds_cut_group",
                f"puts rows {one} and {other}, of one group, in different folds. Choose: give "
                "each group one fold, remove dataset.group, or use a method such as kfold.",
            )

    def measure(self) -> SplitSize:
        self._check_filled()
        _, sizes = without_gaps(self._codes[self._codes != NEVER_TESTED])
        if not len(sizes) or sizes[0] == len(self.data):
            raise self._refusal(
                "too_few_folds", "has one value, and a split needs rows to train and to test on."
            )
        if len(sizes) > LIMITS.folds:
            raise self._refusal(
                "too_many_folds",
                f"has {len(sizes):,} values, and the limit is {LIMITS.folds:,} folds.",
            )
        self._check_groups_whole()
        return SplitSize(len(sizes), int(sizes.sum()))

    def make(self) -> Folds:
        tested = self._codes != NEVER_TESTED
        parts, sizes = without_gaps(self._codes[tested])
        labels = np.full((1, len(self.data)), len(sizes))
        labels[0, tested] = parts
        return Parts(compact(labels), len(sizes))
