"""A few features from which the target is computed: a sum, difference, product or ratio.

A least-squares fit on all the numeric features, or on their logarithms, shows which ones matter.
A good fit is not enough: the formula must hold as exactly as the numbers are written.
"""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints
from tenfold.evaluation.findings.table_sample import TableSample
from tenfold.evaluation.statistics.ranks import rank_correlation, ranks_of

MOST_SEARCHED = 100
SEARCHED_ROWS = 400
MOST_TERMS = 12
MOST_FACTORS = 4
FEWEST_ROWS = 20
ROWS_A_TERM = 3
FEWEST_TARGETS = 8
FEWEST_ROUNDED_LEVELS = 10
KEPT = 0.9
"""The share of the rows in which a formula must hold."""
WORTH_A_LOOK = 0.5
WORTH_A_LOOK_FOR_CLASSES = 0.9
"""The most that a first, rough fit may leave unexplained."""
MOST_UNEXPLAINED = 0.01
EXACT = 1e-11
LEAST_GAIN = 10
"""How many times less a product must leave unexplained than its columns do without it."""
UNEXPLAINED_BY_PAIR = 0.003
UNEXPLAINED_BY_RATE = 1e-4
MOST_MISPLACED = 0.01
NEAR_THE_CUT = 10
WIDEST_GAP = 2


class LeastSquares:
    """Least squares with an intercept. `x` has a row for each column."""

    def __init__(self, x: Floats, y: Floats, rows: Bools | slice = slice(None)) -> None:
        x, y = x - x[:, rows].mean(axis=1, keepdims=True), y - y[rows].mean()
        used = x[:, rows]
        gram = used @ used.T
        # Columns that repeat each other, or are constant, must not make it singular.
        inverse = np.linalg.inv(gram + np.diag(gram.diagonal() * 1e-12 + 1e-100))
        self.slopes: Floats = inverse @ (used @ y[rows])
        self.residuals: Floats = y - self.slopes @ x
        self.error = float(np.square(self.residuals[rows]).mean())
        self.unexplained = float(self.error / np.square(y[rows]).mean())
        self.importance: Floats = self.slopes**2 / inverse.diagonal() / used.shape[1]
        """How much the error would rise without each column."""

    def closest_rows(self) -> Bools:
        distance, last = np.abs(self.residuals), int(KEPT * len(self.residuals))
        rows: Bools = distance <= np.partition(distance, last)[last]
        return rows


def _trimmed(x: Floats, y: Floats, fit: LeastSquares) -> tuple[LeastSquares, Bools]:
    """Refits without the rows that fit worst, as real tables have typing errors and exceptions."""
    for _ in range(2):
        rows = fit.closest_rows()
        fit = LeastSquares(x, y, rows)
    return fit, rows


