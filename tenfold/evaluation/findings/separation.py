"""How well two classes are told apart, by one score or by a quick model."""

from collections.abc import Collection

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.findings.neighbours import ranks_of
from tenfold.evaluation.findings.table_sample import TableSample

EASY_AUC = 0.97
MOST_INPUTS = 200
MOST_LABELS = 30


def auc(score: Floats, in_class: Bools) -> float:
    """NaN unless there are rows of both kinds."""
    class_size = in_class.sum()
    return float(
        (ranks_of(score) @ in_class - class_size**2 / 2) / (class_size * (~in_class).sum())
    )


def _inputs(sample: TableSample, positions: list[int]) -> Floats:
    """A line for the standardised ranks of each number, and one for each value of each label."""
    lines = [np.zeros(len(sample.rows))]
    for at in positions:
        values = sample.values[at]
        if not sample.is_label[at]:
            lines.append(ranks_of(values) * 12**0.5 / len(values))
        elif sample.levels[at] <= MOST_LABELS:
            lines.extend(values == np.unique(values)[:, None])
        if len(lines) > MOST_INPUTS:
            break
    inputs = np.array(lines)
    centred: Floats = inputs - inputs.mean(axis=1, keepdims=True)
    return centred


def is_easy_without(sample: TableSample, left_out: Collection[int]) -> bool:
    """Whether the other features tell two classes apart, by ridge regression with leave-one-out."""
    in_class = sample.data.y[sample.rows] == 1
    x = _inputs(sample, [at for at in range(len(sample.data.features)) if at not in left_out])
    y = in_class - in_class.mean()
    solved = np.linalg.solve(x @ x.T + np.eye(len(x)), x)
    leverage = np.einsum("ij,ij->j", x, solved)
    return auc((x @ y @ solved - leverage * y) / (1 - leverage), in_class) >= EASY_AUC
