"""Each class's sums over the whole table, less those of a fold's test rows."""

from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Ints
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.core.predictions import Predictions
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.bayes.gaussians import Gaussians
from tenfold.evaluation.engines.bayes.posterior import Posterior
from tenfold.evaluation.engines.shortcuts.base import Answer, Models, Route, Shortcut
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldSize, Side, block_size
from tenfold.evaluation.engines.shortcuts.certainty import ranks_are_sure, threshold_is_sure
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.engines.shortcuts.recipes import design_of
from tenfold.evaluation.engines.shortcuts.spread import ColumnSums, Scaling
from tenfold.evaluation.learners.outputs import with_threshold

LEAST_CLASS_WEIGHT = 1e-6
"""GaussianNB passes over a class whose weight is close to 0."""


class BayesEngine(Shortcut):
    name = "bayes"
    estimators = ("GaussianNB",)

    def shared_by(self, estimator: Any) -> bool | None:
        if estimator.priors is None:
            return True
        numbers = all(isinstance(each, int | float) and each > 0 for each in estimator.priors)
        return True if numbers and abs(sum(estimator.priors) - 1) < 1e-6 else None

    def routes(self, work: RunContext, size: FoldSize, models: Models) -> list[Route]:
        design = design_of(next(iter(models)).spec.preprocess, work.data)
        has_every_class = np.bincount(work.data.y, minlength=len(work.data.classes)).all()
        if not (design and has_every_class and _pays(size, len(work.data.classes), design.width)):
            return []
        return [_SumsRoute(work, size, models, design)]


def _pays(size: FoldSize, classes: int, width: int) -> bool:
    """In rough seconds: whether the fit that it saves outweighs checking every probability."""
    return 1e-3 + 1e-4 * classes + 2e-8 * size.train * width > 7e-8 * size.predicted * classes


class _SumsRoute(Route):
    def __init__(self, work: RunContext, size: FoldSize, models: Models, design: Design) -> None:
        self._data, self._models, self._design = work.data, models, design
        cells = len(work.data.classes) * design.width
        self.block_size = block_size(work, size, len(models), 4 * cells)
        values = size.listed * design.width + len(models) * cells * (4 + size.predicted)
        self.seconds_per_fold = 1e-8 * values

    def answer(self, block: Block) -> list[Answer]:
        fills = self._design.fills(block)
        overall, by_class = (sums.spread(block, fills) for sums in self._sums)
        scaling = Scaling.of(self._design, overall)
        usable = scaling.sure & (by_class.count > LEAST_CLASS_WEIGHT).all(axis=(1, 2))
        answers = []
        for candidate, estimator in self._models.items():
            if estimator.priors is None or len(estimator.priors) == len(self._data.classes):
                model = Gaussians(self._design, fills, overall, by_class, scaling, estimator)
                predicted = [self._predict(candidate, model, side) for side in block.scored]
                sides, sure = zip(*predicted, strict=True)
                answers.append(Answer(candidate, sides, np.all([usable, *sure], axis=0)))
        return answers

    @cached_property
    def _sums(self) -> tuple[ColumnSums, ColumnSums]:
        return ColumnSums(self._design), ColumnSums(
            self._design, self._data.y, self._data.fit_weight
        )

    def _predict(
        self, candidate: Candidate, model: Gaussians, side: Side
    ) -> tuple[Predictions, Bools]:
        data, posterior = self._data, Posterior(*model.log_likelihoods(side))
        proba, (odds, error) = posterior.proba, posterior.log_odds
        sure = side.all(posterior.sure & threshold_is_sure(proba, error[:, 0], candidate, data))
        sure &= ranks_are_sure(side, odds, error, data.y, self._alike)
        labels = with_threshold(posterior.best, proba, candidate.spec.threshold, data.positive)
        return side.predictions(labels, proba), sure

    def _alike(self, rows: Ints, others: Ints) -> Bools:
        first, second = self._design.read(rows), self._design.read(others)
        alike: Bools = np.all((first == second) | (np.isnan(first) & np.isnan(second)), axis=0)
        return alike
