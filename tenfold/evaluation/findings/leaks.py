"""Features that give the target away."""

import math

import numpy as np

from tenfold.evaluation.arrays import Bools, Floats
from tenfold.evaluation.findings.naming import names_entity, quoted
from tenfold.evaluation.findings.neighbours import Neighbours, ranks_of
from tenfold.evaluation.findings.sample import MISSING, Sample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.spec.scores import Finding

FEWEST_ROWS = 20
FEW_LEVELS = 10
ROWS_A_LABEL = 15
MONOTONE = 0.9
UNEXPLAINED = 0.02
UNEXPLAINED_BY_RELABELLING = 0.12
UNEXPLAINED_BY_LINE = 0.015
MISCOPIED = 0.1
FEWEST_CHANCES = 12
"""How many pairs of neighbours must have had the chance to disagree."""
LOG_ODDS_AGAINST_LUCK = 18


def _count_classes(sample: Sample) -> int:
    return len(np.unique(sample.data.y[sample.rows])) if sample.data.classes else 0


def _pairs(sample: Sample, at: int) -> tuple[Floats, Floats]:
    """A column's values and their targets, where it has a value."""
    present = np.isfinite(sample.values[at])
    return sample.values[at][present], sample.data.y[sample.rows[present]]


def _is_telling(sample: Sample, at: int, differ: float) -> bool:
    """Whether the rows where a column has a value are most of them, and vary in their target."""
    _, counts = np.unique(_pairs(sample, at)[1], return_counts=True)
    n = counts.sum()
    return bool(2 * n >= len(sample.rows) and 1 - np.square(counts / n).sum() >= differ / 2)


def _by_lookup(sample: Sample, neighbours: Neighbours) -> Bools:
    """Whether each value of a coarse column goes with one target."""
    within, n_classes = neighbours.within, _count_classes(sample)
    most = np.where(sample.levels <= n_classes + 1, UNEXPLAINED_BY_RELABELLING, UNEXPLAINED)
    # Labels with few rows each are entities, which possible_groups is for.
    coarse = sample.is_label & (sample.levels * ROWS_A_LABEL <= len(sample.rows))
    coarse |= sample.levels <= max(FEW_LEVELS, n_classes + 1)
    enough = within.pairs * neighbours.differ >= FEWEST_CHANCES
    found: Bools = coarse & enough & (within.mean <= most)
    return found


def _by_order(sample: Sample, neighbours: Neighbours) -> Bools:
    """Whether sorting by a numeric column, where it has a value, sorts the target."""
    between = neighbours.between
    valued = neighbours.within + between
    # Even a perfect order changes class at each boundary.
    boundaries = max(_count_classes(sample) - 1, 0) / np.float64(neighbours.differ)
    chances = valued.pairs - boundaries
    found: Bools = ~sample.is_label & (chances * neighbours.differ >= FEWEST_CHANCES)
    found &= valued.total - boundaries <= UNEXPLAINED * chances
    found &= between.total - boundaries <= between.pairs / 4
    for at in np.flatnonzero(found).tolist():
        if sample.data.task == "regression":
            # A target that rises and falls smoothly with a feature is signal, not a copy.
            x, y = _pairs(sample, at)
            found[at] = abs(np.corrcoef(ranks_of(x), ranks_of(y))[0, 1]) >= MONOTONE
    return found


def _by_absence(sample: Sample, neighbours: Neighbours) -> Bools:
    """Whether a column is filled in for one of two classes only, as a date of leaving is."""
    agreement = ((sample.values == MISSING) == sample.data.y[sample.rows]).mean(axis=1)
    errors = np.minimum(agreement, 1 - agreement)
    enough = len(sample.rows) * neighbours.differ >= FEWEST_CHANCES
    found: Bools = enough & (2 * errors <= UNEXPLAINED_BY_RELABELLING * neighbours.differ)
    return found


def _copies_the_target(sample: Sample, neighbours: Neighbours) -> Bools:
    """In all but a few rows, however far off those are."""
    errors = (sample.values != sample.data.y[sample.rows]).mean(axis=1)
    enough = len(sample.rows) * neighbours.differ >= FEWEST_CHANCES
    found: Bools = ~sample.is_label & enough & (errors <= MISCOPIED * neighbours.differ)
    return found


def _on_a_line(sample: Sample) -> Bools:
    """A noisy copy of a long-tailed target scrambles its ranks, but still follows its values."""
    x, y = sample.values, sample.data.y[sample.rows]
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean()
    explained = np.square(x @ y) / np.einsum("ij,ij->i", x, x) / (y @ y)
    found: Bools = ~sample.is_label & (np.abs(1 - explained) <= UNEXPLAINED_BY_LINE)
    return found


def _bins_the_target(sample: Sample) -> Bools:
    """Whether each value of a column is one stretch of the sorted target."""
    y = sample.data.y[sample.rows]
    order = np.argsort(y)
    values, steps = sample.values[:, order], np.diff(y[order]) != 0
    changes = values[:, 1:] != values[:, :-1]
    found: Bools = (changes.sum(axis=1) == sample.levels - 1) & ~(changes & ~steps).any(axis=1)
    found &= sample.levels < len(y)
    for at in np.flatnonzero(found).tolist():
        # Of all the ways to give the distinct targets these values, how few are in stretches?
        sizes = np.diff(np.flatnonzero(np.r_[True, changes[at][steps], True])).tolist()
        ways = math.lgamma(sum(sizes) + 1) - sum(math.lgamma(size + 1) for size in sizes)
        found[at] = ways - math.lgamma(len(sizes) + 1) >= LOG_ODDS_AGAINST_LUCK
    return found


def _has_its_own_finding(sample: Sample, at: int) -> bool:
    """A target that is fixed for an entity, or that follows a trend, calls for another split."""
    if sample.levels[at] <= FEW_LEVELS:
        return False
    trend = sample.data.task == "regression" and is_dated(sample, at)
    return trend or names_entity(sample.columns[at].name)


def leaks(sample: Sample, neighbours: Neighbours) -> list[int]:
    """The positions of the features from which alone the target can be read."""
    if len(sample.rows) < FEWEST_ROWS:
        return []
    found = _by_lookup(sample, neighbours) | _by_order(sample, neighbours)
    for at in np.flatnonzero(found).tolist():
        found[at] = _is_telling(sample, at, neighbours.differ)
    if len(sample.data.classes) == 2:
        found |= _by_absence(sample, neighbours)
    if sample.data.task == "regression":
        found |= (
            _copies_the_target(sample, neighbours) | _on_a_line(sample) | _bins_the_target(sample)
        )
    features = np.flatnonzero(found[: len(sample.data.features)]).tolist()
    return [at for at in features if not _has_its_own_finding(sample, at)]


def target_leak(names: list[str]) -> Finding:
    return Finding(
        code="target_leak",
        message=f"The target can be read from {quoted(names)} with no other feature. If it is "
        "computed from the target, or is not known until the target is, the scores are too good: "
        "add it to dataset.exclude.",
        columns=names,
    )
