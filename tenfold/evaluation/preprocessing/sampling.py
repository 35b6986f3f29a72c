"""Training rows on their way to an estimator, which samplers may drop, copy and add to."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.nesting import is_a
from tenfold.evaluation.preprocessing.inputs import TrainSet, as_input


@dataclass(frozen=True)
class EncodedRows:
    features: Any
    target: NDArray[Any]
    weight: Floats | None
    rows: Ints | None
    """Positions in the job's `Data`. None once a sampler has made rows of its own."""

    @classmethod
    def of(cls, train: TrainSet, features: Any) -> Self:
        return cls(features, train.target, train.weight, train.features.rows)

    def where(self, mask: NDArray[np.bool_]) -> Self:
        weight = None if self.weight is None else self.weight[mask]
        rows = None if self.rows is None else self.rows[mask]
        return replace(
            self, features=self.features[mask], target=self.target[mask], weight=weight, rows=rows
        )

    def resampled(self, sampler: Any) -> Self:
        try:
            features, target = sampler.fit_resample(as_input(self.features, sampler), self.target)
        except ValueError as error:
            fewest = np.unique(self.target, return_counts=True)[1].min()
            rows = f"training rows whose rarest class has {fewest:,}"
            raise ValueError(f"{type(sampler).__name__} failed on {rows}: {error}") from error
        if self.rows is None or makes_rows(sampler):
            if self.weight is not None:
                raise ValueError(f"{type(sampler).__name__} makes new rows, which have no weight.")
            return replace(self, features=features, target=target, rows=None)
        kept = sampler.sample_indices_
        weight = None if self.weight is None else self.weight[kept]
        return type(self)(features, target, weight, self.rows[kept])


def makes_rows(sampler: Any) -> bool:
    """Whether it gives rows that are no copy of a training row, and so have no weight or group."""
    return not is_a(sampler, *traits.PICKS_ROWS)
