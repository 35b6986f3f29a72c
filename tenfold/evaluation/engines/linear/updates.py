"""Folds that leave out a few rows, as low-rank updates to the whole table's equations.

Taking rows out is Woodbury's identity. The scaler's variances change with the fold too, and with
them the penalty on each column. That is no low-rank change, so we correct each fold's solution by
the residual of its own exact equations until only rounding error is left.

The axes are the fold (f), its test rows (m, n), and the columns with the intercept last (k).
"""

from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.linear.equations import Equations
from tenfold.evaluation.engines.linear.spectrum import Penalty
from tenfold.evaluation.engines.linear.table import ONE
from tenfold.evaluation.engines.shortcuts.blocks import Side
from tenfold.evaluation.engines.shortcuts.certainty import values_are_sure

MOST_ROWS = 12
MOST_ROUNDS = 24
LEAST_SLACK = 1e-3
"""Slack is one less the leverage of a fold's test rows. Dividing by it magnifies every error."""
STRAGGLERS = 0.002
"""The share of slow folds that are left to the next route, not to hold up the others."""


class Whole:
    """The whole table's equations, with the intercept as one more unknown."""

    def __init__(self, equations: Equations) -> None:
        self.equations, weight = equations, equations.weight.item()
        self.gram = _with_corner(equations.products[0, :-1, :-1], weight)
        self.vectors = _with_corner(equations.spectrum.vectors[0], 1.0)
        self.wanted = np.append(equations.products[0, -1, :-1], 0.0)
        self.magnitude = np.append(equations.magnitude[0, :-1], np.sqrt(weight))


class Removal:
    """Each fold's test rows in the whole table's units, padded with rows of no weight."""

    def __init__(self, whole: Whole, test: Side, stretch: Floats) -> None:
        """`stretch`: each fold's variances over the whole table's; 1 for unscaled columns."""
        self.whole, self.test, self.stretch = whole, test, stretch
        self.least_stretch, self.most_stretch = stretch.min(axis=1), stretch.max(axis=1)
        equations, table = whole.equations, whole.equations.table
        places = np.arange(min(test.sizes.max(), MOST_ROWS))
        held = places < test.sizes[:, None]
        rows = test.rows[test.offsets[:-1, None] + places * held]
        values = (table.terms(rows.ravel())[:ONE].T - equations.centre) * equations.units
        self.features = np.ascontiguousarray(values).reshape(*rows.shape, -1)
        self.target = self.features[..., -1].copy()
        self.features[..., -1] = table.has_intercept
        self.weight = held * (1.0 if table.weight is None else table.weight[rows])

    def predict(self, penalty: Penalty) -> tuple[Floats, Bools]:
        """Predictions for the test rows, and the folds that are sure."""
        test, equations, update = self.test, self.whole.equations, _Update(self, penalty)
        slopes, error = update.solve()
        fitted = np.einsum("fmk,fk->fm", self.features, slopes)
        own = (test.owners, np.minimum(test.places, MOST_ROWS - 1))
        spread, table = equations.target_spread * np.sqrt(update.slack), equations.table
        sure = values_are_sure(test, error, (fitted - self.target)[own], spread, table.weight)
        return fitted[own] + equations.centre[0, -1] + table.origin[-1], sure & update.is_sound


class _Update:
    """For one penalty."""

    def __init__(self, removal: Removal, penalty: Penalty) -> None:
        self._removal, self._whole, self._alpha = removal, removal.whole, penalty.alpha
        spectrum, features = removal.whole.equations.spectrum, removal.features
        gains, self._room = spectrum.gains(penalty)
        self._dropped = spectrum.vectors[0][:, gains[0] == 0]
        self._gains = np.append(gains, 1 / self._whole.gram[-1, -1])
        self._solved = self._divided(features.reshape(-1, len(self._gains))).reshape(features.shape)

        hat = np.einsum("fmk,fnk->fmn", self._solved, features)
        weights = np.sqrt(removal.weight[:, :, None] * removal.weight[:, None])
        self.slack = 1 - np.sqrt(np.einsum("fmn->f", (hat * weights) ** 2))
        self._leverage = np.einsum("fmm->f", hat) / self.slack
        usable = self.slack[:, None, None] > LEAST_SLACK
        rest = np.eye(hat.shape[1]) - np.where(usable, hat * weights, 0.0)
        self._relief = (1 / rest if hat.shape[1] == 1 else np.linalg.inv(rest)) * weights

    @cached_property
    def is_sound(self) -> Bools:
        """Whether each round halves a fold's error, and its refit keeps the same directions."""
        least, most = self._removal.least_stretch, self._removal.most_stretch
        smallest = max(self._whole.equations.spectrum.values[0, 0], 0.0) * self.slack + self._alpha
        sound: Bools = self._alpha * np.maximum(most - 1, 1 - least) <= smallest / 2
        sound &= self._room * self.slack * least > most
        sound &= (self.slack > LEAST_SLACK) & (self._removal.test.sizes <= MOST_ROWS)
        return sound

    def solve(self) -> tuple[Floats, Floats]:
        """Each fold's coefficients, and a first-order bound on the error of its predictions."""
        whole, solved = self._whole, self._solved
        exposure = np.sqrt(np.einsum("fm->f", solved**2 @ whole.magnitude**2)) / self.slack
        slopes = np.tile(self._divided(whole.wanted), (len(solved), 1))
        settled = whole.equations.rounding(slopes[None, :1, :-1])[0][0] * exposure
        for _ in range(MOST_ROUNDS):
            residual = self._residual(slopes)
            pull = np.einsum("fmn,fn->fm", self._relief, np.einsum("fmk,fk->fm", solved, residual))
            step = self._divided(residual) + np.einsum("fm,fmk->fk", pull, solved)
            slopes += step
            moved = np.sqrt(abs(np.einsum("fk,fk->f", residual, step)) * self._leverage)
            if np.mean(self.is_sound & (moved > settled)) <= STRAGGLERS:
                break
        in_equations, in_refit = whole.equations.rounding(slopes[None, :, :-1])
        return slopes, moved + in_equations[0] * exposure + in_refit[0] + self._tilt(slopes)

    def _divided(self, lines: Floats) -> Floats:
        """By the whole table's penalised equations."""
        return (lines @ self._whole.vectors * self._gains) @ self._whole.vectors.T

    def _residual(self, slopes: Floats) -> Floats:
        removal = self._removal
        missed = removal.target - np.einsum("fmk,fk->fm", removal.features, slopes)
        residual: Floats = self._whole.wanted - slopes @ self._whole.gram
        residual[:, :-1] -= self._alpha * removal.stretch * slopes[:, :-1]
        residual -= np.einsum("fm,fmk->fk", missed * removal.weight, removal.features)
        return residual

    def _tilt(self, slopes: Floats) -> Floats | float:
        """Dropped directions differ between folds, unless the data is truly flat along them."""
        if not self._dropped.size:
            return 0.0
        along = np.linalg.norm(self._removal.features[..., :-1] @ self._dropped, axis=(1, 2))
        wanted = np.linalg.norm(self._whole.wanted[:-1] @ self._dropped)
        tilt: Floats = along * np.linalg.norm(slopes[:, :-1], axis=1)
        tilt += wanted * np.linalg.norm(self._solved[..., :-1], axis=(1, 2))
        tilt /= self.slack
        return tilt


def _with_corner(matrix: Floats, corner: float) -> Floats:
    larger = np.zeros((len(matrix) + 1,) * 2)
    larger[:-1, :-1], larger[-1, -1] = matrix, corner
    return larger
