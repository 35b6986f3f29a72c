"""Which classes are taken for which."""

from collections.abc import Sequence

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.metrics.sample import Sample
from tenfold.spec.base import Label
from tenfold.spec.diagnostics import ClassScores


def confusion_matrix(sample: Sample) -> Floats:
    truth, n = sample.truth, len(sample.truth.data.classes)
    cells = np.bincount(truth.actual * n + sample.predicted, truth.weight, n * n)
    return cells.astype(np.float64).reshape(n, n)


def class_scores(matrix: Floats, classes: Sequence[Label]) -> list[ClassScores]:
    totals = zip(classes, matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), strict=True)
    return [
        ClassScores(
            label=label,
            support=actual,
            precision=hit / called if called else None,
            recall=hit / actual if actual else None,
            f1=2 * hit / (actual + called) if actual + called else None,
        )
        for label, hit, actual, called in totals
    ]
