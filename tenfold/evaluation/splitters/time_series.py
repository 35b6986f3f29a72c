"""Train on the past and test on what follows."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Ints, gather_segments, offsets_of, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.core.folds import Folds
from tenfold.evaluation.splitters.base import SplitSize, Splitter, check_count
from tenfold.evaluation.splitters.durations import Edge
from tenfold.evaluation.splitters.layouts import Compact, compact
from tenfold.spec.cv import TimeSeries
from tenfold.spec.problem import TenfoldError

SIZES = ("test_size", "step", "gap", "max_train_size")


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

    @cached_property
    def _dates(self) -> NDArray[np.datetime64] | None:
        """Each timestamp's date, if any size is a duration."""
        data, cv = self.data, self.cv
        durations = [option for option in SIZES if isinstance(getattr(cv, option), str)]
        if not durations:
            return None
        if data.time is None or data.dates is None:
            raise TenfoldError(
                "duration_needs_dates",
                f"{durations[0]} {getattr(cv, durations[0])} is a duration, which needs dates in "
                "dataset.time. Name a column of dates, or give a count of timestamps.",
                f"/cv/{durations[0]}",
            )
        return data.dates[np.flatnonzero(np.bincount(data.time))]

    def _trained_before(self, stamp: int) -> int:
        """How many timestamps are left to train on, if the test starts at this one."""
        if self._dates is None:
            return stamp - int(self.cv.gap)
        return Edge(self._dates, stamp - 1).back(self.cv.gap).passed()

    def _count_and_size(self) -> tuple[int, int | str]:
        """How many folds there are, and how much each tests on."""
        cv, end = self.cv, len(self._timeline)
        if cv.min_train_size is not None:
            if isinstance(cv.gap, int) and cv.gap >= end - 1:
                raise self._refusal("gap", end - 2)
            trained = int(
                np.searchsorted(self._timeline.starts, cv.min_train_size * len(self.data))
            )
            tested = max(1, end - bisect_left(range(end), trained, key=self._trained_before))
            count = min(cv.n_splits, tested)
            return count, tested // count
        if cv.n_splits >= end:
            raise self._refusal("n_splits", end - 1)
        return cv.n_splits, cv.test_size or cv.step or end // (cv.n_splits + 1)

    def _counted_bounds(self, count: int, size: int) -> Ints:
        cv, end = self.cv, len(self._timeline)
        step, gap = int(cv.step or size), int(cv.gap)
        spare = end - 1 - size - (count - 1) * step
        if spare < 0 and step == size:
            raise self._refusal("test_size" if cv.test_size else "step", (end - 1) // count)
        if spare < 0 and size <= end - count:
            raise self._refusal("step", (end - 1 - size) // (count - 1))
        if spare < 0:
            raise self._refusal("test_size", end - count)
        if gap > spare:
            raise self._refusal("gap", spare)
        test_starts = end - size - step * np.arange(count)[::-1]
        train_starts = np.maximum(test_starts - gap - int(cv.max_train_size or end), 0)
        return np.column_stack([train_starts, test_starts - gap, test_starts, test_starts + size])

    def _dated_bounds(self, dates: NDArray[np.datetime64], count: int, size: int | str) -> Ints:
        cv, end = self.cv, Edge(dates, len(dates) - 1)
        bounds: list[list[int]] = []
        for _ in range(count):
            test = end.back(size)
            train = test.back(cv.gap)
            edges = train.back(cv.max_train_size or len(dates)), train, test, end
            fold = [edge.passed() for edge in edges]
            if fault := _fault_of(fold, bounds[-1] if bounds else None):
                span = " to ".join(np.datetime_as_string(dates[[0, -1]], "auto"))
                option, words = fault
                detail = (
                    f"The dates run from {span}, and fold {count - len(bounds) - 1} of {count}, "
                    f"counted from 0, would {words}."
                )
                raise TenfoldError("too_few_timestamps", detail, f"/cv/{option}")
            bounds.append(fold)
            end = end.back(cv.step or size)
        return np.array(bounds[::-1])

    @cached_property
    def _bounds(self) -> Ints:
        count, size = self._count_and_size()
        check_count("n_splits", count)
        if self._dates is None:
            return self._counted_bounds(count, int(size))
        return self._dated_bounds(self._dates, count, size)

    def set_aside(self, n_rows: int) -> Folds:
        """The latest rows, and those that end a `gap` before them, each in the table's order."""
        stamps, starts = self._timeline.stamps, self._timeline.starts
        first = int(stamps[self._timeline.latest(n_rows).split(0)[1][0]])
        if (trained := self._trained_before(first)) < 2:
            detail = f"gap {self.cv.gap} leaves too few rows before the final test. Lower it."
            raise TenfoldError("too_few_timestamps", detail, "/cv/gap")
        order = np.argsort(np.digitize(stamps, [trained, first]), kind="stable")
        return Windows(compact(order), starts[np.array([[0, trained, first, -1]])])

    def measure(self) -> SplitSize:
        tested = np.diff(self._timeline.starts[self._bounds[:, 2:]])
        return SplitSize(len(self._bounds), int(tested.sum()))

    def make(self) -> Folds:
        return self._timeline.windows(self._bounds)


def _fault_of(fold: list[int], later: list[int] | None) -> tuple[str, str] | None:
    """The option to blame for a fold's bounds, and what is wrong with them."""
    train_start, train_stop, test_start, test_stop = fold
    if train_stop == 0:
        return "n_splits", "have nothing to train on. Lower n_splits, test_size, step or gap"
    if test_start == test_stop:
        return "test_size", "test on a span without rows. Raise test_size, or give it as a count"
    if train_start == train_stop:
        return "max_train_size", "train on a span without rows. Raise max_train_size"
    if later is not None and fold[2:] == later[2:]:
        return "step", "test on the same rows as the next. Raise step, or give it as a count"
    return None
