"""Folds that leave out a few rows, as low-rank updates to the whole table's equations.

Taking rows out is Woodbury's identity. The scaler's variances change with the fold too, and with
them the penalty on each column. That is no low-rank change, so we correct each fold's solution by
the residual of its own exact equations until only rounding error is left.

The axes are the fold (f), its test rows (m, n), and the columns with the intercept last (k).
"""

from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.linear.augmented import ONE
from tenfold.evaluation.engines.linear.equations import NormalEquations, Penalty
from tenfold.evaluation.engines.shortcuts.blocks import FoldRows
from tenfold.evaluation.engines.shortcuts.rounding import reliable_values

MOST_ROWS = 12
MOST_ROUNDS = 24
LEAST_SLACK = 1e-3
"""Slack is one less the leverage of a fold's test rows. Dividing by it magnifies every error."""
UNCONVERGED_SHARE = 0.002
"""The share of slow folds that are left to the next strategy, not to hold up the others."""


class FullEquations:
    """The whole table's equations, with the intercept as one more unknown."""

    def __init__(self, equations: NormalEquations) -> None:
        self.equations, weight = equations, equations.weight.item()
        self.gram = _with_corner(equations.products[0, :-1, :-1], weight)
        self.vectors = _with_corner(equations.spectrum.vectors[0], 1.0)
        self.rhs = np.append(equations.products[0, -1, :-1], 0.0)
        self.magnitude = np.append(equations.magnitude[0, :-1], np.sqrt(weight))


class HeldOutRows:
    """Each fold's test rows in the whole table's units, padded with rows of no weight."""

    def __init__(self, full: FullEquations, test: FoldRows, variance_ratio: Floats) -> None:
        """`variance_ratio`: each fold's over the whole table's; 1 for unscaled columns."""
        self.full, self.test, self.variance_ratio = full, test, variance_ratio
        self.least_ratio, self.most_ratio = variance_ratio.min(axis=1), variance_ratio.max(axis=1)
        equations, table = full.equations, full.equations.table
        positions = np.arange(min(test.sizes.max(), MOST_ROWS))
        held = positions < test.sizes[:, None]
        rows = test.rows[test.offsets[:-1, None] + positions * held]
        values = (table.terms(rows.ravel())[:ONE].T - equations.centre) * equations.units
        self.features = np.ascontiguousarray(values).reshape(*rows.shape, -1)
        self.target = self.features[..., -1].copy()
        self.features[..., -1] = table.has_intercept
        self.weight = held * (1.0 if table.weight is None else table.weight[rows])

    def predict(self, penalty: Penalty) -> tuple[Floats, Bools]:
        """Predictions for the test rows, and the folds that are reliable."""
        test, equations, update = self.test, self.full.equations, _Update(self, penalty)
        slopes, error = update.solve()
        fitted = np.einsum("fmk,fk->fm", self.features, slopes)
        own = (test.fold_of, np.minimum(test.positions, MOST_ROWS - 1))
        spread, table = equations.target_spread * np.sqrt(update.slack), equations.table
        reliable = reliable_values(test, error, (fitted - self.target)[own], spread, table.weight)
        return fitted[own] + equations.centre[0, -1] + table.origin[-1], reliable & update.is_stable


