"""Classes with too few rows to be learnt or scored in every fold."""

import numpy as np

from tenfold.evaluation.core.arrays import Bools
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.findings.crossing import some_folds
from tenfold.spec.cv import CV, KFold, LeaveOneOut, LeavePOut
from tenfold.spec.names import listing
from tenfold.spec.scores import Finding

FEWEST_ROWS = 5
FEWEST_MINORITY_ROWS = 10
MOST_FOLDS = 100


def _absent_from_a_fold(data: Data, folds: Folds) -> Bools:
    rows, offsets = folds.tests(some_folds(folds, MOST_FOLDS))
    counts = [
        np.bincount(y, minlength=len(data.classes)) for y in np.split(data.y[rows], offsets[1:-1])
    ]
    absent: Bools = np.min(counts, axis=0) == 0
    return absent


def rare_class(data: Data, cv: CV, folds: Folds, target: str | None) -> Finding | None:
    counts = np.bincount(data.y, minlength=len(data.classes))
    minority = counts < len(data) / len(counts) / 2
    rare = counts < np.where(minority, FEWEST_MINORITY_ROWS, FEWEST_ROWS)
    if isinstance(cv, KFold) and cv.n_splits * len(counts) <= len(data):
        rare |= counts < cv.n_splits
    dealt_evenly = isinstance(cv, KFold) and cv.is_stratified() and data.group is None
    if minority.any() and not (dealt_evenly or isinstance(cv, LeaveOneOut | LeavePOut)):
        rare |= minority & _absent_from_a_fold(data, folds)
    if not rare.any():
        return None
    rarest = np.argsort(np.where(rare, counts, len(data) + 1), kind="stable")[: rare.sum()]
    sizes = listing([f"{data.classes[at]!r} has {counts[at]:,}" for at in rarest])
    return Finding(
        code="rare_class",
        message=f"Some classes have too few rows to be learnt and tested in every fold: {sizes} "
        f"of the {len(data):,}. Scores for them are unreliable. Merge or drop them, add rows, or "
        "use stratified_kfold with fewer folds.",
        columns=[] if target is None else [target],
    )
