"""Preprocessing that the engines can reproduce for every fold without fitting it.

A fold may change it through each column's median, mean and variance, and the levels that it lacks.
Whatever else a step learns is learnt once, and holds for the folds that would learn the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.evaluation.core.arrays import (
    Bools,
    Floats,
    Ints,
    gather_segments,
    offsets_of,
    sorted_segments,
)
from tenfold.evaluation.core.data import Data
from tenfold.evaluation.engines.base import RunContext
from tenfold.evaluation.engines.shortcuts.blocks import Block, FoldSize, spaced_folds
from tenfold.evaluation.engines.shortcuts.fold_conditions import Condition
from tenfold.evaluation.engines.shortcuts.matched_steps import MatchedSteps, NoMatchError
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.evaluation.preprocessing.pipeline import Preprocess
from tenfold.spec.models import Step

SAMPLED_ROWS = 255
SAMPLED_FOLDS = 16
KEPT_DESIGNS = 4
"""Some hold a transformed copy of the table."""
LEAST_SHARE_LEFT = 1e-3
"""Of a sum, once the test rows are taken out. Less has lost too many digits."""


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Columns of numbers, then an indicator for each level of each category."""

    n_rows: int
    numbers: Sequence[Floats]
    categories: Sequence[tuple[Ints, int]]
    """Each row's level, and how many of the levels get an indicator."""
    centred: Bools
    scaled: Bools
    imputed: Ints
    """The columns whose missing values are filled with the training rows' median."""
    averaged: frozenset[int] = frozenset()
    """Those of them that take the mean in its place."""
    order: Ints | None = None
    """The columns in the order in which the estimator gets them."""
    conditions: Sequence[Condition] = ()
    may_be_sparse: bool = False
    """On a fold that does not meet the conditions."""

    def matched(self, context: RunContext, folds: Ints) -> Ints:
        """Those of the folds on which the estimator gets these columns."""
        rows_per_fold = FoldSize.of(context).listed if self.conditions else 0
        for condition in self.conditions:
            folds = condition.met_by(context, folds, rows_per_fold) if len(folds) else folds
        return folds

    @property
    def width(self) -> int:
        return len(self.scaled)

    @cached_property
    def indicators(self) -> Bools:
        return np.arange(self.width) >= len(self.numbers)

    def read(self, rows: Ints, out: Floats | None = None) -> Floats:
        """These rows, transposed: the first axis is the column. Missing values stay NaN."""
        lines = np.empty((self.width, len(rows))) if out is None else out
        for line, values in zip(lines, self.numbers, strict=False):
            values.take(rows, out=line, mode="clip")  # The default mode copies twice.
        at = len(self.numbers)
        for codes, levels in self.categories:
            lines[at : at + levels] = np.arange(levels)[:, None] == codes[rows]
            at += levels
        return lines

    def typical(self, rows: Ints) -> Floats:
        """Each column's median in a sample. Subtracting it keeps sums from losing precision."""
        sample = np.sort(self.read(subsample(rows)), axis=1)
        middle = np.count_nonzero(~np.isnan(sample), axis=1) // 2
        typical: Floats = sample[np.arange(self.width), middle]
        return np.nan_to_num(typical)

    @cached_property
    def origin(self) -> Floats:
        return self.typical(np.arange(self.n_rows))

    @cached_property
    def is_integer(self) -> Bools:
        """Columns of small integers, whose sums of squares are exact."""
        is_integer = self.indicators.copy()
        largest = np.sqrt(2.0**48 / self.n_rows)
        for at, values in enumerate(self.numbers):
            is_integer[at] = at not in self.averaged and not any(
                ((np.floor(part) < part) | (abs(part) > largest)).any()
                for part in (values[:SAMPLED_ROWS], values)
            )
        return is_integer

    def medians(self, block: Block) -> Floats:
        """For each fold and each imputed column, the median or mean; NaN where there is none."""
        medians = np.empty((len(block.folds), len(self.imputed)))
        for at, (ascending, ranks) in enumerate(self._ranked):
            if self.imputed[at] in self.averaged:
                medians[:, at] = _training_means(block, self.numbers[self.imputed[at]])
                continue
            middle = (
                _middle_without_test if block.context.folds.trains_on_rest else _middle_of_train
            )
            low, high = ascending[middle(block, ranks, len(ascending) - 1)]
            medians[:, at] = (low + high) / 2
        return medians

    def filled(self, values: Floats, medians: Floats) -> Floats:
        """Impute the missing values in place. The last axis of each is the column."""
        if len(self.imputed):
            columns = values[..., self.imputed]
            values[..., self.imputed] = np.where(np.isnan(columns), medians, columns)
        return values

    @cached_property
    def _ranked(self) -> list[tuple[Floats, Ints]]:
        """For each imputed column: its values in order, then one NaN; and each row's rank."""
        ranked = []
        for values in (self.numbers[at] for at in self.imputed):
            order = np.argsort(values)
            present = np.count_nonzero(~np.isnan(values))
            ranks = np.empty_like(order)
            ranks[order] = np.minimum(np.arange(len(order)), present)
            ranked.append((np.append(values[order[:present]], np.nan), ranks))
        return ranked


