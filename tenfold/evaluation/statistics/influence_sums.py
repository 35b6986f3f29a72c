"""A model's influence values summed by cluster: all that pairing it with another model needs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats

SMALL_SKETCH = 256
"""A sketch of this width gives a standard error to within about 4%."""


@dataclass(frozen=True, eq=False)
class InfluenceSums:
    by_cluster: Floats
    by_fold_cluster: Floats | None
    """For each pair of a fold and a cluster, where a cluster is tested more than once."""

    def less(self, other: Self) -> Self:
        if self.by_fold_cluster is None or other.by_fold_cluster is None:
            return type(self)(self.by_cluster - other.by_cluster, None)
        return type(self)(
            self.by_cluster - other.by_cluster, self.by_fold_cluster - other.by_fold_cluster
        )

    def sketched(self, width: int) -> Self:
        by_fold_cluster = (
            None if self.by_fold_cluster is None else sketch(self.by_fold_cluster, width)
        )
        return type(self)(sketch(self.by_cluster, width), by_fold_cluster)


def sketch(values: Floats, width: int) -> Floats:
    """At most `width` sums of the values, under fixed random signs: a count sketch.

    It is linear, and on average keeps the dot product of any two arrays of one length.
    """
    if len(values) <= width:
        return values
    signs, whole = _signs(len(values)), len(values) - len(values) % width
    sums: Floats = np.einsum("ij,ij->j", *(a[:whole].reshape(-1, width) for a in (values, signs)))
    sums[: len(values) - whole] += values[whole:] * signs[whole:]
    return sums


@lru_cache(maxsize=4)
def _signs(count: int) -> np.typing.NDArray[np.int8]:
    return np.random.default_rng(count).integers(2, size=count, dtype=np.int8) * 2 - 1