def _searchable(x: Floats, y: Floats) -> tuple[Ints, Bools]:
    """As many columns as can be fitted together, and the rows that have them all."""
    known = np.isfinite(x) & np.isfinite(y)
    columns = np.flatnonzero(known.sum(axis=1) >= FEWEST_ROWS)
    if len(columns) > (most := min(MOST_SEARCHED, len(y) // ROWS_A_TERM)):
        centred = np.where(known, x - np.mean(x, axis=1, where=known, keepdims=True), 0)[columns]
        target = np.where(np.isfinite(y), y - y.mean(where=np.isfinite(y)), 0)
        closeness = np.square(centred @ target) / np.einsum("ij,ij->i", centred, centred)
        columns = columns[np.argsort(-closeness)[:most]]
    columns = columns[np.argsort(-known[columns].sum(axis=1), kind="stable")]
    complete = np.logical_and.accumulate(known[columns])
    needed = np.maximum(ROWS_A_TERM * np.arange(len(columns)), max(len(y) / 3, FEWEST_ROWS))
    count = int((complete.sum(axis=1) >= needed).sum())
    return columns[:count], complete[count - 1] if count else np.zeros(len(y), dtype=np.bool_)


def _needed_terms(x: Floats, y: Floats, fit: LeastSquares, rows: Bools) -> Ints:
    """Drops the columns that the fit does as well without, the least useful first."""
    terms = np.arange(len(x))
    while len(terms) > 1:
        spare = np.flatnonzero(fit.importance <= fit.error / 2 + EXACT * y[rows].var())
        if not len(spare):
            break
        # Of two columns that repeat each other both look spare, so only a few go at once.
        least = spare[np.argsort(fit.importance[spare])[: max(len(spare) // 4, 1)]]
        terms = np.delete(terms, least)
        fit = LeastSquares(x[terms], y, rows)
    return terms


def _rounding(values: Floats) -> float:
    """The unit of the last digit written: 0.01 for cents, 1,000 for round thousands."""
    units = 10.0 ** (np.floor(np.log10(np.abs(values).max())) - np.arange(9))
    multiples = values / units[:, None]
    fits = (np.abs(multiples - multiples.round()) < 1e-6).all(axis=1)
    return float(units[fits.argmax()]) if fits.any() else 0.0


def _rounding_variance(values: Floats, logged: bool) -> float:
    if len(np.unique(values)) < FEWEST_ROUNDED_LEVELS:  # Flags and grades are exact.
        return 0.0
    return float(np.mean(np.square(_rounding(values) / (values if logged else 1))) / 12)


def _exact_terms(written: Floats, target: Floats, logged: bool) -> list[int]:
    """The columns of a weighted sum, or of a product of powers, that is exact but for rounding."""
    x, y = (np.log(np.abs(written)), np.log(np.abs(target))) if logged else (written, target)
    columns, known = _searchable(x, y)
    if len(columns) < 2:
        return []
    x, y = x[columns].compress(known, axis=1), y[known]
    if not (fit := LeastSquares(x, y)).unexplained <= WORTH_A_LOOK:
        return []
    fit, rows = _trimmed(x, y, fit)
    if not fit.unexplained <= MOST_UNEXPLAINED:
        return []
    terms = _needed_terms(x, y, fit, rows)
    if len(terms) > min(MOST_FACTORS if logged else MOST_TERMS, len(y) / ROWS_A_TERM / 2):
        return []
    fit, parts = LeastSquares(x[terms], y, rows), written[columns[terms]][:, known][:, rows]
    rounding = fit.slopes**2 @ [_rounding_variance(part, logged) for part in parts]
    rounding += _rounding_variance(target[known][rows], logged)
    is_exact = fit.error <= 1.5 * rounding or fit.unexplained <= EXACT
    return columns[terms].tolist() if is_exact and fit.unexplained <= MOST_UNEXPLAINED else []


def _likely_pairs(x: Floats, y: Floats, most: float) -> Iterator[tuple[int, int]]:
    """Pairs of the three most important columns, if a fit leaves at most `most` unexplained."""
    columns, known = _searchable(x, y)
    if len(columns) < 2:
        return
    if (fit := LeastSquares(x[columns].compress(known, axis=1), y[known])).unexplained <= most:
        yield from combinations(columns[np.argsort(-fit.importance)[:3]].tolist(), 2)


def _ordering_pair(x: Floats, y: Floats) -> list[int]:
    """Two columns whose product or ratio sorts the target, as for a share or a rate of growth."""
    for first, second in _likely_pairs(np.log(np.abs(x)), ranks_of(y), WORTH_A_LOOK):
        known = np.isfinite(x[first]) & np.isfinite(x[second]) & (x[second] != 0)
        a, b, target = x[first, known], x[second, known], y[known]
        left = [1 - rank_correlation(score, target) ** 2 for score in (a * b, a / b, a, b)]
        least = min(left[:2])
        if least <= UNEXPLAINED_BY_PAIR and all(LEAST_GAIN * least <= each for each in left[2:]):
            return [first, second]
    return []


def _base_and_rate(x: Floats, y: Floats) -> list[int]:
    """Two columns that give the target as a price and its discount do: a + b + a * b, weighted."""
    for first, second in _likely_pairs(x, y, WORTH_A_LOOK):
        known = np.isfinite(x[first] + x[second])
        a, b, target = x[first, known], x[second, known], y[known]
        terms = np.array([a, b, (a - a.mean()) * (b - b.mean())])
        if (fit := LeastSquares(terms, target)).unexplained <= MOST_UNEXPLAINED:
            fit = _trimmed(terms, target, fit)[0]
            if (
                fit.unexplained <= UNEXPLAINED_BY_RATE
                and fit.importance[2] >= LEAST_GAIN * fit.error
            ):
                return [first, second]
    return []


def _is_cut(score: Floats, in_class: Bools) -> bool:
    """Whether a threshold on `score` gives the classes, with rows close to it on both sides.

    Classes that really differ have a gap between them, or overlap.
    """
    order, class_size = np.argsort(score), int(in_class.sum())
    fewer = min(class_size, len(in_class) - class_size)
    near = max(NEAR_THE_CUT, fewer // 10)
    if fewer < 2 * near:
        return False
    for below, cut in ((in_class, class_size), (~in_class, len(in_class) - class_size)):
        if (~below[order[:cut]]).sum() <= MOST_MISPLACED * fewer:
            ends = score[order[[cut - 2 * near, cut - near, cut + near - 1, cut + 2 * near - 1]]]
            before, across, after = np.diff(ends)
            is_whole = np.array_equal(score, score.round()) and across <= 2
            return bool(across <= WIDEST_GAP * (before + after) or is_whole)
    return False


def _cut_pair(x: Floats, in_class: Bools) -> list[int]:
    """Two columns whose sum, difference, product or ratio was cut into the classes."""
    y = in_class.astype(np.float64)
    for inputs in (x, np.log(np.abs(x))):
        for first, second in _likely_pairs(inputs, y, WORTH_A_LOOK_FOR_CLASSES):
            known = np.isfinite(inputs[first] + inputs[second])
            a, b = inputs[first, known], inputs[second, known]
            if _is_cut(a - b, in_class[known]) or _is_cut(a + b, in_class[known]):
                return [first, second]
    return []


def formula_terms(sample: TableSample, skipped: Collection[int]) -> list[int]:
    """The positions of features, other than `skipped`, that together give the target."""
    varied = (~sample.is_label & (sample.levels > 1))[: len(sample.data.features)]
    varied[list(skipped)] = False
    positions = np.flatnonzero(varied)
    x, found = sample.values[positions], []
    if len(positions) < 2:
        return []
    try:
        if len(sample.data.classes) == 2:
            found = _cut_pair(x, sample.y == 1)
        elif (y := sample.numeric_target) is not None and len(np.unique(y)) >= FEWEST_TARGETS:
            rows = max(SEARCHED_ROWS, 2 * ROWS_A_TERM * len(x))  # They are in random order.
            x, y = x[:, :rows], y[:rows]
            found = _exact_terms(x, y, False) or _exact_terms(x, y, True)
            found = found or _ordering_pair(x, y) or _base_and_rate(x, y)
    except np.linalg.LinAlgError:  # Numbers so large that their squares overflow.
        return []
    return sorted(positions[found].tolist())
