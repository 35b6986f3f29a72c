"""Array types, and ragged arrays: segments end to end, so one NumPy call serves many folds."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def offsets_of(sizes: Ints) -> Ints:
    """Where each segment starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def gather_segments(offsets: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions that the `chosen` segments cover, and the offsets of those positions."""
    starts = offsets[chosen]
    sizes = offsets[chosen + 1] - starts
    gathered = offsets_of(sizes)
    return np.repeat(starts - gathered[:-1], sizes) + np.arange(gathered[-1]), gathered


def sorted_segments(values: Ints, offsets: Ints, bound: int) -> Ints:
    """Sort each segment on its own. All values are from 0 to `bound - 1`."""
    shifts = np.repeat(np.arange(len(offsets) - 1) * bound, np.diff(offsets))
    return np.sort(values + shifts) - shifts


def without_gaps(codes: Ints) -> tuple[Ints, Ints]:
    """The codes renumbered from 0 in the same order, and how many rows have each."""
    sizes = np.bincount(codes)
    if sizes.all():
        return codes, sizes
    return (np.cumsum(sizes > 0) - 1)[codes], sizes[sizes > 0]
