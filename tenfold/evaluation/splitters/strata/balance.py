"""How far a split of groups is from even, and three ways to bring it closer.

A group's *load* has a column for each class: its share of all that class's rows. A part's *excess*
is its groups' loads less its due share. *Imbalance* sums, over the columns, the root of the parts'
squared excesses: what scikit-learn's StratifiedGroupKFold reduces greedily, times a constant.
"""

import math

import numpy as np

from tenfold.evaluation.core.arrays import Floats, Ints

NEGLIGIBLE = 1e-7
MOST_EXCHANGES = 400
MOST_IDLE_SAMPLES = 5
CELLS_PER_EXCHANGE = 16_000
CELLS_PER_LEVEL = 1_000_000


def imbalance(excess: Floats) -> Floats:
    """Of a table of parts by columns, or of each of a stack of them."""
    total: Floats = np.sqrt(np.square(excess).sum(axis=-2)).sum(axis=-1)
    return total


def refill(loads: Floats, parts: Ints, excess: Floats, rng: np.random.Generator) -> None:
    """Place the groups afresh, roughly the heaviest first, each where its classes are scarcest."""
    np.subtract.at(excess, parts, loads)
    heft = loads.max(axis=1) * rng.uniform(0.8, 1, len(loads))
    wants = loads + NEGLIGIBLE  # Then an empty part is always the first choice.
    for group in np.argsort(-heft):
        parts[group] = part = (excess @ wants[group]).argmin()
        excess[part] += loads[group]


def _best_exchange(loads: Floats, parts: Ints, excess: Floats) -> tuple[int, int] | None:
    """The two groups whose exchange of parts helps most, if any does."""
    columns, own_excess = loads.T, excess[parts].T
    moved = columns[:, None, :] - columns[:, :, None]
    squares = moved + own_excess[:, :, None] - own_excess[:, None, :]
    squares *= 2 * moved
    squares += np.square(excess).sum(axis=0)[:, None, None]
    after = np.sqrt(np.abs(squares, out=squares), out=squares).sum(axis=0)
    after[parts[:, None] == parts] = np.inf
    one, other = divmod(int(after.argmin()), len(parts))
    return (one, other) if after[one, other] < imbalance(excess) - NEGLIGIBLE else None


def exchange(
    loads: Floats, parts: Ints, excess: Floats, rng: np.random.Generator, *, keep_counts: bool
) -> None:
    """Swap or move groups while that helps, updating `parts` and `excess`.

    No part ends up empty, since giving away its last group never helps.
    """
    n_tried = max(8, math.isqrt(CELLS_PER_EXCHANGE // loads.shape[1]))
    heft = np.sqrt(loads.sum(axis=1))
    idle = 0
    for _ in range(MOST_EXCHANGES):
        tried = np.argsort(rng.random(len(loads)) / heft)[:n_tried]
        # A move is a swap with an empty group.
        vacancies = np.unique(parts[tried][: 0 if keep_counts else None])
        tried_loads = np.vstack([loads[tried], np.zeros((len(vacancies), loads.shape[1]))])
        tried_parts = np.concatenate([parts[tried], vacancies])
        pair = _best_exchange(tried_loads, tried_parts, excess)
        if pair is None:
            idle += 1
            if idle == MOST_IDLE_SAMPLES or n_tried >= len(loads):
                return
            continue
        for mover, host in (pair, pair[::-1]):
            if mover < len(tried):
                parts[tried[mover]] = tried_parts[host]
                excess[tried_parts[mover]] -= tried_loads[mover]
                excess[tried_parts[host]] += tried_loads[mover]


def _least_imbalance(excess: Floats) -> Floats:
    """A floor for each partial split: parts only grow, and others lack what some have too much."""
    over = np.maximum(excess, 0)
    n_under = np.maximum((over == 0).sum(axis=1), 1)
    squares = np.square(over).sum(axis=1) + np.square(over.sum(axis=1)) / n_under
    floor: Floats = np.sqrt(squares).sum(axis=1)
    return floor


def best_partition(loads: Floats, due: Floats, to_beat: float) -> Ints | None:
    """Each group's part, by branch and bound. None if nothing is better, or the search too wide."""
    n_parts = len(due)
    order = np.argsort(-loads.sum(axis=1), kind="stable")
    parts, excess = np.zeros((1, len(loads)), dtype=np.int64), -due[None]
    opened = np.zeros(1, dtype=np.int64)
    for placed, group in enumerate(order, start=1):
        # Parts are alike, so a group joins an open part or opens the next one.
        parent, part = np.nonzero(np.arange(n_parts) <= opened[:, None])
        if len(parent) * due.size > CELLS_PER_LEVEL:
            return None
        excess, opened = excess[parent], np.maximum(opened[parent], part + 1)
        excess[np.arange(len(part)), part] += loads[group]
        can_fill = n_parts - opened <= len(loads) - placed
        alive = can_fill & (_least_imbalance(excess) < to_beat - NEGLIGIBLE)
        parts, excess, opened = parts[parent[alive]], excess[alive], opened[alive]
        parts[:, group] = part[alive]
    if not len(parts):
        return None
    scores = imbalance(excess)
    return parts[scores.argmin()] if scores.min() < to_beat - NEGLIGIBLE else None
