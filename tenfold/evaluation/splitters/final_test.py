"""The rows that `final_test_size` keeps out of cross-validation."""

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.holdout import HoldoutSplitter
from tenfold.evaluation.splitters.layouts.base import compact
from tenfold.evaluation.splitters.layouts.subsets import ListedSubsets
from tenfold.evaluation.splitters.members import Members
from tenfold.evaluation.splitters.timeline import Timeline
from tenfold.spec.cv import CV, Holdout, TimeSeries


def _like(cv: CV, n_test: int) -> Holdout:
    """A hold-out that is shuffled and stratified if the method is."""
    if isinstance(cv, Holdout) and not cv.shuffle:
        return Holdout(method="holdout", test_size=n_test, shuffle=False)
    return Holdout(method="holdout", test_size=n_test, stratify=cv.is_stratified(), seed=cv.seed)


def set_aside(cv: CV, data: Data) -> Folds | None:
    """One split: cross-validation runs on its training rows, which ascend."""
    if cv.final_test_size is None:
        return None
    members = Members.of(data)
    members.check_splittable()
    n_test = members.held_out(cv.final_test_size, "final_test_size")
    split: Folds
    if data.time is not None or isinstance(cv, TimeSeries):
        split = Timeline.of(data, "/cv/final_test_size").latest(n_test)
    else:
        split = HoldoutSplitter(_like(cv, n_test), data, members).make()
    return ListedSubsets(len(data), compact(np.sort(split.split(0)[1]))[None])
