"""What the engines that really fit have in common: one fold, from its rows to a batch."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, RunContext
from tenfold.evaluation.learners.outputs import Outputs
from tenfold.evaluation.preprocessing.fold import Preprocessor


@dataclass(frozen=True)
class Side:
    rows: Ints
    features: Any


@dataclass(frozen=True)
class PreparedFold:
    number: int
    train: Side
    test: Side
    classes: Ints
    """Those that the training rows hold."""
    seconds: float
    warnings: Sequence[str]

    def scored_sides(self, work: RunContext) -> list[Side]:
        return [self.test, self.train] if work.train_scores else [self.test]

    def batch(
        self, candidate: Candidate, answers: Sequence[Outputs], seconds: float, said: Sequence[str]
    ) -> Batch:
        """`answers` has one item for each of the scored sides."""
        test, *train = (
            self._predictions(side.rows, answer)
            for side, answer in zip((self.test, self.train), answers, strict=False)
        )
        heard = tuple(dict.fromkeys([*self.warnings, *said]))
        return Batch(candidate, test, np.array([seconds]), next(iter(train), None), warnings=heard)

    def _predictions(self, rows: Ints, answer: Outputs) -> Predictions:
        if len(answer.predicted) != len(rows):
            raise ValueError(
                f"The model made {len(answer.predicted)} predictions for {len(rows)} rows."
            )
        return Predictions(np.array([self.number]), np.array([0, len(rows)]), rows, *answer)


def prepare_fold(work: RunContext, preprocess: Preprocessor, fold: int) -> PreparedFold:
    started = perf_counter()
    train, test = work.folds.split(fold)
    with listening() as said:
        sides = preprocess(train, test)
    labels = work.data.y[train] if work.data.task == "classification" else train[:0]
    classes = np.flatnonzero(np.bincount(labels))
    seconds = perf_counter() - started
    return PreparedFold(fold, Side(train, sides[0]), Side(test, sides[1]), classes, seconds, said)


@contextmanager
def listening() -> Iterator[list[str]]:
    """Run scikit-learn on parameters that are already checked, and collect its warnings."""
    from sklearn import config_context

    said: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with config_context(skip_parameter_validation=True):
            yield said
    said.extend(f"{each.category.__name__}: {each.message}" for each in caught)
