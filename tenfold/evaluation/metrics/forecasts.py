"""The past of each series: the naive forecast, and errors scaled by it."""

from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.metrics.base import cached_per_row, row_mean
from tenfold.evaluation.metrics.held_out import GroundTruth, HeldOut, weighted_quantile
from tenfold.evaluation.metrics.regression import absolute_error


class SeriesHistory:
    """Each series' mean target at each of its times. A pair of the two is a point."""

    def __init__(self, data: Data) -> None:
        # Without a time column, time_series takes the order of the rows for time.
        self.time, rows_at = without_gaps(data.rows if data.time is None else data.time)
        self._overall = np.bincount(self.time, data.y) / rows_at
        times = len(rows_at)
        if data.series is None:
            self._first_key = np.zeros(len(data), dtype=np.int64)
            self._keys, self._values = np.arange(times), self._overall
        else:
            self._first_key = data.series * times
            self._keys, point = np.unique(self._first_key + self.time, return_inverse=True)
            self._values = np.bincount(point, data.y) / np.bincount(point)
        self.has_one_row_a_point = len(self._keys) == len(data)

    @classmethod
    def of(cls, data: Data) -> Self:
        if cls not in data.memo:
            data.memo[cls] = cls(data)
        history: Self = data.memo[cls]
        return history

    def _points(self, rows: Ints, start: Ints | int, stop: Ints) -> tuple[Ints, Ints]:
        """The first and last points of each row's series, from time `start` to before `stop`."""
        key = self._first_key[rows]
        return self._keys.searchsorted(key + start), self._keys.searchsorted(key + stop) - 1

    def last_value(self, rows: Ints, start: Ints, stop: Ints) -> Floats:
        """Of each row's series in this span. One with none takes the last mean of all series."""
        first, last = self._points(rows, start, stop)
        return np.where(last >= first, self._values[last], self._overall[stop - 1])

    def mean_step(self, rows: Ints, stop: Ints) -> Floats:
        """How far each row's series moved from one point to the next, before time `stop`.

        A series that has not yet moved takes the mean step of all series.
        """
        series, time = np.divmod(self._keys, len(self._overall))
        follows = np.r_[False, series[1:] == series[:-1]]
        steps = np.abs(np.diff(self._values, prepend=0.0)) * follows
        moved = steps.cumsum(dtype=np.longdouble)  # Series may differ greatly in size.
        first, last = self._points(rows, 0, stop)
        own = (moved[last] - moved[first]).astype(np.float64) / np.maximum(last - first, 1)
        total, count = (np.bincount(time + 1, each).cumsum() for each in (steps, follows))
        return np.asarray(np.where((last > first) & (own > 0), own, total[stop] / count[stop]))


def _scale(truth: GroundTruth) -> Floats:
    """From the times before each row's own fold, however the rows have been regrouped since."""
    if truth.source is not None:
        source, at = truth.source
        return np.asarray(_scale(source)[at])
    if truth.scale is None:
        history = SeriesHistory.of(truth.data)
        starts = np.minimum.reduceat(history.time[truth.rows], truth.offsets[:-1])
        with np.errstate(all="ignore"):
            truth.scale = history.mean_step(truth.rows, starts.repeat(truth.sizes))
    return truth.scale


@cached_per_row
def _scaled_error(held_out: HeldOut) -> Floats:
    return absolute_error(held_out) / _scale(held_out.truth)


def _scaled_median(truth: GroundTruth) -> float:
    weight = 1.0 if truth.weight is None else truth.weight
    return weighted_quantile(truth.actual, weight / _scale(truth))


MASE = row_mean(
    _scaled_error,
    task="regression",
    description="Mean absolute error, over the series' mean step before the test fold",
    greater_is_better=False,
    low=0.0,
    needs_time=True,
    best_constant=_scaled_median,
    undefined_when="the target never changes before a test fold, or a prediction is not finite",
)
