"""Which SVMs are served, and the refit that hands libsvm one kernel matrix for several of them."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import Batch, Engine, Failure, ModelGroup, RunContext
from tenfold.evaluation.engines.fitting import by_fit, by_preprocessing
from tenfold.evaluation.engines.kernels.matrix import KERNELS, Kernel, fill_matrix
from tenfold.evaluation.engines.kernels.scores import svm_outputs
from tenfold.evaluation.engines.quick.learner import QuickLearner
from tenfold.evaluation.engines.quick.transformers import is_finite_matrix
from tenfold.evaluation.engines.refit import RefitEngine
from tenfold.evaluation.engines.shortcuts.base import Workload
from tenfold.evaluation.engines.shortcuts.blocks import FoldSize
from tenfold.evaluation.engines.trials import trial_fit
from tenfold.evaluation.estimators import sklearn_compat, traits
from tenfold.evaluation.estimators.build import build_estimator
from tenfold.evaluation.learners.outputs import ModelOutputs

FEWEST_ROWS = 300
FEWEST_FITS_TIMES_COLUMNS = 180
"""libsvm computes only the values that it needs, which is quicker for a few narrow fits."""
USUAL_SUPPORT_SHARE = 0.5
"""Of the rows. The limit above assumes it, and long tables are tried to see whether it holds."""
TRIED_FROM_ROWS, MOST_TRIED_ROWS = 2_000, 600
MOST_CLASSES = 30
"""Scores for all pairs of classes are a dense product, which grows with the square of this."""
MOST_BYTES = 2**31


class KernelEngine(Engine):
    name = "kernel"

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        data, groups = context.data, by_preprocessing(candidates, _kernel_parameters)
        if not groups or len(data.classes) > MOST_CLASSES:
            return []
        size = FoldSize.of(context)
        return [ModelGroup(group) for group in groups if _pays(context, size, group)]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch | Failure]:
        class SharingLearner(_KernelLearner):
            latest = _LatestMatrix(min(context.spare_bytes, MOST_BYTES))

        in_turn = [
            each for group in by_preprocessing(candidates, _kernel_parameters) for each in group
        ]
        try:
            yield from RefitEngine(SharingLearner).run(context, in_turn, folds)
        finally:
            del SharingLearner.latest  # A class waits for the garbage collector.


def _pays(context: RunContext, size: FoldSize, group: Sequence[Candidate]) -> bool:
    if size.train < FEWEST_ROWS:
        return False
    use = len(by_fit(group)) * Workload(context, size, dict.fromkeys(group)).width
    if use >= FEWEST_FITS_TIMES_COLUMNS and size.train >= TRIED_FROM_ROWS:
        use = int(use * _support_share(context, size, group) / USUAL_SUPPORT_SHARE)
    return use >= FEWEST_FITS_TIMES_COLUMNS


def _support_share(context: RunContext, size: FoldSize, group: Sequence[Candidate]) -> float:
    """In a sample, which has a larger share than a fold. libsvm needs little but their values."""
    rows = min(int(size.train) // 8, MOST_TRIED_ROWS)
    softest = min(group, key=lambda each: build_estimator(each.spec).C)
    fitted = trial_fit(context, softest, rows, max_iter=2 * rows)
    return float(np.size(getattr(fitted, "support_", range(rows))) / rows)


def _kernel_parameters(candidate: Candidate) -> Hashable | None:
    if candidate.spec.estimator not in traits.KERNEL_SVM or candidate.spec.tune is not None:
        return None
    model = build_estimator(candidate.spec)
    # These two need more of the kernel than the fit and its scores do.
    is_plain = getattr(model, "probability", False) is not True and not getattr(
        model, "break_ties", False
    )
    if not is_plain or model.kernel not in KERNELS:
        return None
    return model.kernel, model.gamma if model.kernel == "rbf" else None


class _LatestMatrix:
    """One kernel matrix at a time, in memory that the next one reuses."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._memory = most_bytes, np.empty(0)
        self._kernel: Kernel | None = None
        self._features, self._is_filled = np.empty(0), False

    def of(self, kernel: Kernel, features: Floats) -> Floats | None:
        count = len(features)
        if 8 * count**2 > self._most_bytes:
            return None
        if len(self._memory) < count**2:
            self._memory = np.empty(count**2)
        matrix = self._memory[: count**2].reshape(count, count)
        if kernel != self._kernel or not np.array_equal(features, self._features):
            with np.errstate(all="ignore"):
                self._is_filled = fill_matrix(matrix, kernel, features)
            self._kernel, self._features = kernel, features
        return matrix if self._is_filled else None


class _KernelLearner(QuickLearner):
    """With the matrix or without it, the fitted model is the same to the bit."""

    latest: _LatestMatrix

    def fit_estimator(self, estimator: Any, matrix: Any, y: Any, weights: dict[str, Any]) -> None:
        from sklearn import config_context

        # libsvm drops rows of no weight, and then misnumbers its support vectors.
        if is_finite_matrix(matrix) and all(each.min() > 0 for each in weights.values()):
            features, name = np.ascontiguousarray(matrix), estimator.kernel
            gamma = _gamma(estimator.gamma, features) if name == "rbf" else 0.0
            if (values := self.latest.of(Kernel(name, gamma), features)) is not None:
                estimator.kernel = "precomputed"
                with config_context(assume_finite=True):
                    estimator.fit(values, y, **weights)
                sklearn_compat.restore_kernel(estimator, name, gamma, features)
                return
        estimator.fit(matrix, y, **weights)

    def raw_outputs(self, estimator: Any, matrix: Any) -> ModelOutputs:
        if is_finite_matrix(matrix) and is_finite_matrix(
            getattr(estimator, "support_vectors_", None)
        ):
            return svm_outputs(estimator, matrix, self.data)
        return super().raw_outputs(estimator, matrix)


def _gamma(gamma: str | float, features: Floats) -> float:
    if gamma == "scale":
        variance = features.var()
        return float(1.0 / (features.shape[1] * variance)) if variance else 1.0
    return 1.0 / features.shape[1] if gamma == "auto" else float(gamma)
