"""One search on each fold, for every k."""

from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.core.candidates import Candidate
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.fitting import PreparedFold
from tenfold.evaluation.engines.neighbours.search import LARGEST_VALUE, Index, lengths
from tenfold.evaluation.engines.neighbours.votes import Neighbours, Vote, uses_tree
from tenfold.evaluation.engines.shortcuts.base import Answer, Models
from tenfold.evaluation.engines.shortcuts.blocks import Block, chunks_of
from tenfold.evaluation.engines.shortcuts.fitted import FittedRoute
from tenfold.evaluation.learners.learner import Learner
from tenfold.evaluation.learners.outputs import outputs

SPARE = 4
"""Neighbours listed past the largest k, to see who ties for the last place."""


class EachFoldRoute(FittedRoute):
    def __init__(
        self, work: RunContext, models: Models, power: float, seconds_per_fold: float
    ) -> None:
        super().__init__(work, models, seconds_per_fold)
        self._power = power

    def answer_fold(self, block: Block, fold: PreparedFold) -> list[Answer]:
        data, points = self.work.data, np.ascontiguousarray(fold.train.features)
        models = {
            one: model for one, model in self.models.items() if model.n_neighbors <= len(points)
        }
        queries = [np.ascontiguousarray(side.features) for side in fold.scored_sides(self.work)]
        if not models or max(abs(each).max() for each in (points, *queries)) > LARGEST_VALUE:
            return []
        count = max(model.n_neighbors for model in models.values()) + SPARE
        index = Index(points, self._power, self.work.threads)
        found = [self._neighbours(index, points, each, count, fold) for each in queries]
        answers = []
        for candidate, estimator in models.items():
            by_tree = uses_tree(estimator, *points.shape)
            votes = [each.vote(candidate, estimator, by_tree, data) for each in found]
            tied = not all(vote.sure.all() for vote in votes)
            if tied and by_tree and estimator.weights != "distance":
                self._ask_the_tree(candidate, fold, queries, votes)
            pairs = list(zip(block.scored, votes, strict=True))
            sides = [side.predictions(vote.predicted, vote.proba) for side, vote in pairs]
            sure = np.all([vote.sure_folds(side, data) for side, vote in pairs], axis=0)
            answers.append(Answer(candidate, sides, sure))
        return answers

    def _neighbours(
        self, index: Index, points: Floats, queries: Floats, count: int, fold: PreparedFold
    ) -> Neighbours:
        found, beyond = index.nearest(queries, count)
        distances = np.empty(found.shape)
        for chunk in chunks_of(len(found), found.shape[1] * points.shape[1]):
            distances[chunk] = lengths(points[found[chunk]] - queries[chunk, None], self._power)
        return Neighbours.in_order(
            self.work.data.y[fold.train.rows[found]],
            distances,
            beyond=beyond,
            size=lengths(queries, self._power),
            scale_error=np.zeros(len(queries)),
            width=points.shape[1],
            power=self._power,
        )

    def _ask_the_tree(
        self, candidate: Candidate, fold: PreparedFold, queries: list[Floats], votes: list[Vote]
    ) -> None:
        """A tree breaks a row's ties the same way whatever else it is asked, so ask only those."""
        learner = Learner(candidate.spec, self.work.data, self.work.seed)
        model: Any = learner.fit(fold.train.features, fold.train.rows)
        for features, vote in zip(queries, votes, strict=True):
            if (tied := ~vote.sure).any():
                told = learner.finish(outputs(model, features[tied], self.work.data), fold.classes)
                vote.predicted[tied], vote.error[tied], vote.sure[tied] = told.predicted, 0.0, True
                if vote.proba is not None:
                    vote.proba[tied] = told.proba
