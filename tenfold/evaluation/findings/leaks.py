"""Features that give the target away."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.core.column_hints import names_entity
from tenfold.evaluation.findings.formulas import formula_terms
from tenfold.evaluation.findings.lags import lagging
from tenfold.evaluation.findings.pure_values import pure_values
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.findings.time_order import is_dated
from tenfold.evaluation.statistics.ranks import auc, rank_correlation, ranks_of
from tenfold.spec.names import quoted
from tenfold.spec.scores import Finding

FEWEST_ROWS = 20
FEW_LEVELS = 10
ROWS_A_LABEL = 15
MONOTONE = 0.9
UNEXPLAINED = 0.02
UNEXPLAINED_BY_RELABELLING = 0.12
UNEXPLAINED_BY_NEAR_COPY = 0.22
"""Two classes, of which about one row in twenty is wrong."""
UNEXPLAINED_BY_LINE = 0.015
MISCOPIED = 0.1
LEAST_SHARE_PRESENT = 0.25
FEWEST_CHANCES = 12
"""How many pairs of neighbours must have had the chance to disagree."""
LOG_ODDS_AGAINST_LUCK = 18
NATURAL_GAPS = 3.8, 6.0
"""Between class means, in standard deviations: above a threshold's, and below a noisy copy's."""
FEWEST_OVERLAPS = 2
EASY_AUC = 0.97
MOST_INPUTS = 200
MOST_LABELS = 30


def _ridge_inputs(sample: TableSample, positions: list[int]) -> Floats:
    """A row for the standardised ranks of each number, and one for each value of each label."""
    lines = [np.zeros(len(sample.rows))]
    for at in positions:
        values = sample.values[at]
        if not sample.is_label[at]:
            lines.append(ranks_of(values) * 12**0.5 / len(values))
        elif sample.levels[at] <= MOST_LABELS:
            lines.extend(values == np.unique(values)[:, None])
        if len(lines) > MOST_INPUTS:
            break
    inputs = np.array(lines)
    centred: Floats = inputs - inputs.mean(axis=1, keepdims=True)
    return centred


def _is_easy_without(sample: TableSample, left_out: Collection[int]) -> bool:
    """Whether the other features tell two classes apart, by ridge regression with leave-one-out."""
    in_class = sample.y == 1
    x = _ridge_inputs(sample, sample.features_except(left_out))
    y = in_class - in_class.mean()
    solved = np.linalg.solve(x @ x.T + np.eye(len(x)), x)
    leverage = np.einsum("ij,ij->j", x, solved)
    return auc((x @ y @ solved - leverage * y) / (1 - leverage), in_class) >= EASY_AUC


def _count_classes(sample: TableSample) -> int:
    return len(np.unique(sample.y)) if sample.data.classes else 0


def _pairs(sample: TableSample, at: int) -> tuple[Floats, Floats]:
    """A column's values and their targets, where it has a value."""
    present = np.isfinite(sample.values[at])
    return sample.values[at][present], sample.y[present]


def _has_enough_values(sample: TableSample, at: int) -> bool:
    """Whether the rows where a column has a value are a fair share, and vary in their target."""
    _, counts = np.unique(_pairs(sample, at)[1], return_counts=True)
    n = counts.sum()
    varies = 1 - np.square(counts / n).sum() >= sample.neighbours.differ / 2
    return bool(varies and n >= LEAST_SHARE_PRESENT * len(sample.rows))


def _by_lookup(sample: TableSample, relabelled: float) -> Bools:
    """Whether each value of a coarse column goes with one target.

    With about one value for each class, `relabelled` of the target may stay unexplained.
    """
    within, n_classes = sample.neighbours.within, _count_classes(sample)
    most = np.where(sample.levels <= n_classes + 1, relabelled, UNEXPLAINED)
    # Labels with few rows each are entities, which possible_groups is for.
    coarse = sample.is_label & (sample.levels * ROWS_A_LABEL <= len(sample.rows))
    coarse |= sample.levels <= max(FEW_LEVELS, n_classes + 1)
    enough = within.pairs * sample.neighbours.differ >= FEWEST_CHANCES
    return coarse & enough & (within.mean <= most)


def _by_order(sample: TableSample) -> Bools:
    """Whether sorting by a numeric column, where it has a value, sorts the target."""
    neighbours = sample.neighbours
    within, between = neighbours.within, neighbours.between
    # Even a perfect order changes class at each boundary.
    boundaries = max(_count_classes(sample) - 1, 0) / np.float64(neighbours.differ)
    chances = within.pairs + between.pairs - boundaries
    found: Bools = ~sample.is_label & (chances * neighbours.differ >= FEWEST_CHANCES)
    found &= within.total + between.total - boundaries <= UNEXPLAINED * chances
    found &= between.total - boundaries <= between.pairs / 4
    for at in np.flatnonzero(found).tolist():
        if sample.data.task == "regression":
            # A target that rises and falls smoothly with a feature is signal, not a copy.
            found[at] = rank_correlation(*_pairs(sample, at)) >= MONOTONE
    return found


