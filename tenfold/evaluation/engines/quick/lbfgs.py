"""SciPy's L-BFGS-B one evaluation at a time: with little overhead, and many runs side by side.

`scipy.optimize.minimize` drives the same private routine, and a test holds this to it.
"""

from functools import cache
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Floats

# The settings are those that LogisticRegression gives.
_CORRECTIONS, _LINE_SEARCH_STEPS, _LEAST_FALL_IN_EPSILONS = 10, 50, 64.0
_MOST_EVALUATIONS = 15_000
_NEW_ITERATION, _WANTS_EVALUATION, _CONVERGED, _STOPPED = 1, 3, 4, 5
_OUT_OF_EVALUATIONS, _OUT_OF_ITERATIONS = 502, 504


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
        self._evaluations = -1
        self.advance(0.0, np.zeros(size))

    @property
    def is_running(self) -> bool:
        return bool(self._task[0] == _WANTS_EVALUATION)

    @property
    def has_converged(self) -> bool:
        return bool(self._task[0] == _CONVERGED)

    def advance(self, loss: float, gradient: Floats) -> None:
        problem = self.point, *self._no_bounds, loss, gradient.copy()
        self._evaluations += 1
        while True:
            self._step(_CORRECTIONS, *problem, _LEAST_FALL_IN_EPSILONS, self.tol, *self._state)
            if self._task[0] != _NEW_ITERATION:
                return
            self.iterations += 1
            if self.iterations >= self._max_iter:
                self._task[:] = _STOPPED, _OUT_OF_ITERATIONS
            elif self._evaluations > _MOST_EVALUATIONS:
                self._task[:] = _STOPPED, _OUT_OF_EVALUATIONS

    def result(self) -> Any:
        """How it ended, as `scipy.optimize.minimize` would say."""
        from scipy.optimize import OptimizeResult
        from scipy.optimize._lbfgsb_py import status_messages, task_messages

        kind, reason = self._task
        status = {_CONVERGED: 0, _STOPPED: 1}.get(int(kind), 2)
        message = f"{status_messages[kind]}: {task_messages[reason]}"
        return OptimizeResult(nit=self.iterations, status=status, message=message)


@cache
def is_usable() -> bool:
    """SciPy's version has no upper limit, and a later one may call its routine in another way."""
    try:
        run = Minimizer(1, 1.0, 1)
        run.advance(0.0, np.zeros(1))
        return bool(run.result().status == 0)
    except (ImportError, KeyError, TypeError, ValueError):
        return False
