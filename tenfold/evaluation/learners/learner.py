"""One model of a job, ready to be fitted on any training rows."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.estimators.nesting import is_a, last_step, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.learners.columns import free_added_columns
from tenfold.evaluation.learners.logistic import fit_logistic, is_plain_logistic
from tenfold.evaluation.learners.outputs import Outputs, aligned, swapped_back, with_threshold
from tenfold.evaluation.learners.scarce_classes import OnlyClass, skip_impossible_early_stopping
from tenfold.evaluation.learners.trees import unchecked
from tenfold.evaluation.learners.weights import weight_argument
from tenfold.evaluation.preprocessing.raw import as_input
from tenfold.spec.models import ModelSpec

FORESTS = (
    *("RandomForestClassifier", "RandomForestRegressor"),
    *("ExtraTreesClassifier", "ExtraTreesRegressor"),
)
_THREADS_PAY_FROM_CELLS = 20_000  # Below this, trees spend their time holding the GIL.


class Learner:
    def __init__(self, spec: ModelSpec, data: Data, seed: int) -> None:
        estimator = build_estimator(spec)
        self.reads_names = reads_names(estimator)
        self._data, self._threshold = data, spec.threshold
        self._is_auto = spec.preprocess == "auto"
        self._template = Template(estimator, data, seed)
        self._weights_as = weight_argument(estimator) or "sample_weight"
        # XGBoost insists on classes numbered without a gap.
        self._renumbers = is_a(last_step(estimator), "XGBClassifier")

    def fit(self, features: Any, rows: Ints, threads: int = 1) -> Any:
        model, y = self._template.for_rows(rows), self._template.target(rows)
        features, arguments = unchecked(model, as_input(features, model))
        if self._renumbers:
            y = np.unique(y, return_inverse=True)[1]
        # A model with its own preprocessing fails wherever scikit-learn's would.
        if self._is_auto and self._data.task == "classification":
            counts = np.bincount(y)
            if np.count_nonzero(counts) == 1 and not is_a(model, "DummyClassifier"):
                return OnlyClass(model, int(y[0]))
            if 1 in counts:
                skip_impossible_early_stopping(model)
        if self._is_auto and features.shape[1] > len(self._data.features):
            free_added_columns(model, len(self._data.features), features.shape[1])
        if (weight := self._data.fit_weight) is not None:
            arguments[self._weights_as] = weight[rows]
        if threads > 1 and is_a(model, *FORESTS) and features.size >= _THREADS_PAY_FROM_CELLS:
            # Each tree has its own seed. Predicting stays on one thread, which fixes a sum's order.
            model.n_jobs = threads
            model.fit(features, y, **arguments).n_jobs = None
        elif is_plain_logistic(model, features) and y.min() < y.max():
            fit_logistic(model, features, y, **arguments)
        else:
            model.fit(features, y, **arguments)
        return model

    def finish(self, raw: Outputs, trained_on: Ints) -> Outputs:
        """A fitted model's outputs in the job's terms, given the classes in its training rows."""
        if self._template.swaps_classes:
            raw = swapped_back(raw)
        if self._renumbers:  # With one class, there is no code to look up.
            raw = raw._replace(predicted=trained_on.take(raw.predicted, mode="clip"))
        elif self._template.first_code:
            raw = raw._replace(predicted=raw.predicted - self._template.first_code)
        predicted, proba, decision = aligned(raw, trained_on, self._data)
        predicted = with_threshold(predicted, proba, self._threshold, self._data.positive)
        return Outputs(predicted, proba, decision)
