"""Preprocessing for a model that is not fitted on its training rows as they are."""

from copy import copy
from typing import Any

import numpy as np

from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.registry import names_a_sampler
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.validation_rows import validation_split
from tenfold.evaluation.preprocessing.inputs import Preprocessor, RawFeatures, TrainSet
from tenfold.evaluation.preprocessing.sampling import EncodedRows
from tenfold.evaluation.preprocessing.steps import Steps, resampled
from tenfold.spec.models import ModelSpec


def changes_training_rows(spec: ModelSpec) -> bool:
    """Whether it sets some aside or resamples them, outside its estimator."""
    return bool(spec.resample or spec.early_stopping or has_sampler_step(spec))


def has_sampler_step(spec: ModelSpec) -> bool:
    steps = () if isinstance(spec.preprocess, str) else spec.preprocess
    return any(names_a_sampler(step.transformer) for step in steps)


class TrainingRows:
    """Sets the validation rows aside, fits the preprocessor on the rest, and resamples those.

    Like any preprocessor it returns all the training rows, which are what train scores cover.
    """

    to_fit: EncodedRows
    validation: EncodedRows | None = None

    def __init__(self, preprocessor: Preprocessor, spec: ModelSpec, data: Data, seed: int) -> None:
        self.preprocessor, self._spec, self._seed = preprocessor, spec, seed
        self._samplers = [Template(build_transformer(s), data, seed) for s in spec.resample or ()]

    def fit_transform(self, train: TrainSet) -> Any:
        data, kept, held = train.features.data, train, None
        # Under `auto`, the only class of a training fold is predicted without a fit.
        has_one_class = data.task == "classification" and not np.ptp(train.target)
        is_fitted = not (has_one_class and self._spec.preprocess == "auto")
        if is_fitted and (stopping := self._spec.early_stopping):
            rows, share = train.features.rows, stopping.validation_size
            sides = validation_split(data, rows, train.target, share, self._seed)
            kept, held = map(train.where, sides)
        self.preprocessor = fitted = copy(self.preprocessor)
        if isinstance(fitted, Steps):
            self.to_fit = fitted.fit_resample(kept)
        else:
            self.to_fit = EncodedRows.of(kept, fitted.fit_transform(kept))
        for sampler in self._samplers if is_fitted else ():
            self.to_fit = resampled(self.to_fit, sampler)
        if held is not None:
            self.validation = EncodedRows.of(held, fitted.transform(held.features))
        return fitted.transform(train.features)

    def transform(self, features: RawFeatures) -> Any:
        return self.preprocessor.transform(features)
