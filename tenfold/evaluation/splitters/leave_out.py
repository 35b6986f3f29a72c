"""Leave one out, and leave p out."""

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts.base import compact
from tenfold.evaluation.splitters.layouts.subsets import (
    COUNTLESS,
    AllSubsets,
    ListedSubsets,
    complements,
    count_subsets,
)
from tenfold.spec.cv import LeaveOneOut, LeavePOut
from tenfold.spec.limits import LIMITS
from tenfold.spec.problem import TenfoldError


def _random_subsets(n: int, p: int, count: int, rng: np.random.Generator) -> Ints:
    """Uniform, because drawing again for repeated members favours none of them."""
    if 2 * p > n:
        return complements(_random_subsets(n, n - p, count, rng), n)
    subsets = np.sort(rng.integers(n, size=(count, p)), axis=1)
    while (repeated := subsets[:, 1:] == subsets[:, :-1]).any():
        subsets[:, 1:][repeated] = rng.integers(n, size=repeated.sum())
        subsets.sort(axis=1)
    return subsets


def _sample_subsets(n: int, p: int, count: int, rng: np.random.Generator) -> Ints:
    """A uniform sample without replacement."""
    total = count_subsets(n, p)
    if total < COUNTLESS:
        return AllSubsets(n, p).subsets(np.sort(rng.choice(total, count, replace=False)))
    while True:
        subsets = _random_subsets(n, p, count, rng)
        if len({subset.tobytes() for subset in subsets}) == count:
            return subsets


class LeaveOneOutSplitter(Splitter[LeaveOneOut]):
    def measure(self) -> SplitSize:
        if self.members.count > LIMITS.folds:
            raise TenfoldError(
                "too_many_folds",
                f"leave_one_out on {self.members} is past the limit of {LIMITS.folds:,} folds. "
                "Use kfold, or leave_p_out with p 1 and max_splits.",
                "/cv/method",
            )
        return SplitSize(self.members.count, len(self.data))

    def make(self) -> Folds:
        return self.members.to_rows(AllSubsets(self.members.count, 1))


class LeavePOutSplitter(Splitter[LeavePOut]):
    def measure(self) -> SplitSize:
        p, max_splits, n = self.cv.p, self.cv.max_splits, self.members.count
        if p >= n:
            raise TenfoldError(
                "p_too_large",
                f"p {p} leaves none of the {self.members} to train on. "
                f"The largest valid value is {n - 1}.",
                "/cv/p",
            )
        count = count_subsets(n, p)
        if max_splits is not None and (max_splits < count or count > LIMITS.folds):
            check_count("max_splits", count := max_splits, stored_each=p)
        elif count > LIMITS.folds:
            shown = "over 10^18" if count == COUNTLESS else f"{count:,}"
            raise TenfoldError(
                "too_many_folds",
                f"p {p} on {self.members} makes {shown} folds, and the limit is "
                f"{LIMITS.folds:,}. Set max_splits to run a random sample of them.",
                "/cv/p",
            )
        return SplitSize(count, self.members.rows_in(count * p))

    def make(self) -> Folds:
        p, max_splits, n = self.cv.p, self.cv.max_splits, self.members.count
        if max_splits is None or max_splits >= count_subsets(n, p):
            return self.members.to_rows(AllSubsets(n, p))
        subsets = _sample_subsets(n, p, max_splits, np.random.default_rng(self.cv.seed))
        return self.members.to_rows(ListedSubsets(n, compact(subsets)))
