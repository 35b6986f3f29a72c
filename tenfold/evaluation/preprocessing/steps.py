"""Explicit preprocessing steps: scikit-learn's transformers, each given its columns.

Steps with `columns` give what one ColumnTransformer would: their outputs in the order of the
steps, then the columns that no step has touched. A Pipeline cannot route them: it has no table
that holds one step's sparse output beside labels that a later step will encode.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from tenfold.evaluation.core.arrays import Ints
from tenfold.evaluation.core.data import Column, Data
from tenfold.evaluation.estimators import traits
from tenfold.evaluation.estimators.build import build_transformer
from tenfold.evaluation.estimators.nesting import is_a, reads_names
from tenfold.evaluation.estimators.template import Template
from tenfold.evaluation.preprocessing.inputs import RawFeatures, TrainSet, as_input
from tenfold.spec.models import Step

SPARSE_BELOW_DENSITY = 0.3  # ColumnTransformer's default.


@dataclass(frozen=True)
class _ColumnBlock:
    """Adjacent columns."""

    values: Any
    origins: Sequence[frozenset[str]] = ()
    """The dataset's columns that each was made from. Kept only while a later step needs it."""

    def in_order_of(self, columns: Sequence[str]) -> "_ColumnBlock":
        places = {name: at for at, name in enumerate(columns)}
        first = {origin: min(places[name] for name in origin) for origin in set(self.origins)}
        return self.select(np.argsort([first[each] for each in self.origins], kind="stable"))

    def select(self, at: Ints) -> "_ColumnBlock":
        if np.array_equal(at, np.arange(len(self.origins))):
            return self
        values = getattr(self.values, "iloc", self.values)[:, at]
        return _ColumnBlock(values, [self.origins[each] for each in at])


class Steps:
    def __init__(self, steps: Sequence[Step], data: Data, seed: int, *, named: bool) -> None:
        self._named = named
        self._columns = [step.columns for step in steps]
        self._templates = [Template(build_transformer(step), data, seed) for step in steps]
        self._by_name = [reads_names(each.prototype) for each in self._templates]

    def fit_transform(self, train: TrainSet) -> Any:
        data, rows = train.features.data, train.features.rows
        self.transformers = [each.for_rows(data, rows) for each in self._templates]
        self._is_sparse: dict[int, bool] = {}
        return self._run(train.features, train.target)

    def transform(self, features: RawFeatures) -> Any:
        return self._run(features, None)

    def _run(self, features: RawFeatures, target: Any) -> Any:
        """With a target, each step is fitted first."""

        def raw(columns: Sequence[Column], named: bool) -> list[_ColumnBlock]:
            origins = [frozenset([each.name]) for each in columns]
            return [_ColumnBlock(features.read(columns, named=named), origins)] if columns else []

        made: list[_ColumnBlock] = []
        untouched = {column.name: column for column in features.data.features}
        stacked = False
        for at, columns in enumerate(self._columns):
            before, taken, after = _divide(made, columns)
            fresh = [untouched.pop(name) for name in columns or [*untouched] if name in untouched]
            given = self._join(at, taken + raw(fresh, self._by_name[at]), stacked and not columns)
            given = given.in_order_of(columns) if columns else given
            made = [*before, self._apply(at, given, target), *after]
            stacked = columns is not None
        rest = raw([*untouched.values()], self._named)
        return self._join(len(self._columns), made + rest, stacked).values

    def _apply(self, at: int, given: _ColumnBlock, target: Any) -> _ColumnBlock:
        transformer = self.transformers[at]
        values = as_input(given.values, transformer)
        if is_a(transformer, *traits.VECTORIZERS):
            values = _documents(values)
        y = None if target is None else self._templates[at].recode(target.copy())
        values = self.run_step(transformer, values, y)
        if not any(self._columns[at + 1 :]):
            return _ColumnBlock(values)
        return _ColumnBlock(values, _origins(transformer, given, values.shape[1]))

    def run_step(self, transformer: Any, values: Any, target: Any) -> Any:
        if target is None:
            return transformer.transform(values)
        return transformer.fit_transform(values, target)

    def _join(self, at: int, blocks: Sequence[_ColumnBlock], stacked: bool) -> _ColumnBlock:
        """`stacked`: these are a ColumnTransformer's outputs, sparse only if mostly 0."""
        parts = [block.values for block in blocks]
        if len(parts) == 1 and not (stacked and sparse.issparse(parts[0])):
            return blocks[0]
        cells = sum(part.shape[0] * part.shape[1] for part in parts)
        mostly_zero = sum(part.size for part in parts) < SPARSE_BELOW_DENSITY * cells
        # The training rows come first, and decide for all later ones.
        stack = _sparse_stack if self._is_sparse.setdefault(at, mostly_zero) else _dense_stack
        return _ColumnBlock(stack(parts), [origin for block in blocks for origin in block.origins])


def _documents(values: Any) -> list[str]:
    if values.shape[1] != 1:
        raise ValueError(f"A vectorizer takes one column, and was given {values.shape[1]}.")
    return [each if isinstance(each, str) else "" for each in np.asarray(values)[:, 0]]


def _origins(transformer: Any, given: _ColumnBlock, width: int) -> list[frozenset[str]]:
    """An output that keeps an input's name is still that column. Others stem from them all."""
    everything = frozenset().union(*given.origins)
    if is_a(transformer, "FunctionTransformer") and width == len(given.origins):
        return list(given.origins)
    if not hasattr(transformer, "get_feature_names_out") or is_a(transformer, *traits.VECTORIZERS):
        return [everything] * width
    names = getattr(
        transformer, "feature_names_in_", [f"x{at}" for at in range(len(given.origins))]
    )
    by_name = dict(zip(names, given.origins, strict=True))
    return [by_name.get(name, everything) for name in transformer.get_feature_names_out(names)]


def _divide(
    blocks: list[_ColumnBlock], columns: list[str] | None
) -> tuple[list[_ColumnBlock], list[_ColumnBlock], list[_ColumnBlock]]:
    """What comes before a step's output, what the step takes, and what comes after."""
    if columns is None:
        return [], blocks, []
    wanted = frozenset(columns)
    before: list[_ColumnBlock] = []
    taken: list[_ColumnBlock] = []
    after: list[_ColumnBlock] = []
    for block in blocks:
        touched = {origin for origin in set(block.origins) if origin & wanted}
        chosen = np.array([origin in touched for origin in block.origins], dtype=bool)
        if mixed := [origin for origin in touched if origin - wanted]:
            raise ValueError(
                f"An earlier step merged the columns {sorted(mixed[0])}, so a step on "
                f"{columns} must name all of them or none."
            )
        if any(chosen):
            taken.append(block.select(np.flatnonzero(chosen)))
        if not all(chosen):
            (after if taken else before).append(block.select(np.flatnonzero(~chosen)))
    return before, taken, after


def _sparse_stack(parts: Sequence[Any]) -> Any:
    numeric = [part if sparse.issparse(part) else np.asarray(part, dtype=float) for part in parts]
    return sparse.hstack(numeric).tocsr()


def _dense_stack(parts: Sequence[Any]) -> Any:
    return np.hstack([part.toarray() if sparse.issparse(part) else part for part in parts])
