"""The engine for a run that is a computation: each of its parts stands where a fold would."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.evaluation.analyses.runs import Computation, PreparedJob
from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import Batch, Engine, ModelGroup, RunContext


class ComputingEngine(Engine):
    name = "computation"

    def __init__(self, job: PreparedJob, computation: Computation) -> None:
        self._job, self._computation = job, computation

    def plan(self, context: RunContext, candidates: Sequence[Candidate]) -> list[ModelGroup]:
        at_once = self._computation.parts_at_once
        return [ModelGroup([each], at_once(self._job, each)) for each in candidates]

    def run(
        self, context: RunContext, candidates: Sequence[Candidate], folds: Ints
    ) -> Iterator[Batch]:
        for candidate in candidates:
            step = self._computation.parts_at_once(self._job, candidate) or 1
            for parts in np.split(folds, range(step, len(folds), step)):
                values = self._computation.compute(self._job, candidate, parts)
                rows, offsets = context.folds.tests(parts)
                placeholder = Predictions(parts, offsets, rows, context.data.y[rows])
                yield Batch(candidate, placeholder, np.zeros(len(parts)), collected=values)
