"""One model's predictions for the rows of some folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints, gather_segments, offsets_of


@dataclass(frozen=True, eq=False)
class Predictions:
    """Fold `folds[i]` owns positions `offsets[i]:offsets[i + 1]` of the other arrays."""

    folds: Ints
    offsets: Ints
    rows: Ints
    """Positions in the job's `Data`, in the order that the splitter gives them."""
    predicted: NDArray[Any]
    """Floats, or positions in `Data.classes`."""
    proba: Floats | None = None
    """A column for each of `Data.classes`; 0 for a class that the training rows lacked."""
    decision: Floats | None = None
    """Two classes: a vector that rises toward `classes[1]`. More: a column for each class,
    and -inf for one that the training rows lacked."""

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def select(self, chosen: Ints) -> Self:
        """The folds at these positions of `folds`."""
        at, offsets = gather_segments(self.offsets, chosen)
        return type(self)(
            self.folds[chosen],
            offsets,
            self.rows[at],
            self.predicted[at],
            None if self.proba is None else self.proba[at],
            None if self.decision is None else self.decision[at],
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All the parts, in fold order. An output that any part lacks is left out."""

        def stacked(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            if any(array is None for array in arrays):
                return None
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

        parts = sorted(parts, key=lambda part: part.folds[0])
        outputs = map(stacked, ("rows", "predicted", "proba", "decision"))
        whole = cls(stacked("folds"), offsets_of(stacked("sizes")), *outputs)
        in_order = (np.diff(whole.folds) > 0).all()
        return whole if in_order else whole.select(np.argsort(whole.folds))
