"""SciPy's L-BFGS-B one evaluation at a time, so that many fits can share a pass over the rows.

`scipy.optimize.minimize` drives the same private routine, and a test holds this to it.
"""

import numpy as np

from tenfold.evaluation.core.arrays import Floats

# The settings are those that LogisticRegression gives.
_CORRECTIONS, _LINE_SEARCH_STEPS, _LEAST_FALL_IN_EPSILONS = 10, 50, 64.0
_NEW_ITERATION, _WANTS_EVALUATION, _CONVERGED = 1, 3, 4


class Minimizer:
    """Starts from zero. While it `is_running`, it waits for the loss and gradient at `point`."""

    def __init__(self, size: int, tol: float, max_iter: int) -> None:
        from scipy.optimize._lbfgsb import setulb

        self.point, self.tol, self.iterations = np.zeros(size), tol, 0
        self._step, self._max_iter, self._task = setulb, max_iter, np.zeros(2, np.int32)
        self._no_bounds = np.zeros(size), np.zeros(size), np.zeros(size, np.int32)
        self._state = (
            np.zeros((2 * _CORRECTIONS + 5) * size + (11 * _CORRECTIONS + 8) * _CORRECTIONS),
            np.zeros(3 * size, np.int32),
            self._task,
            *(np.zeros(4, np.int32), np.zeros(44, np.int32), np.zeros(29)),
            _LINE_SEARCH_STEPS,
            np.zeros(2, np.int32),
        )
        self.advance(0.0, np.zeros(size))

    @property
    def is_running(self) -> bool:
        return bool(self._task[0] == _WANTS_EVALUATION)

    @property
    def has_converged(self) -> bool:
        return bool(self._task[0] == _CONVERGED)

    def advance(self, loss: float, gradient: Floats) -> None:
        problem = self.point, *self._no_bounds, loss, gradient.copy()
        while True:
            self._step(_CORRECTIONS, *problem, _LEAST_FALL_IN_EPSILONS, self.tol, *self._state)
            if self._task[0] != _NEW_ITERATION:
                return
            self.iterations += 1
            if self.iterations >= self._max_iter:
                return
