"""Jobs with many models, to see how far the winner's score and `selected` are from the truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.simulation.learners import LEARNERS, Learner, Predict, tree
from harness.simulation.problems import Problem
from harness.simulation.real import RealProblem


def _on_columns(learner: Learner, columns: np.ndarray, X: np.ndarray, *rest) -> Predict:
    predict = learner(np.ascontiguousarray(X[:, columns]), *rest)
    return lambda new: predict(np.ascontiguousarray(new[:, columns]))


@dataclass(frozen=True)
class Contest:
    problem: Problem | RealProblem
    field: str
    """`24 trees`, `100 random trees`, or `20 subsets` of 3 columns for the problem's learner."""
    method: str = "stratified 5-fold"

    def learners(self, columns: int) -> Iterator[Learner]:
        if self.field == "24 trees":
            for depth in (1, 2, 3, 4, 6, None):
                for leaf in (1, 5, 10, 20):
                    yield partial(tree, max_depth=depth, min_samples_leaf=leaf)
        elif self.field == "100 random trees":
            for seed in range(100):
                yield partial(tree, seed=seed, max_depth=4, splitter="random", max_features=1)
        else:
            rng = np.random.default_rng(0)
            for _ in range(20):
                chosen = rng.choice(columns, 3, replace=False)
                yield partial(_on_columns, LEARNERS[self.problem.learner], chosen)

    def __str__(self) -> str:
        return f"{self.field}; {self.problem}".replace(" tree,", "")
