"""From likelihoods with errors to probabilities, and whether those errors matter."""

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.shortcuts.certainty import RELATIVE

ROUNDS_TO_ONE = 40.0
ROUNDS_TO_ZERO = 750.0
"""The log odds beyond which a probability is exactly 1, and exactly 0."""


class Posterior:
    """The axes are the row and the class."""

    def __init__(self, joint: Floats, error: Floats) -> None:
        self.best = joint.argmax(axis=1)
        self._is_best = np.arange(joint.shape[1]) == self.best[:, None]
        self._joint, self._top = joint, joint[self._is_best][:, None]
        self._behind = self._top - joint
        self._behind_error = error + error[self._is_best][:, None]
        self._others = np.where(self._is_best, 0.0, np.exp(-self._behind))
        self._rest: Floats = self._others.sum(axis=1, keepdims=True)

    @property
    def proba(self) -> Floats:
        """In GaussianNB's order of operations, so that those close to 1 round as its do."""
        proba: Floats = np.exp(self._joint - (np.log1p(self._rest) + self._top))
        return proba

    @property
    def sure(self) -> Bools:
        """For each row: whether its label, and the logarithm of each probability, are sure."""
        behind, error = self._behind, self._behind_error
        allowed = RELATIVE / 2 * np.where(behind > ROUNDS_TO_ONE, behind, 1.0)
        clear = (behind > error) & ((error <= allowed) | (behind - error > ROUNDS_TO_ZERO))
        sure: Bools = np.all(np.where(self._is_best, np.isfinite(self._top), clear), axis=1)
        return sure

    @property
    def log_odds(self) -> tuple[Floats, Floats]:
        """With their errors; NaN where the probability is exactly 0 or 1."""
        trailing = -self._behind - np.log1p(self._rest - self._others)
        odds = np.where(self._is_best, -np.log(self._rest), trailing)
        odds[(odds > ROUNDS_TO_ONE) | (odds < -ROUNDS_TO_ZERO)] = np.nan
        of_rest = (self._behind_error * self._others).sum(axis=1, keepdims=True)
        of_best = np.where(self._rest > 0, of_rest / self._rest, 0.0)
        return odds, np.where(self._is_best, of_best, self._behind_error + of_best)
