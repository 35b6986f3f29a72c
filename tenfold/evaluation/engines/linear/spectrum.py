"""One eigendecomposition of the normal equations, which serves every penalty."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.shortcuts.certainty import EPSILON, ROUNDING

MOST_COLUMNS = 2_000
CLEARANCE = 100
"""How far above its own error an eigenvalue must be before we divide by it."""


@dataclass(frozen=True)
class Penalty:
    alpha: float
    cutoff: float | None = None
    """LinearRegression drops each direction whose eigenvalue is under this share of the largest."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """For each of some folds, in the units in which the estimator sees the columns."""

    values: Floats
    vectors: Floats
    noise: Floats
    """How far each eigenvalue may be from the one that a refit works with."""

    @classmethod
    def of(cls, gram: Floats, magnitude: Floats, offset: Floats, rows: Floats) -> Self:
        """Entry i, j of `gram` was rounded relative to `magnitude[i] * magnitude[j]`."""
        finite = np.all(np.isfinite(gram), axis=(1, 2))
        values, vectors = np.linalg.eigh(np.where(finite[:, None, None], gram, 0.0))
        summed = np.linalg.norm(magnitude, axis=1) * magnitude.max(axis=1)
        # A refit centres with a rounded mean, which leaves a faint extra direction in the data.
        off_centre = (rows * EPSILON * np.linalg.norm(offset, axis=1)) ** 2
        noise = ROUNDING * (summed + values[:, -1]) + off_centre
        return cls(values, vectors, np.where(finite, noise, np.inf)[:, None])

    def gains(self, penalty: Penalty) -> tuple[Floats, Floats]:
        """What each direction is multiplied by; and for each fold, the room for doubt.

        The room is the factor by which eigenvalues could be out, while a refit would still keep
        and drop the same directions. Under 1, we cannot tell what it would do.
        """
        shifted = self.values + penalty.alpha
        if penalty.cutoff is None:
            return 1 / shifted, (shifted / (CLEARANCE * self.noise))[:, 0]
        cutoff = penalty.cutoff * self.values[:, -1:]
        kept = self.values > cutoff
        above = self.values / np.maximum(CLEARANCE * self.noise, 2 * cutoff)
        below = cutoff / (2 * (abs(self.values) + self.noise))
        room = np.where(kept, above, below).min(axis=1) * kept[:, -1]
        return np.where(kept, 1 / shifted, 0.0), room
