"""Cross-validating one model in this process, by the engines that a job would use."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Engine, Failure, RunContext
from tenfold.evaluation.engines.fallback import declined_folds
from tenfold.evaluation.engines.registry import REFIT, assign
from tenfold.spec.problem import TenfoldError


def predict_all(context: RunContext, candidate: Candidate) -> Predictions:
    def run(engine: Engine, folds: Ints) -> Iterator[Predictions]:
        for answer in engine.run(context, [candidate], folds):
            if isinstance(answer, Failure):
                detail = f"Fold {answer.fold} failed: {answer.message}"
                raise TenfoldError("fit_failed", detail, candidate.pointer)
            yield answer.test

    every_fold = np.arange(context.folds.count)
    parts = list(run(next(assign(context, [candidate]))[0], every_fold))
    for _, folds in declined_folds({candidate: parts}, every_fold):
        parts += run(REFIT, folds)
    return Predictions.joined(parts)
