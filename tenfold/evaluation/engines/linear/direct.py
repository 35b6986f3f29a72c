"""Solves each fold's own normal equations, for all penalties from one factorisation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.linear.equations import Equations
from tenfold.evaluation.engines.linear.spectrum import Penalty
from tenfold.evaluation.engines.linear.table import ONE
from tenfold.evaluation.engines.shortcuts.blocks import Side
from tenfold.evaluation.engines.shortcuts.certainty import values_are_sure

ROUNDS = 4
"""The eigenvalues of unscaled columns are rough, but each round leaves under 1% of the error."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The axes are the fold, the penalty, and the column or the eigenvector."""

    equations: Equations
    gains: Floats
    slopes: Floats
    last_step: Floats
    sure: Bools

    def predict(self, side: Side, products: Floats) -> tuple[Floats, Bools]:
        """A line of predictions for each penalty; and for each, the folds that are sure."""
        equations, table = self.equations, self.equations.table
        predicted = table.predict(side, equations.coefficients(self.slopes))
        error, residuals = (
            self._error(equations.reach(products)[..., None]),
            predicted - table.y[side.rows],
        )
        sure = values_are_sure(side, error.T, residuals, equations.target_spread, table.weight)
        return predicted, sure & self.sure.T

    def _error(self, reach: Floats) -> Floats:
        """A first-order bound on the error of a typical prediction."""
        equations, spectrum = self.equations, self.equations.spectrum

        def over_rows(along_vectors: Floats) -> Floats:
            return np.sqrt(along_vectors**2 @ reach)[..., 0]

        in_equations, in_refit = equations.rounding(self.slopes)
        exposure = np.sqrt(equations.magnitude[:, None, :-1] ** 2 @ spectrum.vectors**2)
        of_mean = np.sqrt(equations.summed[-1, :, ONE, ONE:]) / equations.weight
        error: Floats = in_equations * (over_rows(exposure * self.gains) + of_mean)
        error += in_refit + over_rows(self.last_step)
        if (dropped := self.gains == 0).any():
            # Which of the equally good solutions is shortest depends on the dropped directions.
            wanted = equations.products[:, -1:, :-1] @ spectrum.vectors
            tilt = np.linalg.norm(wanted * self.gains**2, axis=2) * over_rows(dropped * 1.0)
            tilt += np.linalg.norm(wanted * dropped, axis=2) * over_rows(self.gains**2)
            error += spectrum.noise * tilt
        return error


def solve(equations: Equations, penalties: Sequence[Penalty]) -> Solution:
    spectrum, products = equations.spectrum, equations.products
    gains, room = (np.stack(each, 1) for each in zip(*map(spectrum.gains, penalties), strict=True))
    alphas = np.array([[penalty.alpha] for penalty in penalties])
    gram, wanted = np.ascontiguousarray(products[:, :-1, :-1]), products[:, -1:, :-1]
    slopes = np.zeros_like(gains)
    for _ in range(ROUNDS):
        step = (wanted - slopes @ gram - alphas * slopes) @ spectrum.vectors * gains
        slopes += step @ spectrum.vectors.transpose(0, 2, 1)
    return Solution(equations, gains, slopes, step, (room > 1) & equations.scaling.sure[:, None])
