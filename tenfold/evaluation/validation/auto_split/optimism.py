"""Measuring with a quick model how optimistic the score is under random folds.

A few extremely randomised trees predict the same rows twice, from as many training rows: once
under random folds, and once under folds that respect the suspect column.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenfold.evaluation.core.arrays import Floats, Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.findings.table_sample import comparable
from tenfold.evaluation.statistics.ranks import auc, ranks_of
from tenfold.evaluation.validation.auto_split.suspects import Suspect

MOST_ROWS = 2_000
ROWS_TOGETHER = 20
"""A sample takes rows in runs of an entity or of time, or it would thin out what it looks for."""
MOST_FEATURES = 30
MOST_CLASSES = 10
FOLDS = 3
FEWEST_TREES, MOST_TREES = 6, 18
"""Small tables get more, as there the trees' own noise could pass for a rise."""
SMALLEST_LEAF = 2
LEAST_RISE = {"regression": 1.10, "classification": 1.05}
"""Of the root mean squared error, which for classes is that of the probabilities."""
SLIGHT_RISE = 1.03
"""Enough for a column whose name leaves no doubt that it is an entity."""
LUCK = 1.5
"""Which rows a model trains on moves its error by up to this, over the root of the rows tested."""
STANDARD_ERRORS = 2.0

TrainTest = tuple[Ints, Ints]


@dataclass(frozen=True)
class Optimism:
    metric: str
    at_random: float
    apart: float
    """The metric under folds that respect the column."""
    rise: float
    """The error under those folds, as a multiple of that under random ones."""
    is_optimistic: bool
    is_harmless: bool
    """Neither holds where the rise is in doubt, which leaves the column to a finding."""


def _rows_of_whole_groups(codes: Ints, rng: np.random.Generator) -> Ints:
    sizes = np.bincount(codes)
    each = max(ROWS_TOGETHER, MOST_ROWS // len(sizes))
    groups = rng.permutation(len(sizes))
    groups = groups[np.cumsum(np.minimum(sizes[groups], each)) <= MOST_ROWS]
    rows = rng.permutation(np.flatnonzero(np.isin(codes, groups)))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    kept: Ints = rows[np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows]) < each]
    return kept


def _runs_in_time(codes: Ints) -> Ints:
    starts = np.linspace(0, len(codes) - ROWS_TOGETHER, MOST_ROWS // ROWS_TOGETHER).astype(np.int64)
    places: Ints = (starts[:, None] + np.arange(ROWS_TOGETHER)).ravel()
    return np.argsort(codes, kind="stable")[places]


def _splits_by_group(codes: Ints, rng: np.random.Generator) -> list[TrainTest]:
    fold = (rng.permutation(codes.max() + 1) % FOLDS)[codes]
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(FOLDS)]


def _splits_by_time(codes: Ints) -> list[TrainTest]:
    """Over the later half, so that they train on two thirds on average, as the random folds do."""
    ascending = np.sort(codes)
    last_trained = ascending[(np.linspace(0.5, 1, FOLDS + 1) * (len(codes) - 1)).astype(np.int64)]
    return [
        (np.flatnonzero(codes <= start), np.flatnonzero((codes > start) & (codes <= stop)))
        for start, stop in pairwise(np.unique(last_trained))
    ]


def _targets(data: Data, rows: Ints) -> Floats:
    """A column for a number, or one for each of the commonest classes."""
    y = data.y[rows]
    if data.task == "regression":
        return np.asarray(y[:, None])
    commonest = np.argsort(-np.bincount(y, minlength=len(data.classes)), kind="stable")
    classes = [data.positive] if len(data.classes) == 2 else commonest[:MOST_CLASSES]
    return np.asarray(y[:, None] == np.array(classes), dtype=np.float64)


def _matrix(columns: list[Column], rows: Ints, targets: Floats) -> NDArray[np.float32]:
    """Ranks, so that a random cut is as likely anywhere. Labels rank in no meaningful order."""
    rng, lines = np.random.default_rng(0), [np.zeros(len(rows))] if not columns else []
    for column in columns:
        values = comparable(column.take(rows))
        if not column.is_numeric:
            levels, codes = np.unique(values, return_inverse=True)
            values = rng.random(len(levels))[codes]
        lines.append(ranks_of(values))
    matrix = np.column_stack(lines)
    if len(lines) > MOST_FEATURES:
        centred = matrix - matrix.mean(axis=0)
        link = np.abs(centred.T @ targets).max(axis=1) / (centred.std(axis=0) + 1)
        matrix = matrix[:, np.argsort(-link, kind="stable")[:MOST_FEATURES]]
    return matrix.astype(np.float32)


