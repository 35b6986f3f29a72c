"""Train on the past and test on what follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.layouts import Compact, compact
from tenfold.spec.cv import TimeSeries
from tenfold.spec.problem import TenfoldError


@dataclass(eq=False)
class Windows(Folds):
    """Folds that are slices of one order of the rows."""

    order: Compact
    bounds: Ints
    """For each fold, where in `order` its training rows start and stop, and then its test rows."""

    def __post_init__(self) -> None:
        self.count, self.n_rows = len(self.bounds), len(self.order)
        used = self.bounds[:, 1::2] - self.bounds[:, ::2]
        self.trains_on_rest = bool((used.sum(axis=1) == self.n_rows).all())

    def split(self, fold: int) -> tuple[Ints, Ints]:
        train, test = (self.order[start:stop] for start, stop in self.bounds[fold].reshape(2, 2))
        return train.astype(np.int64), test.astype(np.int64)

    def tests(self, folds: Ints) -> tuple[Ints, Ints]:
        at, offsets = gather_segments(self.bounds.ravel(), 4 * folds + 2)
        return self.order[at].astype(np.int64), offsets

    def train_sizes(self, folds: Ints) -> Ints:
        return np.diff(self.bounds[folds, :2]).ravel()


@dataclass(frozen=True, eq=False)
class Timeline:
    """The rows in time order."""

    stamps: Ints
    """Each row's timestamp, counted from 0. Without a time column, the dataset's order is time."""
    starts: Ints
    """How many rows come before each timestamp, and then how many there are."""

    @classmethod
    def of(cls, data: Data, pointer: str) -> Self:
        if data.group is not None:
            raise TenfoldError(
                "groups_split_by_time",
                "A split by time cannot also keep each group on one side. Choose: to score the "
                "future of known groups, remove dataset.group; to score unseen groups, remove "
                "dataset.time and use a method such as kfold.",
                pointer,
            )
        stamps, sizes = without_gaps(data.rows if data.time is None else data.time)
        if len(sizes) < 2:
            raise TenfoldError(
                "too_few_timestamps",
                "Every row has the same timestamp, so none is later than another. "
                "Name another column as dataset.time, or remove it.",
                "/dataset/time",
            )
        return cls(stamps, offsets_of(sizes))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def windows(self, bounds: Ints) -> Windows:
        """Folds from bounds that count timestamps."""
        return Windows(compact(np.argsort(self.stamps, kind="stable")), self.starts[bounds])

    def latest(self, n_rows: int) -> Windows:
        """Test on the latest rows and any that tie with them. The first timestamp always trains."""
        cut = max(1, int(np.searchsorted(self.starts, len(self.stamps) - n_rows, "right")) - 1)
        return self.windows(np.array([[0, cut, cut, len(self)]]))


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
