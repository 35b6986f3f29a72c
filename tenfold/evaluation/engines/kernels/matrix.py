"""A kernel matrix on which libsvm takes the very steps that it would take on the features.

It rounds each kernel value to 32 bits, all but the diagonal. Matrix products give values that
differ from its own in the last of 64 bits, so nearly all round the same way. The few that might not
are computed again, one at a time, as libsvm computes them.
"""

from dataclasses import dataclass
from math import exp

import numpy as np
from scipy.linalg.blas import ddot

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.shortcuts.rounding import EPSILON, ROUNDING

KERNELS = ("rbf", "linear")
TILE = 160
"""Rows and columns: a tile and its temporaries stay in the processor's cache."""
MOST_DOUBTFUL_SHARE = 0.01
"""Beyond this, libsvm is quicker by itself."""


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    """0 for the linear kernel."""

    def between(self, rows: "Rows", others: "Rows", rounding: float) -> tuple[Floats, Floats]:
        """Values for all pairs, and their errors if a product of rows has this relative error."""
        values = rows.values @ others.values.T
        error = rounding * (rows.squares.max() + others.squares.max())
        if self.name == "linear":
            return values, np.broadcast_to(error, values.shape)
        values -= rows.squares[:, None] / 2
        values -= others.squares / 2
        values *= 2 * self.gamma
        np.exp(values, out=values)
        return values, values * (np.expm1(self.gamma * error) + ROUNDING)

    def as_libsvm(self, row: Floats, other: Floats) -> float:
        product: float = ddot(row, other)
        if self.name == "linear":
            return product
        return exp(-self.gamma * (ddot(row, row) + ddot(other, other) - 2 * product))


@dataclass(frozen=True, eq=False)
class Rows:
    values: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Floats) -> "Rows":
        return cls(values, np.einsum("ij,ij->i", values, values))

    def tiles(self) -> list[tuple[slice, "Rows"]]:
        spans = (slice(at, at + TILE) for at in range(0, len(self.values), TILE))
        return [(span, Rows(self.values[span], self.squares[span])) for span in spans]


def fill_matrix(matrix: Floats, kernel: Kernel, features: Floats) -> bool:
    """False if too many values are in doubt, as where columns have large offsets."""
    tiles, rounding = Rows.of(features).tiles(), features.shape[1] * EPSILON + ROUNDING
    for count, (down, rows) in enumerate(tiles, start=1):
        for across, others in tiles[:count]:
            values, error = kernel.between(rows, others, rounding)
            low, high = (values - error).astype(np.float32), (values + error).astype(np.float32)
            doubtful = np.flatnonzero((low != high) | np.isinf(high))
            if len(doubtful) > TILE + MOST_DOUBTFUL_SHARE * values.size:
                return False
            for at in doubtful.tolist():
                row, other = divmod(at, values.shape[1])
                values[row, other] = kernel.as_libsvm(rows.values[row], others.values[other])
            matrix[down, across], matrix[across, down] = values, values.T
    is_linear = kernel.name == "linear"
    np.fill_diagonal(matrix, [kernel.as_libsvm(row, row) for row in features] if is_linear else 1)
    return True
