"""The rows in time order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Ints, offsets_of, without_gaps
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.splitters.layouts.base import compact
from tenfold.evaluation.splitters.layouts.windows import Windows
from tenfold.spec.problem import TenfoldError


@dataclass(frozen=True, eq=False)
class Timeline:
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
        """Test on the latest rows, and on all that share a timestamp with them, bar the first."""
        cut = max(1, int(np.searchsorted(self.starts, len(self.stamps) - n_rows, "right")) - 1)
        return self.windows(np.array([[0, cut, cut, len(self)]]))
