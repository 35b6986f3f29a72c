"""The route for any preprocessing: fit it on each fold, and share the rest among the models."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import PreparedFold, prepare_fold
from tenfold.evaluation.engines.shortcuts.base import Answer, Models, Route
from tenfold.evaluation.engines.shortcuts.blocks import Block
from tenfold.evaluation.engines.shortcuts.recipes import DENSE_FROM, design_of
from tenfold.evaluation.preprocessing.fold import Preprocessor, preprocessor


class FittedRoute(Route):
    block_size = 1

    def __init__(self, work: RunContext, models: Models, seconds_per_fold: float) -> None:
        self.work, self.models, self.seconds_per_fold = work, models, seconds_per_fold
        self._steps = next(iter(models)).spec.preprocess
        self.is_guessable = design_of(self._steps, work.data) is not None
        self._has_given_up = False

    @abstractmethod
    def answer_fold(self, block: Block, fold: PreparedFold) -> list[Answer]:
        """Both sides' features are matrices of finite 64-bit floats."""

    def answer(self, block: Block) -> list[Answer]:
        if self._has_given_up:
            return []
        try:
            # NumPy's usual warnings are part of what a refit would report.
            with np.errstate(all="warn", under="ignore"):
                fold = prepare_fold(self.work, self._preprocess, int(block.folds[0]))
        except MemoryError:
            raise
        except Exception:
            return []  # The refit reports the failure.
        if not all(_is_plain(side.features) for side in (fold.train, fold.test)):
            # Word counts are sparse on every fold, and slow to make twice.
            self._has_given_up = _is_very_sparse(fold.train.features)
            return []
        return [replace(each, warnings=fold.warnings) for each in self.answer_fold(block, fold)]

    @cached_property
    def _preprocess(self) -> Preprocessor:
        return preprocessor(self._steps, self.work.data, self.work.seed)


def _is_very_sparse(features: Any) -> bool:
    return bool(sparse.issparse(features) and features.nnz < DENSE_FROM / 2 * prod(features.shape))


def _is_plain(features: object) -> bool:
    """Sparse and single-precision features go to other solvers, which round differently."""
    if not isinstance(features, np.ndarray) or features.dtype != np.float64:
        return False
    return bool(features.size and np.isfinite(features).all())