def subsample(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // SAMPLED_ROWS]


def _training_means(block: Block, values: Floats) -> Floats:
    present = ~np.isnan(values)
    filled = np.where(present, values, 0.0)
    terms = np.array([filled, abs(filled), present])
    trains_on_rest = block.context.folds.trains_on_rest
    side = block.test if trains_on_rest else block.train
    sums = listed = np.add.reduceat(terms[:, side.rows], side.offsets[:-1], axis=1)
    if trains_on_rest:
        sums = terms.sum(axis=1, keepdims=True) - listed
    total, size, count = sums
    is_known = (count > 0) & (size >= LEAST_SHARE_LEFT * listed[1])
    means: Floats = np.where(is_known, total, np.nan) / np.maximum(count, 1)
    return means


def _middle_without_test(block: Block, ranks: Ints, present: int) -> Ints:
    """The ranks of the two middle values once each fold's test rows are removed."""
    test = block.test
    gone = sorted_segments(ranks[test.rows], test.offsets, present + 1)
    left = present - test.count(gone < present)
    left_below = np.where(gone < present, gone - test.positions, present + 1)
    middles = np.array([(left - 1) // 2, left // 2])
    skipped = np.array([test.count(left_below <= middle[test.fold_of]) for middle in middles])
    return np.where(left > 0, middles + skipped, present)


def _middle_of_train(block: Block, ranks: Ints, present: int) -> Ints:
    train = block.train
    held = sorted_segments(ranks[train.rows], train.offsets, present + 1)
    count = train.count(held < present)
    middles: Ints = held[train.offsets[:-1] + np.array([np.maximum(count - 1, 0), count]) // 2]
    return middles


def match_preprocessing(
    preprocess: Preprocess, data: Data, context: RunContext | None = None
) -> DesignMatrix | None:
    """None if it must be fitted on each fold.

    Given a context, a design need only hold on most folds: keep to those that `matched` returns.
    """
    if preprocess == "auto":
        return _of_auto(data)
    steps = [] if preprocess == "none" else preprocess
    if any(each.transformer in ("MinMaxScaler", "MaxAbsScaler") for each in steps):
        # Most folds would test some column's extreme. Finding that out costs a copy of the table.
        width = min(len(each.columns or data.features) for each in steps)
        if context is None or FoldSize.of(context).test * width > len(data):
            return None
    design = _of_steps(steps, data)
    if design is None or not design.conditions:
        return design
    if context is None:
        return None
    sample = spaced_folds(context, SAMPLED_FOLDS)
    return design if len(design.matched(context, sample)) > len(sample) / 2 else None


def is_always_dense(steps: list[Step], data: Data) -> bool:
    """False where only fitting them would tell."""
    design = _of_steps(steps, data)
    return design is not None and not design.may_be_sparse


def _of_auto(data: Data) -> DesignMatrix | None:
    plan = plan_of(data)
    if plan.target_encoded or plan.texts or not (plan.numbers or plan.one_hot):
        return None
    categories = [(codes, 1) for codes in plan.missing] + [*map(_with_level_count, plan.one_hot)]
    width = len(plan.numbers) + sum(levels for _, levels in categories)
    scaled = np.arange(width) < len(plan.numbers) + len(plan.missing)
    imputed = np.flatnonzero([np.isnan(values.min()) for values in plan.numbers])
    return DesignMatrix(
        len(data), plan.numbers, categories, scaled, scaled, imputed, order=np.arange(width)
    )


def _of_steps(steps: list[Step], data: Data) -> DesignMatrix | None:
    kept: dict[str, DesignMatrix | None] = data.memo.setdefault(_of_steps, {})
    if (key := repr(steps)) not in kept:
        if len(kept) >= KEPT_DESIGNS:
            del kept[next(iter(kept))]
        try:
            kept[key] = _of_lanes(MatchedSteps(steps, data), len(data))
        except NoMatchError:
            kept[key] = None
    return kept[key]


def _of_lanes(matched: MatchedSteps, n_rows: int) -> DesignMatrix:
    numbers = [each for each in matched.lanes if not each.indicators]
    lanes = numbers + [each for each in matched.lanes if each.indicators]
    widths = np.array([each.width for each in lanes])
    places = {lane: at for at, lane in enumerate(lanes)}
    in_order = np.array([places[each] for each in matched.lanes])
    return DesignMatrix(
        n_rows=n_rows,
        numbers=[each.values for each in numbers],
        categories=[each.indicators for each in lanes if each.indicators],
        centred=np.repeat([each.centred for each in lanes], widths),
        scaled=np.repeat([each.scaled for each in lanes], widths),
        imputed=np.flatnonzero([bool(each.fill) for each in numbers]),
        averaged=frozenset(at for at, each in enumerate(numbers) if each.fill == "mean"),
        order=gather_segments(offsets_of(widths), in_order)[0],
        conditions=matched.conditions,
        may_be_sparse=matched.may_be_sparse,
    )


def _with_level_count(codes: Ints) -> tuple[Ints, int]:
    return codes, int(codes.max()) + 1
