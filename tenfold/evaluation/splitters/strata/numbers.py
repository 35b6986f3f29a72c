"""An equal mean and an equal spread of a numeric target."""

from collections.abc import Iterator

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.splitters.layouts.base import Compact, empty_compact

MOST_BLOCKS_STEERED = 4
"""More would even the means further, but put the extremes together in every repeat."""


def centred(y: Floats) -> Floats:
    scaled: Floats = y / (np.abs(y).max() or 1)
    return scaled - float(scaled.mean())


def _ascending(values: Floats, rng: np.random.Generator | None) -> Ints:
    """The rows by value, with ties in random order.

    Each position replaces its value's last bits, so one plain sort does the work of a stable
    argsort in a tenth of the time.
    """
    rows = np.arange(len(values)) if rng is None else rng.permutation(len(values))
    keys = values[rows].view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # Negative floats now sort as integers do.
    position = (1 << len(values).bit_length()) - 1
    keys &= ~position
    keys |= np.arange(len(values))
    keys.sort()
    ordered: Ints = rows[keys & position]
    return ordered


def _deal(values: Floats, n_parts: int, rng: np.random.Generator | None) -> Ints:
    """The part of each of the ascending, centred values.

    Each part takes one value from every block of neighbours, by lot. Then the widest blocks are
    dealt again, their largest value to the part with the least, which cancels the luck of the rest.
    """
    n_blocks, n_spare = divmod(len(values), n_parts)
    # Only some parts get a spare value, so these are the ones that move a mean least.
    at = min(round(np.searchsorted(values, 0) / n_parts), n_blocks) * n_parts
    spare = slice(at, at + n_spare)
    blocks = np.delete(values, spare).reshape(n_blocks, n_parts)
    parts = np.tile(np.arange(n_parts), (n_blocks, 1))
    if rng is None:
        parts[1::2] = parts[0, ::-1]
    else:
        rng.permuted(parts, axis=1, out=parts)
    spare_parts = np.arange(n_spare) if rng is None else rng.permutation(n_spare)

    widths = blocks[:, -1] - blocks[:, 0]
    n_steered = min(n_blocks // 2, MOST_BLOCKS_STEERED)
    candidates = np.flatnonzero(widths >= np.sort(widths)[-max(n_steered, 1)])
    steered = candidates[np.argsort(-widths[candidates], kind="stable")[:n_steered]]
    sums = np.bincount(parts.ravel(), blocks.ravel()).astype(np.float64)
    sums -= np.bincount(parts[steered].ravel(), blocks[steered].ravel(), n_parts)
    sums[spare_parts] += values[spare]
    for block in steered:
        parts[block] = np.argsort(-sums, kind="stable")
        sums[parts[block]] += blocks[block]
    return np.concatenate([parts.ravel()[:at], spare_parts, parts.ravel()[at:]])


def partitions(y: Floats, n_parts: int, rng: np.random.Generator | None) -> Iterator[Compact]:
    """Each row's part, for one repeat after another."""
    values = centred(y)
    while True:
        rows = _ascending(values, rng)
        labels = empty_compact((len(y),), n_parts)
        labels[rows] = _deal(values[rows], n_parts, rng)
        yield labels


def one_from_each_run(n: int, n_runs: int, rng: np.random.Generator) -> Ints:
    edges = (np.arange(n_runs + 1) * n + rng.integers(n_runs)) // n_runs
    return rng.integers(edges[:-1], edges[1:])


def holdouts(y: Floats, n_test: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Training rows and then test rows. The smaller side takes one row from each run of values."""
    values, n = centred(y), len(y)
    n_runs = min(n_test, n - n_test)
    while True:
        rows = _ascending(values, rng)
        picked = one_from_each_run(n, n_runs, rng)
        sides = [rng.permutation(np.delete(rows, picked)), rng.permutation(rows[picked])]
        yield np.concatenate(sides if n_runs == n_test else sides[::-1])
