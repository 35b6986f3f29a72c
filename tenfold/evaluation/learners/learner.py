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
from tenfold.evaluation.estimators.nesting import (
    is_a,
    is_sampler,
    last_step,
    reads_names,
    steps_of,
    weight_argument,
)
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.columns import free_added_columns
from tenfold.evaluation.learners.early_stopping import fit_until_no_gain, stop_by_own_loss
from tenfold.evaluation.learners.outputs import (
    ModelOutputs,
    aligned,
    outputs,
    swapped_back,
)
from tenfold.evaluation.learners.pipelines import fit_leading_steps, without_samplers
from tenfold.evaluation.learners.scarce_classes import (
    OnlyClass,
    forget_absent_classes,
    skip_impossible_early_stopping,
)
from tenfold.evaluation.learners.training_rows import (
    TrainingRows,
    changes_training_rows,
    has_sampler_step,
)
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet, as_input
from tenfold.evaluation.preprocessing.pipeline import preprocessor
from tenfold.evaluation.preprocessing.sampling import EncodedRows
from tenfold.spec.models import ModelSpec
from tenfold_client.model.routing import with_plain_names

_THREADS_PAY_FROM_CELLS = 20_000  # Below this, trees spend their time holding the GIL.


@dataclass(frozen=True)
class FittedModel:
    learner: "Learner"
    preprocessor: Preprocessor
    estimator: Any
    classes: Ints
    """Those that the training rows held."""
    rounds: int | None = None
    """With early stopping: the boosting rounds that it kept."""

    def predict(self, data: Data, rows: Ints | None = None) -> ModelOutputs:
        """For rows of any table with the same columns, such as one with a column shuffled."""
        rows = np.arange(len(data)) if rows is None else rows
        features = RawFeatures(own_data(self.learner.spec, data), rows)
        return self.predict_preprocessed(self.preprocessor.transform(features))

    def predict_preprocessed(self, matrix: Any) -> ModelOutputs:
        raw = self.learner.raw_outputs(
            self.estimator, self.learner.input_of(self.estimator, matrix)
        )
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
        self._template = Template(estimator, data, seed, stops_early=bool(spec.early_stopping))
        self.hides_names = self._template.minds_names and not self.reads_names
        self._runs_steps = bool(spec.early_stopping) or any(map(is_sampler, steps_of(estimator)))
        self.swaps_classes = self._template.swaps_classes
        weighted = last_step(estimator) if self._runs_steps else estimator
        self._weights_as = weight_argument(weighted) or "sample_weight"
        self._renumbers = is_a(last_step(estimator), *traits.NEEDS_CONSECUTIVE_CLASSES)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        """Unfitted."""
        # Only plain steps follow the rows through a sampler.
        maker = Learner if has_sampler_step(self.spec) else type(self)
        plain = maker.new_preprocessor(self)
        if changes_training_rows(self.spec):
            return TrainingRows(plain, self.spec, self.data, self.seed)
        return plain

    def new_preprocessor(self) -> Preprocessor:
        return preprocessor(self.spec.preprocess, self.data, self.seed, named=self.reads_names)

    def fit(self, train: TrainSet, threads: int = 1) -> FittedModel:
        own = RawFeatures(own_data(self.spec, train.features.data), train.features.rows)
        train, fitted = replace(train, features=own), copy(self.preprocessor)
        return self.fit_preprocessed(train, fitted, fitted.fit_transform(train), threads)

    def fit_preprocessed(
        self, train: TrainSet, fitted: Preprocessor, matrix: Any, threads: int = 1
    ) -> FittedModel:
        """For models that share a preprocessor, which has already made `matrix` from `train`."""
        rows, held = EncodedRows.of(train, matrix), None
        if isinstance(fitted, TrainingRows):
            rows, held, fitted = fitted.to_fit, fitted.validation, fitted.preprocessor
        data, estimator = train.features.data, self._template.fresh()
        # A model with its own preprocessing fails wherever scikit-learn's would.
        if self.spec.preprocess == "auto":
            counts = self._counts(rows.target)
            if np.count_nonzero(counts) == 1 and not is_a(estimator, *traits.DUMMIES):
                code = 0 if self._renumbers else int(self._template.recode(rows.target)[0])
                return FittedModel(self, fitted, OnlyClass(estimator, code), np.flatnonzero(counts))
            if 1 in counts:
                skip_impossible_early_stopping(estimator)
            if (width := rows.features.shape[1]) > len(self.data.features):
                free_added_columns(estimator, len(self.data.features), width)
        rows, held = self._encoded_for(estimator, rows), held and self._encoded_for(estimator, held)
        final = estimator
        if self._runs_steps:
            rows, held = fit_leading_steps(estimator, self._template, data, rows, held)
            estimator, final = without_samplers(estimator), last_step(estimator)
        self._template.with_splits(final, data, rows.rows)
        classes = np.flatnonzero(self._counts(self._template.decode(rows.target)))
        if len(classes) < len(self.data.classes):
            forget_absent_classes(last_step(final), len(classes))
            held = held and held.where(np.isin(held.target, rows.target))
            if self._renumbers:
                codes = np.unique(rows.target)
                rows = replace(rows, target=codes.searchsorted(rows.target))
                held = held and replace(held, target=codes.searchsorted(held.target))
        if held is not None and (stopping := self.spec.early_stopping):
            if len(classes) > 1 == len(np.unique(held.target)):
                stop_by_own_loss(final)
            rounds = fit_until_no_gain(final, rows, held, stopping.rounds)
            return FittedModel(self, fitted, estimator, classes, rounds)
        self._fit_to_the_end(final, rows, threads)
        return FittedModel(self, fitted, estimator, classes)

    def _fit_to_the_end(self, estimator: Any, rows: EncodedRows, threads: int) -> None:
        matrix, y = rows.features, rows.target
        weights = {} if rows.weight is None else {self._weights_as: rows.weight.copy()}
        is_forest = threads > 1 and is_a(estimator, *traits.FORESTS)
        if is_forest and matrix.size >= _THREADS_PAY_FROM_CELLS:
            # Each tree has its own seed. Predicting stays on one thread, which fixes a sum's order.
            estimator.n_jobs = threads
            estimator.fit(matrix, y, **weights).n_jobs = None
        elif self._runs_steps:  # Its Pipeline will check that it was fitted in the usual way.
            estimator.fit(matrix, y.copy(), **weights)
        else:
            self.fit_estimator(estimator, matrix, y.copy(), weights)

    def input_of(self, estimator: Any, matrix: Any) -> Any:
        return as_input(with_plain_names(matrix) if self.hides_names else matrix, estimator)

    def _encoded_for(self, estimator: Any, rows: EncodedRows) -> EncodedRows:
        features = self.input_of(estimator, rows.features)
        return EncodedRows(features, self._template.recode(rows.target), rows.weight, rows.rows)

    def _counts(self, target: Any) -> Ints:
        return np.bincount(target) if self.data.task == "classification" else np.zeros(0, np.int64)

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
