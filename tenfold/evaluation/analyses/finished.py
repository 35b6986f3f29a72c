"""What one model of a run has produced."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import JsonValue

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch
from tenfold.spec.metrics import meaning_of
from tenfold.spec.problem import Problem, TenfoldError


@dataclass(frozen=True)
class FinishedModel:
    """One model of a run: it has every fold, or an `error`, unless a race has stopped it."""

    candidate: Candidate
    error: Problem | None
    engine_folds: Mapping[str, int]
    warnings: Sequence[str]
    load: Callable[[], list[Batch]]
    """Reads from the store at each call, so that only one model's predictions are held at once."""

    @property
    def folds(self) -> int:
        return sum(self.engine_folds.values())

    def predictions(self) -> Predictions:
        return Predictions.joined([batch.test for batch in self._batches()])

    def collected(self) -> list[Any]:
        """What the run's collector returned for each fold, in fold order."""
        return _in_fold_order(self._batches())

    def training_scores(self, metrics: Sequence[str]) -> dict[str, Floats] | None:
        """Each fold's score on its training rows. None unless the run kept them all."""
        batches = self._batches()
        folds = _in_fold_order(batches) if all(each.collected for each in batches) else [{}]
        if not all(meaning_of(metric) in fold for metric in metrics for fold in folds):
            return None
        return {name: np.array([fold[meaning_of(name)] for fold in folds]) for name in metrics}

    def raise_error(self) -> None:
        if self.error is not None:
            raise TenfoldError(self.error.code, self.error.detail, status=self.error.status)

    def _batches(self) -> list[Batch]:
        self.raise_error()
        return self.load()


def _in_fold_order(batches: Sequence[Batch]) -> list[Any]:
    """Units end in any order, which must not change the last bits of a sum."""
    by_fold: dict[int, JsonValue] = {}
    for batch in batches:
        by_fold.update(zip(batch.test.folds.tolist(), batch.collected or (), strict=True))
    return [by_fold[fold] for fold in sorted(by_fold)]
