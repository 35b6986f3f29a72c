"""Preprocessing that the engines can reproduce for every fold without fitting it.

That is median imputation, one-hot encoding and standardising: a fold changes these only through
each column's median, mean and variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats, Ints, sorted_segments
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.engines.shortcuts.blocks import Block
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.evaluation.preprocessing.pipeline import Preprocess
from tenfold.evaluation.preprocessing.steps import SPARSE_BELOW_DENSITY
from tenfold.spec.models import Step

SAMPLED_ROWS = 255


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Columns of numbers, then an indicator for each level of each category.

    The estimators that are served give the same answer for any order of the columns.
    """

    n_rows: int
    numbers: Sequence[Floats]
    categories: Sequence[tuple[Ints, int]]
    """Each row's level, and how many of the levels get an indicator."""
    centred: Bools
    scaled: Bools
    imputed: Ints
    """The columns whose missing values are filled with the training rows' median."""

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
            is_integer[at] = not any(
                ((np.floor(part) < part) | (abs(part) > largest)).any()
                for part in (values[:SAMPLED_ROWS], values)
            )
        return is_integer

    def medians(self, block: Block) -> Floats:
        """For each fold and each imputed column, the median; NaN where there is none."""
        medians = np.empty((len(block.folds), len(self.imputed)))
        for at, (ascending, ranks) in enumerate(self._ranked):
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


@dataclass
class _ColumnSteps:
    """What the steps so far have done to one column."""

    column: Column
    filled: bool = False
    one_hot: bool = False
    sparse: bool = False
    centred: bool = False
    scaled: bool = False

    @property
    def transformed(self) -> bool:
        return self.one_hot or self.centred or self.scaled

    def apply(self, step: Step, transformer: Any) -> bool:
        """Record a step, and return whether a `DesignMatrix` can reproduce it."""
        named = {name for name in step.params if name not in ("copy", "keep_empty_features")}
        if step.transformer == "StandardScaler":
            is_dense = not self.sparse and (self.one_hot or self.column.is_numeric)
            keeps_name = not (self.one_hot and step.columns)
            matches = is_dense and keeps_name and not (self.centred or self.scaled)
            self.centred, self.scaled = transformer.with_mean, transformer.with_std
        elif step.transformer == "SimpleImputer":
            plain = named == {"strategy"} and transformer.strategy == "median"
            matches = plain and self.column.is_numeric and not self.transformed
            self.filled = True
        elif step.transformer == "OneHotEncoder":
            plain = named <= {"handle_unknown", "sparse_output"} and not self.column.is_numeric
            matches = plain and transformer.handle_unknown == "ignore" and not self.transformed
            self.one_hot, self.sparse = True, transformer.sparse_output
            matches &= not (self.sparse and step.columns is None)
        else:
            matches = False
        return matches

    @property
    def has_missing(self) -> bool:
        return bool(self.column.arrow.null_count)

    @property
    def is_complete(self) -> bool:
        """Whether the estimator gets numbers, and none missing."""
        return self.one_hot or (self.column.is_numeric and (self.filled or not self.has_missing))


def match_preprocessing(preprocess: Preprocess, data: Data) -> DesignMatrix | None:
    """None if the preprocessing does more than impute medians, one-hot encode and standardise."""
    if preprocess == "auto":
        return _of_auto(data)
    return _of_steps([] if preprocess == "none" else preprocess, data)


def _of_auto(data: Data) -> DesignMatrix | None:
    plan = plan_of(data)
    if plan.target_encoded or plan.texts or not (plan.numbers or plan.one_hot):
        return None
    categories = [(codes, 1) for codes in plan.missing] + [*map(_with_level_count, plan.one_hot)]
    width = len(plan.numbers) + sum(levels for _, levels in categories)
    scaled = np.arange(width) < len(plan.numbers) + len(plan.missing)
    imputed = np.flatnonzero([np.isnan(values.min()) for values in plan.numbers])
    return DesignMatrix(len(data), plan.numbers, categories, scaled, scaled, imputed)


def _of_steps(steps: list[Step], data: Data) -> DesignMatrix | None:
    by_name = {column.name: _ColumnSteps(column) for column in data.features}
    for step in steps:
        transformer = build_transformer(step)
        if not all(by_name[name].apply(step, transformer) for name in step.columns or by_name):
            return None
    if not by_name or not all(each.is_complete for each in by_name.values()):
        return None
    numbers = [each for each in by_name.values() if not each.one_hot]
    encoded = [each for each in by_name.values() if each.one_hot]
    categories = [_with_level_count(each.column.codes + each.has_missing) for each in encoded]
    widths = [1] * len(numbers) + [levels for _, levels in categories]
    if any(each.sparse for each in encoded) and len(widths) < SPARSE_BELOW_DENSITY * sum(widths):
        return None  # The estimator would get a sparse matrix, and so use another solver.
    return DesignMatrix(
        n_rows=len(data),
        numbers=[each.column.numbers for each in numbers],
        categories=categories,
        centred=np.repeat([each.centred for each in numbers + encoded], widths),
        scaled=np.repeat([each.scaled for each in numbers + encoded], widths),
        imputed=np.flatnonzero([each.has_missing for each in numbers]),
    )


def _with_level_count(codes: Ints) -> tuple[Ints, int]:
    return codes, int(codes.max()) + 1
