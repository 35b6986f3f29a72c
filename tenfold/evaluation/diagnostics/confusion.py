"""Which classes are taken for which."""

from collections.abc import Sequence

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.held_out import HeldOut
from tenfold.spec.base import Label
from tenfold.spec.diagnostics import ClassScores


def confusion_matrix(held_out: HeldOut) -> Floats:
    truth, n = held_out.truth, len(held_out.truth.data.classes)
    cells = np.bincount(truth.actual * n + held_out.predicted, truth.weight, n * n)
    return cells.astype(np.float64).reshape(n, n)


def class_scores(matrix: Floats, classes: Sequence[Label]) -> list[ClassScores]:
    totals = zip(classes, matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), strict=True)
    return [
        ClassScores(
            label=label,
            support=actual,
            precision=hit / predicted if predicted else None,
            recall=hit / actual if actual else None,
            f1=2 * hit / (actual + predicted) if actual + predicted else None,
        )
        for label, hit, actual, predicted in totals
    ]