def _copies_the_target(sample: TableSample) -> Bools:
    """Whether a column equals the target in all but a few rows, however far off those are."""
    errors = (sample.values != sample.y).mean(axis=1)
    enough = len(sample.rows) * sample.neighbours.differ >= FEWEST_CHANCES
    found: Bools = ~sample.is_label & enough & (errors <= MISCOPIED * sample.neighbours.differ)
    return found


def _on_a_line(sample: TableSample) -> Bools:
    """A noisy copy of a long-tailed target scrambles its ranks, but still follows its values."""
    x, y = sample.values - sample.values.mean(axis=1, keepdims=True), sample.y - sample.y.mean()
    explained = np.square(x @ y) / np.einsum("ij,ij->i", x, x) / (y @ y)
    found: Bools = ~sample.is_label & (np.abs(1 - explained) <= UNEXPLAINED_BY_LINE)
    return found


def _bins_the_target(sample: TableSample) -> Bools:
    """Whether each value of a column is one stretch of the sorted target."""
    y, order = sample.y, np.argsort(sample.y)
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


def _has_its_own_finding(sample: TableSample, at: int) -> bool:
    """A target that is fixed for an entity, or that follows a trend, calls for another split."""
    if sample.levels[at] <= FEW_LEVELS:
        return False
    trend = sample.data.task == "regression" and is_dated(sample, at)
    repeats = sample.levels[at] < len(sample.rows)
    return bool(trend or (repeats and names_entity(sample.columns[at].name)))


def _positions(sample: TableSample, found: Bools) -> set[int]:
    features = np.flatnonzero(found[: len(sample.data.features)]).tolist()
    return {at for at in features if not _has_its_own_finding(sample, at)}


@dataclass(frozen=True)
class Leaks:
    """Positions of features."""

    alone: list[int]
    """Each gives the target away."""
    partial: list[int]
    """Each gives away most rows of one class."""
    together: list[int]
    """The terms of a formula for the target."""

    @property
    def positions(self) -> list[int]:
        return self.alone + self.partial + self.together


def _alone(sample: TableSample) -> set[int]:
    is_binary = len(sample.data.classes) == 2
    relabelled = UNEXPLAINED_BY_NEAR_COPY if is_binary else UNEXPLAINED_BY_RELABELLING
    sorts = _by_lookup(sample, relabelled) | _by_order(sample)
    found = {at for at in _positions(sample, sorts) if _has_enough_values(sample, at)}
    if sample.data.task == "regression":
        found |= _positions(sample, _on_a_line(sample))
        found -= lagging(sample, found)
        found |= _positions(sample, _copies_the_target(sample) | _bins_the_target(sample))
    return found


def _merely_easy(sample: TableSample, suspects: set[int], unused: list[int]) -> bool:
    """Whether two classes differ in many ways, so that the score does not rest on the suspects."""
    most_features = len(suspects) >= 2 and 2 * len(suspects) > len(sample.data.features)
    return most_features or _is_easy_without(sample, suspects.union(unused))


def _is_apart_by_chance(sample: TableSample, at: int) -> bool:
    """Whether a measurement overlaps in two classes, but would hardly show it in so few rows."""
    x, y = _pairs(sample, at)
    if sample.is_label[at] or sample.levels[at] <= FEW_LEVELS:
        return False
    first, second = x[y == 0], x[y == 1]
    gap = 2 * abs(first.mean() - second.mean()) / (first.std() + second.std())
    least, most = NATURAL_GAPS
    return bool(least <= gap <= most and len(x) * ndtr(-gap / 2) < FEWEST_OVERLAPS)


def leaks(sample: TableSample, unused: list[int]) -> Leaks:
    """`unused` are the features that reach no model."""
    if len(sample.rows) < FEWEST_ROWS:
        return Leaks([], [], [])
    alone, pure = _alone(sample).difference(unused), pure_values(sample)
    filled_in = {each.at for each in pure if each.is_filled_in}
    partial = filled_in | {each.at for each in pure if not _has_its_own_finding(sample, each.at)}
    partial -= {*alone, *unused}
    together = set(formula_terms(sample, [*alone, *partial, *unused]))
    if len(together) == 1 and _has_its_own_finding(sample, *together):
        together = set()
    if len(sample.data.classes) == 2:
        exact = _by_lookup(sample, UNEXPLAINED) & (sample.levels <= 3)
        doubtful = (alone | partial) - filled_in - _positions(sample, exact)
        if doubtful and _merely_easy(sample, alone | partial, unused):
            alone, partial = alone - doubtful, partial - doubtful
        alone -= {at for at in alone - filled_in if _is_apart_by_chance(sample, at)}
    return Leaks(sorted(alone), sorted(partial), sorted(together))


def target_leak(sample: TableSample, found: Leaks) -> Finding | None:
    if not found.positions:
        return None
    sentences = (
        ("The target can be read from {} with no other feature. ", found.alone),
        ("Some values or blanks of {} go with one outcome only, in many rows. ", found.partial),
        ("The target is a formula of {}. ", found.together),
    )
    return Finding(
        code="target_leak",
        message="".join(text.format(quoted(sample.names(at))) for text, at in sentences if at)
        + "If a column is computed from the target, or is not known until the target is, the "
        "scores are too good: add it to dataset.exclude.",
        columns=sample.names(found.positions),
    )
