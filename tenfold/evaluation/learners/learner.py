"""A learner is a model that is ready to be fitted. Fitting returns a new, fitted model."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import own_data
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.estimators.nesting import is_a, last_step, reads_names, weight_argument
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.columns import free_added_columns
from tenfold.evaluation.learners.outputs import (
    ModelOutputs,
    aligned,
    outputs,
    swapped_back,
)
from tenfold.evaluation.learners.scarce_classes import OnlyClass, skip_impossible_early_stopping
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet, as_input
from tenfold.evaluation.preprocessing.pipeline import preprocessor
from tenfold.spec.models import ModelSpec

_THREADS_PAY_FROM_CELLS = 20_000  # Below this, trees spend their time holding the GIL.


@dataclass(frozen=True)
class FittedModel:
    learner: "Learner"
    preprocessor: Preprocessor
    estimator: Any
    classes: Ints
    """Those that the training rows held."""

    def predict(self, data: Data, rows: Ints | None = None) -> ModelOutputs:
        """For rows of any table with the same columns, such as one with a column shuffled."""
        rows = np.arange(len(data)) if rows is None else rows
        features = RawFeatures(own_data(self.learner.spec, data), rows)
        return self.predict_preprocessed(self.preprocessor.transform(features))

    def predict_preprocessed(self, matrix: Any) -> ModelOutputs:
        raw = self.learner.raw_outputs(self.estimator, as_input(matrix, self.estimator))
        return self.learner.decode(raw, self.classes)

    def at_threshold(self, threshold: float | None) -> "FittedModel":
        learner = copy(self.learner)
        learner.spec = learner.spec.model_copy(update={"threshold": threshold})
        return replace(self, learner=learner)


class Learner:
    """Calls only scikit-learn's public API, and so defines what a model predicts."""

    def __init__(self, spec: ModelSpec, data: Data, seed: int) -> None:
        estimator, data = build_estimator(spec), own_data(spec, data)
        self.spec, self.data, self.seed = spec, data, seed
        self.reads_names = reads_names(estimator)
        self._template = Template(estimator, data, seed)
        self.swaps_classes = self._template.swaps_classes
        self._weights_as = weight_argument(estimator) or "sample_weight"
        self._renumbers = is_a(last_step(estimator), *traits.NEEDS_CONSECUTIVE_CLASSES)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        """Unfitted."""
        return preprocessor(self.spec.preprocess, self.data, self.seed, named=self.reads_names)

    def fit(self, train: TrainSet, threads: int = 1) -> FittedModel:
        own = RawFeatures(own_data(self.spec, train.features.data), train.features.rows)
        train, fitted = replace(train, features=own), copy(self.preprocessor)
        return self.fit_preprocessed(train, fitted, fitted.fit_transform(train), threads)

    def fit_preprocessed(
        self, train: TrainSet, fitted: Preprocessor, matrix: Any, threads: int = 1
    ) -> FittedModel:
        """For models that share a preprocessor, which has already made `matrix` from `train`."""
        is_classifier = self.data.task == "classification"
        counts = np.bincount(train.target) if is_classifier else np.zeros(0)
        classes = np.flatnonzero(counts)
        estimator = self._template.for_rows(train.features.data, train.features.rows)
        matrix, y = as_input(matrix, estimator), self._template.recode(train.target)
        if self._renumbers:
            y = np.unique(y, return_inverse=True)[1]
        # A model with its own preprocessing fails wherever scikit-learn's would.
        if self.spec.preprocess == "auto":
            if len(classes) == 1 and not is_a(estimator, *traits.DUMMIES):
                return FittedModel(self, fitted, OnlyClass(estimator, int(y[0])), classes)
            if 1 in counts:
                skip_impossible_early_stopping(estimator)
            if matrix.shape[1] > len(self.data.features):
                free_added_columns(estimator, len(self.data.features), matrix.shape[1])
        weights = {} if train.weight is None else {self._weights_as: train.weight.copy()}
        is_forest = threads > 1 and is_a(estimator, *traits.FORESTS)
        if is_forest and matrix.size >= _THREADS_PAY_FROM_CELLS:
            # Each tree has its own seed. Predicting stays on one thread, which fixes a sum's order.
            estimator.n_jobs = threads
            estimator.fit(matrix, y, **weights).n_jobs = None
        else:
            self.fit_estimator(estimator, matrix, y.copy(), weights)
        return FittedModel(self, fitted, estimator, classes)

    def fit_estimator(self, estimator: Any, matrix: Any, y: Any, weights: dict[str, Any]) -> None:
        estimator.fit(matrix, y, **weights)

    def raw_outputs(self, estimator: Any, matrix: Any) -> ModelOutputs:
        return outputs(estimator, matrix, self.data)

    def decode(self, raw: ModelOutputs, trained_on: Ints) -> ModelOutputs:
        """An estimator's outputs in the job's terms, given the classes in its training rows."""
        if self.swaps_classes:
            raw = swapped_back(raw)
        if self._renumbers:  # With one class, there is no code to look up.
            raw = raw._replace(predicted=trained_on.take(raw.predicted, mode="clip"))
        elif self._template.first_code:
            raw = raw._replace(predicted=raw.predicted - self._template.first_code)
        in_order = aligned(raw, trained_on, self.data)
        return in_order.at_threshold(self.spec.cutoff, self.data.positive)