class _Update:
    """Each fold's solution for one penalty."""

    def __init__(self, held_out: HeldOutRows, penalty: Penalty) -> None:
        self._held_out, self._full, self._alpha = held_out, held_out.full, penalty.alpha
        spectrum, features = held_out.full.equations.spectrum, held_out.features
        inverses, self._margin = spectrum.inverses(penalty)
        self._dropped = spectrum.vectors[0][:, inverses[0] == 0]
        self._inverses = np.append(inverses, 1 / self._full.gram[-1, -1])
        rows = features.reshape(-1, len(self._inverses))
        self._solved = self._solve_full(rows).reshape(features.shape)

        hat = np.einsum("fmk,fnk->fmn", self._solved, features)
        weights = np.sqrt(held_out.weight[:, :, None] * held_out.weight[:, None])
        self.slack = 1 - np.sqrt(np.einsum("fmn->f", (hat * weights) ** 2))
        self._leverage = np.einsum("fmm->f", hat) / self.slack
        usable = self.slack[:, None, None] > LEAST_SLACK
        rest = np.eye(hat.shape[1]) - np.where(usable, hat * weights, 0.0)
        self._woodbury = (1 / rest if hat.shape[1] == 1 else np.linalg.inv(rest)) * weights

    @cached_property
    def is_stable(self) -> Bools:
        """Whether each round halves a fold's error, and its refit keeps the same directions."""
        least, most = self._held_out.least_ratio, self._held_out.most_ratio
        smallest = max(self._full.equations.spectrum.values[0, 0], 0.0) * self.slack + self._alpha
        stable: Bools = self._alpha * np.maximum(most - 1, 1 - least) <= smallest / 2
        stable &= self._margin * self.slack * least > most
        stable &= (self.slack > LEAST_SLACK) & (self._held_out.test.sizes <= MOST_ROWS)
        return stable

    def solve(self) -> tuple[Floats, Floats]:
        """Each fold's coefficients, and a first-order bound on the error of its predictions."""
        full, solved = self._full, self._solved
        sensitivity = np.sqrt(np.einsum("fm->f", solved**2 @ full.magnitude**2)) / self.slack
        slopes = np.tile(self._solve_full(full.rhs), (len(solved), 1))
        tolerance = full.equations.rounding(slopes[None, :1, :-1])[0][0] * sensitivity
        for _ in range(MOST_ROUNDS):
            residual = self._residual(slopes)
            projected = np.einsum("fmk,fk->fm", solved, residual)
            correction = np.einsum("fmn,fn->fm", self._woodbury, projected)
            step = self._solve_full(residual) + np.einsum("fm,fmk->fk", correction, solved)
            slopes += step
            moved = np.sqrt(abs(np.einsum("fk,fk->f", residual, step)) * self._leverage)
            if np.mean(self.is_stable & (moved > tolerance)) <= UNCONVERGED_SHARE:
                break
        in_equations, in_refit = full.equations.rounding(slopes[None, :, :-1])
        error = moved + in_equations[0] * sensitivity + in_refit[0]
        return slopes, error + self._null_space_error(slopes)

    def _solve_full(self, rhs: Floats) -> Floats:
        """Solve the whole table's penalised equations for each right-hand side."""
        return (rhs @ self._full.vectors * self._inverses) @ self._full.vectors.T

    def _residual(self, slopes: Floats) -> Floats:
        held_out = self._held_out
        missed = held_out.target - np.einsum("fmk,fk->fm", held_out.features, slopes)
        residual: Floats = self._full.rhs - slopes @ self._full.gram
        residual[:, :-1] -= self._alpha * held_out.variance_ratio * slopes[:, :-1]
        residual -= np.einsum("fm,fmk->fk", missed * held_out.weight, held_out.features)
        return residual

    def _null_space_error(self, slopes: Floats) -> Floats | float:
        """Dropped directions differ between folds, unless the data is truly flat along them."""
        if not self._dropped.size:
            return 0.0
        along = np.linalg.norm(self._held_out.features[..., :-1] @ self._dropped, axis=(1, 2))
        rhs = np.linalg.norm(self._full.rhs[:-1] @ self._dropped)
        null_error: Floats = along * np.linalg.norm(slopes[:, :-1], axis=1)
        null_error += rhs * np.linalg.norm(self._solved[..., :-1], axis=(1, 2))
        null_error /= self.slack
        return null_error


def _with_corner(matrix: Floats, corner: float) -> Floats:
    larger = np.zeros((len(matrix) + 1,) * 2)
    larger[:-1, :-1], larger[-1, -1] = matrix, corner
    return larger
