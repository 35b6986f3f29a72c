"""A fitted model's predictions with one column at a time taken from other rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.one_form import taken_apart
from tenfold.evaluation.engines.quick.learner import QuickLearner, from_decision
from tenfold.evaluation.engines.quick.transformers import is_finite_matrix
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, walk
from tenfold.evaluation.learners.learner import FittedModel
from tenfold.evaluation.learners.outputs import ModelOutputs
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet
from tenfold.spec.models import ModelSpec

CELLS_AT_ONCE = 2_000_000
MOST_LENT_CELLS = 20_000_000
"""Encoded for all the repeats at once, unless twice the table is more."""

Swap = tuple[int, int]
"""A column's position among the features, and a repeat."""


def is_column_by_column(spec: ModelSpec) -> bool:
    """Whether each column that its preprocessing makes comes from one column of the table."""
    steps = [] if isinstance(spec.preprocess, str) else spec.preprocess
    parts = (part for step in steps for part, _ in walk(build_transformer(step)))
    return all(is_a(part, *traits.COLUMN_BY_COLUMN, *traits.ARRANGES_STEPS) for part in parts)


@dataclass(frozen=True)
class _FittedSteps:
    """A fitted model's preprocessing, and then the leading steps of its Pipeline."""

    first: Preprocessor
    steps: list[Any]

    def fit_transform(self, train: TrainSet) -> Any:
        raise NotImplementedError("These steps are fitted already.")

    def transform(self, features: RawFeatures) -> Any:
        values = self.first.transform(features)
        for step in self.steps:
            values = step.transform(values)
        return values


def _quick(model: FittedModel) -> FittedModel:
    """Taken apart too, if it is a Pipeline."""
    learner = model.learner
    spec = taken_apart(learner.spec, learner.data)
    if spec.estimator == "Pipeline":
        spec = learner.spec
    elif spec is not learner.spec:
        steps, last = [], model.estimator
        while is_a(last, "Pipeline"):
            *leading, last = (step for _, step in last.steps)
            steps += [each for each in leading if hasattr(each, "transform")]
        model = replace(model, preprocessor=_FittedSteps(model.preprocessor, steps), estimator=last)
    return replace(model, learner=QuickLearner(spec, learner.data, learner.seed))


def predict_swapped(
    model: FittedModel, data: Data, rows: Ints, donors: Ints
) -> Iterator[ModelOutputs]:
    """First for `rows` as they are; then for each column, with each row of `donors` in turn."""
    model = _quick(model)
    intact = model.preprocessor.transform(RawFeatures(data, rows))
    yield model.predict_preprocessed(intact)

    encoded = _Encoded.of(model, data, rows, donors, intact)
    swaps = list(product(range(len(data.features)), range(len(donors))))
    step = max(1, CELLS_AT_ONCE // (len(rows) * max(intact.shape[1], len(data.features))))
    for some in (swaps[start : start + step] for start in range(0, len(swaps), step)):
        if encoded is None:
            blocks = [(rows, column, donors[repeat]) for column, repeat in some]
            outputs = model.predict_preprocessed(_preprocessed(model, data, blocks))
        elif is_a(model.estimator, "LogisticRegression", *traits.LINEAR_REGRESSORS):
            outputs = model.learner.decode(encoded.linear(model.estimator, some), model.classes)
        else:
            outputs = model.predict_preprocessed(encoded.spliced(some))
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


@dataclass(frozen=True)
class _Encoded:
    """Swaps columns after preprocessing, which then runs once and not once for each column."""

    intact: Floats
    lent: Floats
    """For each repeat, the donors' rows."""
    made_from: list[Ints]
    """For each of the table's columns, the encoded ones that come from it."""

    @classmethod
    def of(
        cls, model: FittedModel, data: Data, rows: Ints, donors: Ints, intact: Any
    ) -> Self | None:
        if not (is_column_by_column(model.learner.spec) and is_finite_matrix(intact)):
            return None
        if donors.size > max(2 * len(data), MOST_LENT_CELLS // max(1, intact.shape[1])):
            return None
        lent = model.preprocessor.transform(RawFeatures(data, donors.ravel()))
        if not is_finite_matrix(lent):
            return None
        lent = lent.reshape(len(donors), *intact.shape)
        # An encoded column's source is the one whose swap moves it, in a row where it does move.
        gaps = np.abs(lent - intact).reshape(donors.size, -1)
        clear = (gaps >= gaps.max(axis=0) * 1e-3).argmax(axis=0)
        probes, probe_of = np.unique(clear, return_inverse=True)
        own, others, count = rows[probes % len(rows)], donors.ravel()[probes], len(data.features)
        encoded, moves = np.arange(intact.shape[1]), []
        step = max(1, CELLS_AT_ONCE // (len(probes) * max(count, len(encoded))))
        for start in range(0, count, step):
            blocks = [(own, column, others) for column in range(start, min(start + step, count))]
            probed = _preprocessed(model, data, blocks).reshape(len(blocks), len(probes), -1)
            moves.append(np.abs(probed[:, probe_of, encoded] - intact[clear % len(rows), encoded]))
        source = np.concatenate(moves).argmax(axis=0)
        made_from = [np.flatnonzero(source == column) for column in range(count)]
        return cls(np.ascontiguousarray(intact), lent, made_from)

    def spliced(self, swaps: list[Swap]) -> Floats:
        matrix = np.tile(self.intact, (len(swaps), 1, 1))
        for block, (column, repeat) in zip(matrix, swaps, strict=True):
            block[:, self.made_from[column]] = self.lent[repeat][:, self.made_from[column]]
        return matrix.reshape(-1, self.intact.shape[1])

    def linear(self, estimator: Any, swaps: list[Swap]) -> ModelOutputs:
        """A linear model's score moves by the swapped columns' terms alone."""
        weights = np.atleast_2d(estimator.coef_).T
        scores = np.tile(self.intact @ weights + estimator.intercept_, (len(swaps), 1, 1))
        for block, (column, repeat) in zip(scores, swaps, strict=True):
            made = self.made_from[column]
            block += (self.lent[repeat][:, made] - self.intact[:, made]).dot(weights[made])
        flat = scores.ravel() if weights.shape[1] == 1 else scores.reshape(-1, weights.shape[1])
        is_logistic = is_a(estimator, "LogisticRegression")
        return from_decision(estimator, flat) if is_logistic else ModelOutputs(flat)
