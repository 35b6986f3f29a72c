"""Train on the past and test on what follows."""

from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.timeline import Timeline
from tenfold.spec.cv import TimeSeries
from tenfold.spec.problem import TenfoldError


class TimeSeriesSplitter(Splitter[TimeSeries]):
    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline.of(self.data, "/cv/method")

    def _refusal(self, option: str, largest: int) -> TenfoldError:
        stamps = "rows" if self.data.time is None else "distinct timestamps"
        remedy = f"The largest valid value is {largest}."
        if option == "n_splits" and largest < 2:
            remedy = "Use holdout, which needs only 2."
        return TenfoldError(
            "too_few_timestamps",
            f"{option} {getattr(self.cv, option)} leaves none of the {len(self._timeline):,} "
            f"{stamps} for the first fold to train on. {remedy}",
            f"/cv/{option}",
        )

    def _after(self, share: float) -> int:
        """How many timestamps are left to test on, once this share of the rows and the gap pass."""
        trained = int(np.searchsorted(self._timeline.starts, share * len(self.data)))
        return len(self._timeline) - trained - self.cv.gap

    def _count_and_size(self) -> tuple[int, int]:
        """How many folds there are, and how many timestamps each tests on."""
        cv, spare = self.cv, len(self._timeline) - 1
        if cv.min_train_size is not None:
            if cv.gap >= spare:
                raise self._refusal("gap", spare - 1)
            tested = max(1, self._after(cv.min_train_size))
            check_count("n_splits", count := min(cv.n_splits, tested))
            return count, tested // count
        if cv.n_splits > spare:
            raise self._refusal("n_splits", spare)
        size = cv.test_size or len(self._timeline) // (cv.n_splits + 1)
        if cv.n_splits * size > spare:
            raise self._refusal("test_size", spare // cv.n_splits)
        if cv.n_splits * size + cv.gap > spare:
            raise self._refusal("gap", spare - cv.n_splits * size)
        check_count("n_splits", cv.n_splits)
        return cv.n_splits, size

    def _bounds(self) -> Ints:
        cv, end, (count, size) = self.cv, len(self._timeline), self._count_and_size()
        test_starts = np.arange(end - count * size, end, size)
        train_stops = test_starts - cv.gap
        train_starts = np.maximum(train_stops - (cv.max_train_size or end), 0)
        return np.column_stack([train_starts, train_stops, test_starts, test_starts + size])

    def measure(self) -> SplitSize:
        count, size = self._count_and_size()
        untested = self._timeline.starts[-1 - count * size]
        return SplitSize(count, len(self.data) - int(untested))

    def make(self) -> Folds:
        return self._timeline.windows(self._bounds())