def _held_out(matrix: NDArray[Any], targets: Floats, splits: list[TrainTest]) -> Floats:
    """Predictions, which are NaN for the rows that no split tests."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    trees = min(MOST_TREES, FEWEST_TREES * MOST_ROWS // len(targets))
    predicted = np.full(targets.shape, np.nan)
    tree = ExtraTreeRegressor(
        min_samples_leaf=SMALLEST_LEAF, max_features=None, random_state=np.random.RandomState(0)
    )
    # A forest's checks would cost more than these few small trees do.
    with config_context(skip_parameter_validation=True):
        for train, test in splits:
            seen, known, unseen = matrix[train], targets[train], matrix[test]
            total = sum(
                tree.fit(seen, known, check_input=False).predict(unseen, check_input=False)
                for _ in range(trees)
            )
            predicted[test] = np.reshape(total, (len(test), -1)) / trees
    return predicted


def _with_entity_effects(
    predicted: Floats, targets: Floats, codes: Ints, splits: list[TrainTest]
) -> Floats:
    """Adds what the entity's training rows say, as a model that is given the column would."""
    residuals, adjusted = targets - predicted, predicted.copy()
    for train, test in splits:
        totals = np.zeros((codes.max() + 1, targets.shape[1]))
        np.add.at(totals, codes[train], residuals[train])
        counts = np.bincount(codes[train], minlength=len(totals))
        adjusted[test] += (totals / (counts[:, None] + 2))[codes[test]]
    return min(adjusted, predicted, key=lambda each: np.square(targets - each).sum())


def _score(data: Data, targets: Floats, predicted: Floats) -> tuple[str, float]:
    if data.task == "regression":
        return "rmse", float(np.sqrt(np.square(targets - predicted).mean()))
    if targets.shape[1] == 1 and 0 < targets.sum() < len(targets):
        return "roc_auc", auc(predicted[:, 0], targets[:, 0] == 1)
    if targets.shape[1] == 1:
        return "accuracy", float(np.mean((predicted > 0.5) == targets))
    return "accuracy", float(targets[np.arange(len(targets)), predicted.argmax(axis=1)].mean())


def _leaves_classes_unseen(data: Data, rows: Ints, splits: list[TrainTest]) -> bool:
    """If so, the column nearly determines the class, and a split by it can score no model."""
    y = data.y[rows]
    unseen = sum(np.count_nonzero(~np.isin(y[test], y[train])) for train, test in splits)
    return bool(unseen > sum(len(test) for _, test in splits) / 2)


def _rise(targets: Floats, shuffled: Floats, separated: Floats) -> tuple[float, bool]:
    """One error as a multiple of the other, and whether it is the larger beyond doubt."""
    before, after = (np.square(targets - each).sum(axis=1) for each in (shuffled, separated))
    # Squares suit an effect on a few rows, and absolute errors one that outliers would drown.
    is_clear = any(
        gaps.mean() > STANDARD_ERRORS * gaps.std() / np.sqrt(len(gaps))
        for gaps in (after - before, np.sqrt(after) - np.sqrt(before))
    )
    return float(np.sqrt(after.mean() / before.mean())), is_clear


@np.errstate(all="ignore")  # A perfect fit divides by zero, and NaN passes no threshold.
def measure_optimism(data: Data, suspect: Suspect) -> Optimism | None:
    """None where the column gives no folds to measure on."""
    if suspect.column.arrow.null_count:
        filled = np.flatnonzero(suspect.column.codes >= 0)
        data, suspect = data.take(filled), replace(suspect, column=suspect.column.take(filled))
    rng, by_group = np.random.default_rng(0), suspect.role == "group"
    rows, codes = np.arange(len(data)), suspect.column.codes
    if len(data) > MOST_ROWS:
        rows = _rows_of_whole_groups(codes, rng) if by_group else _runs_in_time(codes)
    codes = np.unique(codes[rows], return_inverse=True)[1]
    if codes.max() + 1 < FOLDS:
        return None
    apart = _splits_by_group(codes, rng) if by_group else _splits_by_time(codes)
    if not apart or (data.classes and _leaves_classes_unseen(data, rows, apart)):
        return None
    random = _splits_by_group(np.arange(len(rows)), rng)

    used = [each for each in data.features if each.name not in data.left_out]
    others = [each for each in used if not by_group or each.name != suspect.column.name]
    targets = _targets(data, rows)
    matrix = _matrix(others, rows, targets)
    shuffled, separated = (_held_out(matrix, targets, splits) for splits in (random, apart))
    tested = ~np.isnan(separated[:, 0])
    as_given = shuffled
    if len(others) < len(used):
        as_given = _with_entity_effects(shuffled, targets, codes, random)
    targets, shuffled, as_given, separated = (
        each[tested] for each in (targets, shuffled, as_given, separated)
    )
    rise, is_clear = _rise(targets, as_given, separated)
    may_be_category = by_group and suspect.may_be_category
    is_entity = by_group and suspect.is_evident and not may_be_category
    by_luck = 1 + LUCK / np.sqrt(len(targets))
    least = SLIGHT_RISE if is_entity else max(LEAST_RISE[data.task], by_luck)
    is_harmless = rise <= least
    if may_be_category:
        # A category's own effect is fair to learn, so only what other features give away counts.
        # With few groups, even a constant does worse on new ones.
        rise, is_clear = _rise(targets, shuffled, separated)
        constant = np.empty_like(targets)
        for train, test in apart:
            constant[test] = targets[train].mean(axis=0)
        rise /= _rise(targets, targets.mean(axis=0), constant)[0]
    metric, at_random = _score(data, targets, as_given)
    score = _score(data, targets, separated)[1]
    return Optimism(metric, at_random, score, rise, is_clear and rise > least, is_harmless)
