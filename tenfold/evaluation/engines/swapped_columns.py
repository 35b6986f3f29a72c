"""A fitted model's predictions with one column at a time taken from other rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.quick.preprocessing import is_finite_matrix
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.learners.outputs import ModelOutputs
from tenfold.evaluation.preprocessing.inputs import RawFeatures
from tenfold.spec.models import ModelSpec

CELLS_AT_ONCE = 2_000_000
_COLUMN_BY_COLUMN = (
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "SimpleImputer",
)

Swap = tuple[int, int]
"""A column's position among the features, and a repeat."""


def is_column_by_column(spec: ModelSpec) -> bool:
    """Whether each column that its preprocessing makes comes from one column of the table."""
    steps = spec.preprocess
    return isinstance(steps, str) or all(s.transformer in _COLUMN_BY_COLUMN for s in steps)


def predict_swapped(
    model: FittedModel, data: Data, rows: Ints, donors: Ints
) -> Iterator[ModelOutputs]:
    """First for `rows` as they are; then for each column, with each row of `donors` in turn."""
    learner = model.learner
    model = replace(model, learner=QuickLearner(learner.spec, learner.data, learner.seed))
    intact = model.preprocessor.transform(RawFeatures(data, rows))
    yield model.predict_preprocessed(intact)

    def preprocessed(swaps: list[Swap]) -> Any:
        return _preprocessed(model, data, [(rows, column, donors[r]) for column, r in swaps])

    stack: Callable[[list[Swap]], Any] = preprocessed
    if is_column_by_column(learner.spec) and is_finite_matrix(intact):
        lent = model.preprocessor.transform(RawFeatures(data, donors.ravel()))
        if is_finite_matrix(lent):
            stack = _splicer(model, data, rows, donors, intact, lent)
    swaps = list(product(range(len(data.features)), range(len(donors))))
    step = max(1, CELLS_AT_ONCE // (len(rows) * max(intact.shape[1], len(data.features))))
    for start in range(0, len(swaps), step):
        outputs = model.predict_preprocessed(stack(swaps[start : start + step]))
        for at in range(0, len(outputs.predicted), len(rows)):
            parts: list[Any] = [a if a is None else a[at : at + len(rows)] for a in outputs]
            yield ModelOutputs(*parts)


def _preprocessed(model: FittedModel, data: Data, blocks: list[tuple[Ints, int, Ints]]) -> Any:
    """Blocks of rows end to end. In each, one column comes from other rows."""
    stacked = data.take(np.concatenate([rows for rows, _, _ in blocks]))
    features = tuple(
        each.take(np.concatenate([lent if at == swapped else own for own, swapped, lent in blocks]))
        for at, each in enumerate(data.features)
    )
    everything = RawFeatures(replace(stacked, features=features), np.arange(len(stacked)))
    return model.preprocessor.transform(everything)


def _splicer(
    model: FittedModel, data: Data, rows: Ints, donors: Ints, intact: Floats, lent: Floats
) -> Callable[[list[Swap]], Floats]:
    """Swaps columns after preprocessing, which then runs once and not once for each column."""
    by_repeat = lent.reshape(len(donors), *intact.shape)
    # To find an encoded column's source: take a row where it changes, and see which swap does that.
    gaps = np.abs(by_repeat - intact).reshape(lent.shape)
    clear = (gaps >= gaps.max(axis=0) * 1e-3).argmax(axis=0)
    probes, probe_of = np.unique(clear, return_inverse=True)
    own, others, count = rows[probes % len(rows)], donors.ravel()[probes], len(data.features)
    encoded, changes = np.arange(intact.shape[1]), []
    step = max(1, CELLS_AT_ONCE // (len(probes) * max(count, len(encoded))))
    for start in range(0, count, step):
        blocks = [(own, column, others) for column in range(start, min(start + step, count))]
        probed = _preprocessed(model, data, blocks).reshape(len(blocks), len(probes), -1)
        changes.append(np.abs(probed[:, probe_of, encoded] - intact[clear % len(rows), encoded]))
    source = np.concatenate(changes).argmax(axis=0)

    def spliced(swaps: list[Swap]) -> Floats:
        matrix = np.empty((len(swaps), *intact.shape))
        matrix[:] = intact
        for block, (column, repeat) in zip(matrix, swaps, strict=True):
            made = np.flatnonzero(source == column)
            block[:, made] = by_repeat[repeat][:, made]
        return matrix.reshape(-1, intact.shape[1])

    intact = np.ascontiguousarray(intact)
    return spliced
