"""Recognises the preprocessing that a `Design` can stand for."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.engines.shortcuts.design import Design
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.preprocessing.auto import plan_of
from tenfold.spec.models import Step

DENSE_FROM = 0.3
"""ColumnTransformer makes a sparse matrix of anything emptier, and that changes the solver."""


@dataclass
class _Treatment:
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
        """Whether a design can follow this step too."""
        named = {name for name in step.params if name not in ("copy", "keep_empty_features")}
        if step.transformer == "StandardScaler":
            is_dense = not self.sparse and (self.one_hot or self.column.is_numeric)
            is_named_as_it_was = not (self.one_hot and step.columns)
            followed = is_dense and is_named_as_it_was and not (self.centred or self.scaled)
            self.centred, self.scaled = transformer.with_mean, transformer.with_std
        elif step.transformer == "SimpleImputer":
            plain = named == {"strategy"} and transformer.strategy == "median"
            followed = plain and self.column.is_numeric and not self.transformed
            self.filled = True
        elif step.transformer == "OneHotEncoder":
            plain = named <= {"handle_unknown", "sparse_output"} and not self.column.is_numeric
            followed = plain and transformer.handle_unknown == "ignore" and not self.transformed
            self.one_hot, self.sparse = True, transformer.sparse_output
            followed &= not (self.sparse and step.columns is None)
        else:
            followed = False
        return followed

    @property
    def is_complete(self) -> bool:
        """Whether the estimator gets numbers, and none missing."""
        has_gaps = self.column.arrow.null_count and not self.filled
        return self.one_hot or (self.column.is_numeric and not has_gaps)


def design_of(preprocess: Literal["auto", "none"] | list[Step], data: Data) -> Design | None:
    if preprocess == "auto":
        return _of_auto(data)
    return _of_steps([] if preprocess == "none" else preprocess, data)


def _of_auto(data: Data) -> Design | None:
    plan = plan_of(data)
    if plan.target_encoded or plan.texts or not (plan.numbers or plan.one_hot):
        return None
    categories = [(codes, 1) for codes in plan.missing] + [*map(_counted, plan.one_hot)]
    width = len(plan.numbers) + sum(levels for _, levels in categories)
    scaled = np.arange(width) < len(plan.numbers) + len(plan.missing)
    gaps = np.flatnonzero([np.isnan(values.min()) for values in plan.numbers])
    return Design(len(data), plan.numbers, categories, scaled, scaled, gaps)


def _of_steps(steps: list[Step], data: Data) -> Design | None:
    by_name = {column.name: _Treatment(column) for column in data.features}
    for step in steps:
        transformer = build_transformer(step)
        if not all(by_name[name].apply(step, transformer) for name in step.columns or by_name):
            return None
    if not by_name or not all(each.is_complete for each in by_name.values()):
        return None
    numbers = [each for each in by_name.values() if not each.one_hot]
    encoded = [each for each in by_name.values() if each.one_hot]
    categories = [_counted(each.column.codes + bool(_missing(each))) for each in encoded]
    widths = [1] * len(numbers) + [levels for _, levels in categories]
    if any(each.sparse for each in encoded) and len(widths) < DENSE_FROM * sum(widths):
        return None
    return Design(
        n_rows=len(data),
        numbers=[each.column.numbers for each in numbers],
        categories=categories,
        centred=np.repeat([each.centred for each in numbers + encoded], widths),
        scaled=np.repeat([each.scaled for each in numbers + encoded], widths),
        gaps=np.flatnonzero([_missing(each) for each in numbers]),
    )


def _missing(treatment: _Treatment) -> int:
    return int(treatment.column.arrow.null_count)


def _counted(codes: Ints) -> tuple[Ints, int]:
    return codes, int(codes.max()) + 1
