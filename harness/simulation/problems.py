"""Simulated populations. Tables are drawn from them with replacement, so true scores are exact."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.signal import lfilter

from tenfold.evaluation.core.data import Data

GROUP_ROWS = 10


@dataclass(frozen=True)
class Problem:
    learner: str
    rows: int
    target: str
    """A noise law for regression (normal, t3, lognormal), or class shares such as `90:10`."""
    structure: Literal["plain", "groups", "weights", "serial"] = "plain"
    features: int = 5
    signal: float = 1.0
    """The standard deviation of what the features explain; that of the noise is 1."""
    curved: bool = False

    @property
    def is_regression(self) -> bool:
        return ":" not in self.target

    @property
    def is_heavy_tailed(self) -> bool:
        return self.target in ("t3", "lognormal")

    def __str__(self) -> str:
        structure = "" if self.structure == "plain" else f", {self.structure}"
        noise = ", no signal" if self.signal < 0.1 else ""
        return f"{self.learner}, n={self.rows:,}, {self.target}{structure}{noise}"


class Population:
    """With `twins`, the features are two exchangeable halves, which add equally to the target."""

    def __init__(self, problem: Problem, rng: np.random.Generator, twins: bool = False) -> None:
        self.problem, self.rng = problem, rng
        # Heavy tails need many rows to show, and large tables need rows that they have not seen.
        size = 100_000 if problem.is_heavy_tailed or problem.rows > 2_000 else 20_000
        self.X, outcome = self._rows(size, twins)
        weight = rng.exponential(size=size) if problem.structure == "weights" else None
        if twins:  # Each row's mirror image makes the two halves' true scores exactly equal.
            self.X = np.vstack([self.X, np.roll(self.X, problem.features, axis=1)])
            outcome = np.tile(outcome, 2)
            weight = None if weight is None else np.tile(weight, 2)
        self.data = self._data(outcome, weight)
        self.scored_on = self.data.rows

    def draw(self) -> tuple[np.ndarray, Data]:
        rows, size, roles = self.problem.rows, len(self.X), {}
        if self.problem.structure == "groups":
            groups = self.rng.integers(size // GROUP_ROWS, size=rows // GROUP_ROWS)
            at = (groups[:, None] * GROUP_ROWS + np.arange(GROUP_ROWS)).ravel()
            roles["group"] = np.arange(rows) // GROUP_ROWS
        elif self.problem.structure == "serial":
            at = self.rng.integers(size - rows) + np.arange(rows)
            roles["time"] = np.arange(rows)
        else:
            at = self.rng.integers(size, size=rows)
        data = self.data.take(at)
        if data.classes and np.bincount(data.y, minlength=len(data.classes)).min() < 2:
            return self.draw()  # No stratified split can be made of such a table.
        fields = (data.task, (), data.y, np.arange(rows), data.classes, data.positive, data.weight)
        return self.X[at], Data(*fields, **roles)

    def _rows(self, size: int, twins: bool) -> tuple[np.ndarray, np.ndarray]:
        problem, halves = self.problem, 2 if twins else 1
        X = self._dependent(self.rng.standard_normal((size, halves * problem.features)))
        signal = sum(self._signal(half) for half in np.hsplit(X, halves))
        noise = self._dependent(self._noise(size)[:, None])[:, 0]
        return X.astype(np.float32), problem.signal * signal / signal.std() + noise

    def _signal(self, X: np.ndarray) -> np.ndarray:
        linear = X @ (1 / np.arange(1, X.shape[1] + 1))
        return (
            linear + np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 if self.problem.curved else linear
        )

    def _noise(self, size: int) -> np.ndarray:
        if self.problem.target == "lognormal":
            return (self.rng.lognormal(size=size) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
        if self.problem.target == "t3":
            return self.rng.standard_t(3, size) / np.sqrt(3)
        return self.rng.standard_normal(size)

    def _dependent(self, values: np.ndarray) -> np.ndarray:
        """Half the variance is shared within a group; neighbours in time correlate at 0.7."""
        if self.problem.structure == "groups":
            shared = self.rng.standard_normal((len(values) // GROUP_ROWS, values.shape[1]))
            return (values + shared.repeat(GROUP_ROWS, axis=0)) / np.sqrt(2)
        if self.problem.structure == "serial":
            return lfilter([np.sqrt(1 - 0.7**2)], [1, -0.7], values, axis=0)
        return values

    def _data(self, outcome: np.ndarray, weight: np.ndarray | None) -> Data:
        rows = np.arange(len(outcome))
        if self.problem.is_regression:
            return Data("regression", (), outcome, rows, weight=weight)
        shares = np.array(self.problem.target.split(":"), dtype=float)
        labels = np.quantile(outcome, shares.cumsum()[:-1] / shares.sum()).searchsorted(outcome)
        classes, positive = tuple(range(len(shares))), 1 if len(shares) == 2 else None
        return Data("classification", (), labels, rows, classes, positive, weight)
