"""Folds that leave out a few rows, as low-rank updates to the whole table's equations.

Taking rows out is Woodbury's identity. The scaler's variances change with the fold too, and with
them the penalty on each column. That is no low-rank change, so we correct each fold's solution by
the residual of its own exact equations until only rounding error is left.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from tenfold.evaluation.arrays import Bools, Floats
from tenfold.evaluation.engines.linear.equations import Equations
from tenfold.evaluation.engines.linear.spectrum import Penalty
from tenfold.evaluation.engines.linear.table import ONE
from tenfold.evaluation.engines.shortcuts.blocks import Side
from tenfold.evaluation.engines.shortcuts.certainty import values_are_sure

MOST_ROWS = 12
MOST_ROUNDS = 24
LEAST_SLACK = 1e-3
"""One less the leverage of a fold's test rows. Dividing by it magnifies every error."""
STRAGGLERS = 0.002
"""The share of slow folds that are left to the next route, not to hold up the others."""


@dataclass(frozen=True, eq=False)
class Removal:
    """Each fold's test rows, padded with rows of no weight, in the whole table's units."""

    whole: Equations
    test: Side
    stretch: Floats
    """Each fold's variances over the whole table's, for the columns that are scaled; else 1."""

    @cached_property
    def _held(self) -> Bools:
        return np.arange(min(self.test.sizes.max(), MOST_ROWS)) < self.test.sizes[:, None]

    @cached_property
    def _rows(self) -> tuple[Floats, Floats, Floats]:
        """Features, with the intercept's last; targets; and the roots of the weights."""
        table, held = self.whole.table, self._held
        rows = self.test.rows[self.test.offsets[:-1, None] + np.arange(held.shape[1]) * held]
        terms = table.terms(rows.ravel())[:ONE].T
        values = np.ascontiguousarray((terms - self.whole.centre) * self.whole.units)
        values = values.reshape(*held.shape, -1)
        target = values[..., -1].copy()
        values[..., -1] = table.has_intercept
        return values, target, np.sqrt(held * (1.0 if table.weight is None else table.weight[rows]))

    def predict(self, penalty: Penalty) -> tuple[Floats, Bools]:
        """Predictions for the test rows, and the folds that are sure."""
        whole, (features, target, _) = self.whole, self._rows
        gains, room = whole.spectrum.gains(penalty)
        vectors = whole.spectrum.vectors[0]
        inverse = block_diag((vectors * gains) @ vectors.T, 1 / whole.weight)
        solved = (features.reshape(-1, len(inverse)) @ inverse).reshape(features.shape)
        relief, slack = self._relief(solved)
        magnitude = np.append(whole.magnitude[0, :-1], np.sqrt(whole.weight))
        exposure = np.sqrt((solved**2 @ magnitude**2).max(axis=1)) / slack
        leverage = np.einsum("fmk,fmk->fm", solved, features).max(axis=1) / slack

        least, most = self._stretch_range
        smallest = penalty.alpha + max(whole.spectrum.values[0, 0], 0.0) * slack
        contracts = penalty.alpha * np.maximum(most - 1, 1 - least) <= smallest / 2
        sure = contracts & (slack > LEAST_SLACK) & (room * slack * least > most)
        sure &= self.test.sizes <= MOST_ROWS

        slopes = np.tile(self._wanted @ inverse, (len(features), 1))
        rounding = whole.rounding(slopes[None, :1, :-1])[0][0] * exposure
        alphas = np.column_stack([penalty.alpha * self.stretch, np.zeros(len(features))])
        for _ in range(MOST_ROUNDS):
            residual = self._residual(slopes, alphas)
            pull = np.einsum("fmn,fn->fm", relief, np.einsum("fmk,fk->fm", solved, residual))
            step = residual @ inverse + np.einsum("fm,fmk->fk", pull, solved)
            slopes += step
            moved = np.sqrt(abs(np.einsum("fk,fk->f", residual, step)) * leverage)
            if np.mean(sure & (moved > rounding)) <= STRAGGLERS:
                break

        in_equations, in_refit = (each[0] for each in whole.rounding(slopes[None, :, :-1]))
        error = moved + in_equations * exposure + in_refit
        if (gains == 0).any():
            error += self._tilt(vectors[:, gains[0] == 0], slopes, solved) / slack
        fitted = np.einsum("fmk,fk->fm", features, slopes)
        missed = (abs(fitted - target) * self._held).sum(axis=1) / self.test.sizes
        sure &= values_are_sure(error, missed, whole.target_spread * np.sqrt(slack))
        own = fitted[self.test.owners, np.minimum(self.test.places, MOST_ROWS - 1)]
        return own + whole.centre[0, -1] + whole.table.origin[-1], sure

    @cached_property
    def _stretch_range(self) -> tuple[Floats, Floats]:
        return self.stretch.min(axis=1), self.stretch.max(axis=1)

    @cached_property
    def _wanted(self) -> Floats:
        return np.append(self.whole.products[0, -1, :-1], 0.0)

    @cached_property
    def _gram(self) -> Floats:
        gram: Floats = block_diag(self.whole.products[0, :-1, :-1], self.whole.weight)
        return gram

    def _relief(self, solved: Floats) -> tuple[Floats, Floats]:
        """The middle factor of Woodbury's identity, and a lower bound on each fold's slack."""
        features, _, roots = self._rows
        weights = roots[:, :, None] * roots[:, None]
        hat = np.einsum("fmk,fnk->fmn", solved, features) * weights
        slack = 1 - np.sqrt(np.einsum("fmn,fmn->f", hat, hat))
        rest = np.eye(hat.shape[1]) - np.where(slack[:, None, None] > LEAST_SLACK, hat, 0.0)
        return (1 / rest if hat.shape[1] == 1 else np.linalg.inv(rest)) * weights, slack

    def _residual(self, slopes: Floats, alphas: Floats) -> Floats:
        features, target, roots = self._rows
        missed = (target - np.einsum("fmk,fk->fm", features, slopes)) * roots**2
        residual: Floats = self._wanted - slopes @ self._gram
        residual -= alphas * slopes
        residual -= np.einsum("fm,fmk->fk", missed, features)
        return residual

    def _tilt(self, dropped: Floats, slopes: Floats, solved: Floats) -> Floats:
        """Dropped directions differ between folds, unless the data is truly flat along them."""
        along = np.linalg.norm(self._rows[0][..., :-1] @ dropped, axis=2).max(axis=1)
        wanted = np.linalg.norm(self._wanted[:-1] @ dropped)
        tilt: Floats = along * np.linalg.norm(slopes[:, :-1], axis=1)
        return tilt + wanted * np.linalg.norm(solved[..., :-1], axis=2).max(axis=1)
